"""Boards as one self-contained page, or as text for a terminal."""

from collections.abc import Iterable, Sequence

from dialsumm_eval.leaderboard.boards import Entry, arrange
from dialsumm_eval.tables import table

HEADINGS = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "rougeLsum": "ROUGE-Lsum",
    "bleu": "BLEU",
    "bertscore": "BERTScore",
    "moverscore": "MoverScore",
    "name_precision": "Name precision",
    "name_recall": "Name recall",
    "name_invented": "Names invented",
}


def render_page(entries: Iterable[Entry], problems: Sequence[str] = ()) -> str:
    """`problems` say which runs were left out, and why."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html")
    return page.render(boards=arrange(entries), headings=HEADINGS, problems=problems)


def render_text(entries: Iterable[Entry]) -> str:
    blocks = []
    for board in arrange(entries):
        rows = [["System", *(HEADINGS.get(name, name) for name in board.columns)]]
        for entry in board.entries:
            scores = (entry.scores.get(name) for name in board.columns)
            label = entry.label + f", mean of {entry.checkpoints}" * (entry.checkpoints > 1)
            rows.append([label, *("-" if x is None else f"{x:.2f}" for x in scores)])
        blocks.append(f"{board.title}\n{table(rows)}")
    return "\n\n".join(blocks)
