"""Which results may be ranked together, and which is whose baseline."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from dialsumm_eval.common.errors import check_choice
from dialsumm_eval.leaderboard import wording
from dialsumm_eval.leaderboard.entries import Entry, differing
from dialsumm_eval.leaderboard.rows import Gain, Row
from dialsumm_eval.metrics import own_legend
from dialsumm_eval.metrics.faithfulness import caveat
from dialsumm_eval.metrics.metric import Label

FEATURED = 10  # rows that a plot or a choice of examples has room for
ROLE_ORDER = {"final": 0, "user": 1, "agent": 2}


@dataclass(eq=False)
class Board:
    """Systems on the same examples, with each metric measured in one way. Best first."""

    first: Entry
    rows: list[Row]
    signatures: dict[str, str]
    number: int = 0  # among the boards of its data set and role, if there are several

    @property
    def title(self) -> str:
        first, apart = self.first, f", table {self.number}" * bool(self.number)
        examples = f"{first.count} {first.split} examples"
        return f"{first.dataset}, {first.role} summaries ({examples}{apart})"

    @cached_property
    def columns(self) -> dict[str, Label]:
        """By score, with our own metrics first."""
        found = {name: row.first.label(name) for row in self.rows for name in row.scores}
        return {name: found[name] for name in [*own_legend(), *found] if name in found}

    @property
    def headings(self) -> dict[str, str]:
        return {name: label.heading for name, label in self.columns.items()}

    @property
    def key(self) -> list[str]:
        """What a reader must know of a score that is a model's opinion."""
        if not (signature := self.signatures.get("faithfulness")):
            return []
        meaning = "Faithfulness is a model's estimate that a summary states nothing false."
        return [f"{meaning} {caveat(signature)}"]

    @property
    def leading(self) -> str:
        """The score that ranks the rows."""
        return next(iter(self.columns))

    @cached_property
    def best(self) -> dict[str, float]:
        """For the columns in which there is a contest."""
        found = {c: [row.scores[c] for row in self.rows if c in row.scores] for c in self.columns}
        return {c: max(xs, key=self.columns[c].merit) for c, xs in found.items() if xs[1:]}

    @cached_property
    def lead(self) -> Gain | None:
        """Of the first row over the second."""
        return self.rows[0].gains_over(self.rows[1]).get(self.leading) if self.rows[1:] else None

    @cached_property
    def featured(self) -> list[Row]:
        """Each system's best row comes before any system's second."""
        best = {row.first.system: row for row in reversed(self.rows)}.values()
        chosen = sorted(self.rows, key=lambda row: row not in best)[:FEATURED]
        return [row for row in self.rows if row in chosen]

    def standing(self, row: Row) -> float:
        score = row.scores.get(self.leading)
        return -math.inf if score is None else self.columns[self.leading].merit(score)


def arrange(entries: Iterable[Entry], baseline: str | None = None) -> list[Board]:
    """`baseline` names the system to test all others against, on the boards that have it."""
    boards = [_board(members, known) for members, known in _comparable(entries)]
    boards.sort(key=lambda b: (b.first.split, -b.first.count))
    boards.sort(key=lambda b: (b.first.dataset, ROLE_ORDER.get(b.first.role, 3)))
    if baseline is not None:
        rows = [row for board in boards for row in board.rows]
        names = dict.fromkeys(name for row in rows for name in (row.first.system, row.label))
        check_choice("baseline", baseline, names)
    alike = defaultdict(list)
    for board in boards:
        alike[board.first.dataset, board.first.role, board.first.split].append(board)
        named = [row for row in board.rows if baseline in (row.first.system, row.label)]
        for row in board.rows:
            candidates = named or [other for other in board.rows if _builds_on(row, other)]
            if row not in named:
                row.baseline = _nearest(row, candidates)
    for several in (each for each in alike.values() if each[1:]):
        for number, board in enumerate(several, 1):
            board.number = number
    return boards


def _comparable(entries: Iterable[Entry]) -> list[tuple[list[Entry], dict[str, str]]]:
    """Groups that agree in all that is known of their examples and their scorers."""
    groups: dict[tuple[str, str], list[tuple[list[Entry], dict[str, str]]]] = defaultdict(list)
    for entry in entries:
        of_a_run = {"dialogues": entry.dialogues, "split": entry.split} if entry.dialogues else {}
        facts = {**entry.signatures, **of_a_run}
        candidates = groups[entry.role, entry.test_set]
        for members, known in candidates:
            if all(known.get(key, value) == value for key, value in facts.items()):
                members.append(entry)
                known |= facts
                break
        else:
            candidates.append(([entry], facts))
    return [group for candidates in groups.values() for group in candidates]


def _board(entries: Sequence[Entry], known: dict[str, str]) -> Board:
    seeds: dict[tuple[str, int], list[Entry]] = defaultdict(list)
    seen = Counter[tuple[str, int | None]]()
    for entry in entries:
        same = [entry.system, entry.family, entry.settings, list(entry.scores)]
        key = json.dumps(same, sort_keys=True)
        seen[key, entry.seed] += 1  # a seed that was run twice is not two seeds
        seeds[key, seen[key, entry.seed]].append(entry)
    board = Board(entries[0], list(map(Row, seeds.values())), known)
    board.rows = sorted(board.rows, key=board.standing, reverse=True)

    namesakes = defaultdict(list)
    for row in board.rows:
        namesakes[row.first.system].append(row)
    for rows in namesakes.values():
        _tell_apart(rows)
    return board


def _tell_apart(rows: Sequence[Row]) -> None:
    """By their settings or, failing that, by where they are from."""
    keys = differing(row.first.settings for row in rows)
    for method in {name for row in rows for name in row.first.additions}:
        # Of a method that only some have, name the settings in which those differ, if any.
        if varied := differing(row.first.settings for row in rows if method in row.first.additions):
            keys = [key for key in keys if key in varied or not key.startswith(f"{method}.")]
    for row in rows:
        own = row.first.settings
        row.variant = ", ".join(f"{key}={wording.setting(own[key])}" for key in keys if key in own)
    times = Counter(row.variant for row in rows)
    for row in rows:
        if times[row.variant] > 1:
            row.variant = ", ".join(filter(None, [row.variant, row.first.source]))


def _builds_on(row: Row, other: Row) -> bool:
    ours, theirs = row.first, other.first
    if not (ours.family or theirs.family):  # of outside systems only the names are known
        return ours.system.startswith((f"{theirs.system}-", f"{theirs.system}+"))
    return ours.family == theirs.family and bool(ours.additions) and not theirs.additions


def _nearest(row: Row, candidates: Sequence[Row]) -> Row | None:
    """Of equally near ones the first, which is the hardest to beat."""
    return min(candidates, key=lambda other: len(row.differences(other)), default=None)
