"""Boards as tables: for a terminal, a spreadsheet, a README and a paper."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import regex

from dialsumm_eval.common.tables import table
from dialsumm_eval.leaderboard import escaping, wording
from dialsumm_eval.leaderboard.boards import Board
from dialsumm_eval.leaderboard.papers import Published, published_on
from dialsumm_eval.leaderboard.rows import LEVEL, Row

LATEX_LINES = 36  # that fit a page
CSV_COLUMNS = """dataset role split test_set count system variant seeds checkpoints metric score
low high seed_sd baseline gain p_value seed_p_value steps seconds hardware signature overlap"""


class Cell(NamedTuple):
    text: str
    bold: bool = False


class ScoreTable(NamedTuple):
    title: str
    header: list[str]
    blocks: list[list[list[Cell]]]  # for each system, its lines
    notes: list[str]


def render_text(boards: Sequence[Board]) -> str:
    blocks = []
    for board in boards:
        lines = [["System", *board.headings.values()]]
        for row in board.rows:
            scores = (f"{row.scores[c]:.2f}" if c in row.scores else "-" for c in board.columns)
            lines.append([escaping.one_line(", ".join([row.label, *row.notes])), *scores])
        gains = [
            f"{row.label} over {row.baseline.label}: {gain.difference:+.2f} "
            f"{board.headings[board.leading]} ({gain.tests or 'not tested'})"
            + (f"; they also differ in {', '.join(row.confounds)}" if row.confounds else "")
            for row in board.rows
            if row.baseline and (gain := row.gains.get(board.leading))
        ]
        title, *gains = map(escaping.one_line, [board.title, *gains])
        blocks.append("\n".join([title, table(lines), *gains]))
    return "\n\n".join(blocks)


def render_csv(boards: Sequence[Board]) -> str:
    """A line for each measured score, unrounded."""
    lines = (_record(b, row, name) for b in boards for row in b.rows for name in row.scores)
    return escaping.spreadsheet([CSV_COLUMNS.split(), *lines])


def render_markdown(boards: Sequence[Board]) -> str:
    escape, parts = escaping.markdown, ["# Leaderboard"]
    for title, header, blocks, notes in _tables(boards):
        lines = [list(map(escape, header)), ["---", *["---:"] * len(header[1:])]]
        lines += [_cells(line, escape, "**%s**") for block in blocks for line in block]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        parts += [f"## {escape(title)}", grid, *map(escape, notes)]
    return "\n\n".join(parts) + "\n"


def render_latex(boards: Sequence[Board]) -> str:
    """A whole document, whose tables need only booktabs and graphicx in another."""
    body = "\n\\clearpage\n\n".join(part for each in _tables(boards) for part in _floats(each))
    if regex.search(r"\p{Han}", body):
        engine, fonts = "xelatex", r"\usepackage[scheme=plain]{ctex}"
    elif regex.search(r"[^\x00-\xff]", body):
        engine, fonts = "xelatex", r"\usepackage{fontspec}"
    else:
        engine, fonts = "pdflatex", r"\usepackage[T1]{fontenc}\usepackage{lmodern}"
    head = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}", fonts]
    head += [r"\usepackage{booktabs,graphicx}", r"\begin{document}"]
    return "\n".join([f"% !TeX program = {engine}", *head, "", body, "", r"\end{document}", ""])


def _floats(whole: ScoreTable) -> Iterator[str]:
    escape = escaping.latex
    size = LATEX_LINES // max(map(len, whole.blocks))
    for start in range(0, len(whole.blocks), size):
        blocks = (
            "\\quad ".join(" & ".join(_cells(x, escape, r"\textbf{%s}")) + " \\\\\n" for x in block)
            for block in whole.blocks[start : start + size]
        )
        yield "\n".join(
            [
                r"\begin{table}[htp]\centering",
                rf"\caption{{{escape(whole.title)}{', continued' * bool(start)}}}\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{l{'r' * len(whole.header[1:])}}}\toprule",
                " & ".join(map(escape, whole.header)) + r" \\ \midrule",
                "\\addlinespace[2pt]\n".join(blocks) + r"\bottomrule\end{tabular}}",
                r"\par\smallskip\footnotesize\raggedright",
                "\\par\n".join(map(escape, whole.notes)),
                r"\end{table}",
            ]
        )


def _cells(line: Sequence[Cell], escape: Callable[[str], str], bold: str) -> list[str]:
    return [bold % escape(cell.text) if cell.bold else escape(cell.text) for cell in line]


def _tables(boards: Sequence[Board]) -> Iterator[ScoreTable]:
    yield from map(_measured, boards)
    for dataset, role in dict.fromkeys((each.first.dataset, each.first.role) for each in boards):
        yield from map(_published, published_on(dataset, role))


def _measured(board: Board) -> ScoreTable:
    header = ["System", *board.headings.values(), "Training"]
    notes = ["Scored as " + "; ".join(f"{k} {v}" for k, v in board.signatures.items()) + "."]
    notes += board.key
    if any(row.gains for row in board.rows):
        notes.append(f"A star marks a gain or loss with p<{LEVEL} in each test.")
    if any(row.deviations for row in board.rows):
        notes.append("± is the standard deviation over seeds.")
    if any(row.first.checkpoints > 1 for row in board.rows):
        notes.append("For a mean of checkpoints, the interval and p are the best checkpoint's.")
    if keys := dict.fromkeys(key for row in board.rows for key in row.confounds):
        notes.append(f"Some systems also differ from their baselines in {', '.join(keys)}.")
    return ScoreTable(board.title, header, [list(_lines(board, row)) for row in board.rows], notes)


def _lines(board: Board, row: Row) -> Iterator[list[Cell]]:
    def line(label: str, cells: dict[str, Cell], cost: str = "") -> list[Cell]:
        return [Cell(label), *(cells.get(c, Cell("-")) for c in board.columns), Cell(cost)]

    spreads = {name: f" ± {deviation:.2f}" for name, deviation in row.deviations.items()}
    scores = {
        name: Cell(f"{score:.2f}{spreads.get(name, '')}", score == board.best.get(name))
        for name, score in row.scores.items()
    }
    cost = wording.duration(row.cost[1]) if row.cost and row.cost[0] else "-"
    yield line(", ".join([row.label, *row.notes]), scores, cost)
    if spans := {name: Cell(f"{a:.2f} to {b:.2f}") for name, (a, b) in row.intervals.items()}:
        yield line("95% interval", spans)
    if row.baseline and (gains := row.gains.items()):
        changes = {name: Cell(f"{g.difference:+.2f}{'*' * g.clear}") for name, g in gains}
        yield line(f"gain over {row.baseline.label}", changes)
        for label, test in {"paired test": "p_value", "test over seeds": "seed_p_value"}.items():
            found = {name: p for name, g in gains if (p := getattr(g, test)) is not None}
            if found:
                yield line(label, {name: Cell(wording.p_value(p)) for name, p in found.items()})


def _published(paper: Published) -> ScoreTable:
    blocks = [
        [[Cell(system), *(Cell((each.text or "-") + " (!)" * each.doubtful) for each in figures)]]
        for system, figures in paper.rows.items()
    ]
    notes = [f"{paper.source}. {paper.scorer}", *([f"(!) {paper.doubt}"] if paper.doubt else [])]
    return ScoreTable(
        f"Published, not measured: {paper.title}", ["System", *paper.columns], blocks, notes
    )


def _record(board: Board, row: Row, name: str) -> list[Any]:
    first, gain = row.first, row.gains.get(name)
    return [
        *(board.first.dataset, first.role, board.first.split, first.test_set, first.count),
        *(first.system, row.variant, len(row.entries), first.checkpoints, name, row.scores[name]),
        *row.intervals.get(name, (None, None)),
        row.deviations.get(name),
        row.baseline and row.baseline.label,
        *((gain.difference, gain.p_value, gain.seed_p_value) if gain else [None] * 3),
        *(row.cost or (None, None)),
        *(row.hardware, first.signatures.get(first.label(name).metric), row.overlap),
    ]
