"""Edits of a turn's text. They splice characters, so all that lies outside them stays as it is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from dialsumm.dialogue import Dialogue


class Edit(NamedTuple):
    """`text` takes the place of the characters from `start` to `end`, which may be none."""

    start: int
    end: int
    text: str
    confidence: float = 1.0

    def clashes(self, other: "Edit") -> bool:
        return self.start == other.start or (self.start < other.end and other.start < self.end)


Edits = list[list[Edit]]  # of a dialogue: for each turn, with no clashes
Markup = Callable[[str, str], str]  # the text to show for what is removed and what is added


def splice(text: str, edits: Iterable[Edit], mark: Markup = lambda _, added: added) -> str:
    pieces, kept_from = [], 0
    for edit in sorted(edits):
        pieces += [text[kept_from : edit.start], mark(text[edit.start : edit.end], edit.text)]
        kept_from = edit.end
    return "".join([*pieces, text[kept_from:]])


def edited(dialogue: Dialogue, edits: Sequence[Sequence[Edit]]) -> Dialogue:
    turns = (
        replace(turn, text=splice(turn.text, changes)) if changes else turn
        for turn, changes in zip(dialogue.turns, edits, strict=True)
    )
    return replace(dialogue, turns=tuple(turns))


def without_clashes(edits: Iterable[Edit]) -> list[Edit]:
    """In the text's order. Of two that clash, the one given first stays."""
    kept: list[Edit] = []
    for edit in edits:
        if not any(map(edit.clashes, kept)):
            kept.append(edit)
    return sorted(kept)
