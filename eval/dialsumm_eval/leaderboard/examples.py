"""The test examples on which a system wins and loses most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex

from dialsumm_eval import resampling
from dialsumm_eval.common.words import WORD
from dialsumm_eval.leaderboard.boards import Board
from dialsumm_eval.leaderboard.entries import ShownExample, Texts
from dialsumm_eval.leaderboard.rows import Row

SIDE_BY_SIDE = 4
_PIECE = regex.compile(rf"{WORD.pattern}|.", regex.V1 | regex.DOTALL)


class Output(NamedTuple):
    system: str
    summary: str
    score: float


@dataclass(frozen=True)
class Case:
    example: ShownExample
    margin: float  # over the rival or, without one, over the system's mean
    outputs: Sequence[Output]  # the system's, the rival's, and others'

    def pieces(self, index: int) -> Iterator[tuple[str, str, str]]:
        """A turn as the system read it, piece by piece: kept, removed and added text."""
        _, text = self.example.turns[index]
        if index not in self.example.rewritten:
            yield text, "", ""
            return
        old, new = _PIECE.findall(text), _PIECE.findall(self.example.rewritten[index])
        for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            before, after = "".join(old[start:end]), "".join(new[new_start:new_end])
            yield (before, "", "") if kind == "equal" else ("", before, after)


@dataclass(frozen=True)
class Contest:
    row: Row
    rival: Row | None
    wins: Sequence[Case]  # the largest first
    losses: Sequence[Case]
    tally: tuple[int, int, int]  # of all test examples: won, lost, tied


@dataclass
class _Side:
    """A row's first seed."""

    row: Row
    score: str

    @cached_property
    def texts(self) -> Texts:
        return self.row.first.texts()

    @cached_property
    def scores(self) -> np.ndarray:
        assert self.row.first.report
        each = resampling.each(self.score, self.row.first.report.statistics[self.score])
        return np.nan_to_num(np.array(each, dtype=float))

    @property
    def usable(self) -> bool:
        first = self.row.first
        return bool(first.report and self.score in first.scores and self.texts.summaries)


def contests(board: Board, count: int) -> list[Contest]:
    """Each featured system against its baseline or, without one, against the best other."""
    sides = {row: _Side(row, board.leading) for row in board.rows}
    shown = [sides[row] for row in board.featured if count and sides[row].usable]
    kept = (side.texts.examples for side in shown if side.texts.examples)
    borrowed = max(kept, key=lambda examples: bool(examples[0].turns), default=())
    found = []
    for side in shown:
        others = [other for other in shown if other is not side]
        if side.row.baseline and (baseline := sides[side.row.baseline]).usable:
            others = [baseline, *(other for other in others if other is not baseline)]
        found.append(_contest([side, *others][:SIDE_BY_SIDE], borrowed, count))
    return found


def _contest(sides: Sequence[_Side], borrowed: Sequence[ShownExample], count: int) -> Contest:
    side, rival = sides[0], sides[1] if sides[1:] else None
    margins = side.scores - (rival.scores if rival else side.scores.mean())
    merits = side.row.first.label(side.score).merit(1) * margins.round(9)

    def case(index: int) -> Case:
        if (own := side.texts.examples) and own[index].turns:
            example = own[index]
        elif borrowed:  # the dialogue, without what another system made of it
            example = replace(borrowed[index], rewritten={}, weights={})
        else:
            example = ShownExample(str(index + 1), ())
        outputs = [Output(s.row.label, s.texts.summaries[index], s.scores[index]) for s in sides]
        return Case(example, margins[index], outputs)

    order = np.argsort(-merits, kind="stable").tolist()
    wins = [case(index) for index in order[:count] if merits[index] > 0]
    losses = [case(index) for index in order[::-1][:count] if merits[index] < 0]
    tally = int(sum(merits > 0)), int(sum(merits < 0)), int(sum(merits == 0))
    return Contest(side.row, rival.row if rival else None, wins, losses, tally)
