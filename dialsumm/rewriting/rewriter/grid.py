"""The edit matrix's axes: a row for each word of the context, a column for each of the turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from dialsumm.config.rewriting import RewriterSettings
from dialsumm.dialogue import Dialogue, Turn
from dialsumm.rewriting.edits import Edit
from dialsumm.rewriting.words import BREAK, Word, gap, keys_of, words_of


class Origin(IntEnum):
    TURN, OWN, OTHERS, LABEL, CONNECTIVE = range(5)  # OWN is what the turn's speaker said before


class Line(NamedTuple):
    """A row or a column."""

    word: Word
    origin: Origin
    distance: int = 0  # in turns


class Piece(NamedTuple):
    rows: range
    confidence: float = 1.0


class Patch(NamedTuple):
    """The words of some spans of rows take the place of a span of columns, which may be empty."""

    columns: range
    pieces: tuple[Piece, ...]
    confidence: float = 1.0


@dataclass(frozen=True)
class Grid:
    rows: list[Line]
    turn: Turn
    speakers: frozenset[str]  # the words of the names of those who have spoken

    @classmethod
    def of(cls, context: Sequence[Turn], turn: Turn, settings: RewriterSettings) -> "Grid":
        """The end of the context, with connecting words on both sides: "the" Eagle "'s"."""
        limit, rows, speakers = settings.context_words, list[Line](), set(keys_of(turn.speaker))
        for distance, earlier in enumerate(reversed(context), 1):
            origin = Origin.OWN if earlier.role == turn.role else Origin.OTHERS
            label = [Line(word, Origin.LABEL, distance) for word in words_of(earlier.speaker)]
            said = [Line(word, origin, distance) for word in words_of(earlier.text)[-limit:]]
            rows[:0] = [*label, Line(BREAK, Origin.LABEL, distance), *said]
            speakers.update(keys_of(earlier.speaker))
            if len(rows) >= limit:
                break
        extra = [Line(words_of(text)[0], Origin.CONNECTIVE) for text in settings.connectives]
        edge = Line(BREAK, Origin.CONNECTIVE)
        return cls([*extra, edge, *rows[-limit:], edge, *extra], turn, frozenset(speakers))

    @property
    def columns(self) -> list[Line]:
        return [Line(word, Origin.TURN) for word in (*words_of(self.turn.text), BREAK)]

    def edit(self, patch: Patch) -> Edit:
        text, words = self.turn.text, words_of(self.turn.text)
        first, stop = patch.columns.start, patch.columns.stop
        if patch.columns:
            start, end = words[first].start, words[stop - 1].end
        else:
            start = end = words[first - 1].end if first else 0
        added = self.text(patch)
        if text[start:end].istitle() and text[start:end] != "I":
            added = added[:1].upper() + added[1:]
        elif first and added.startswith(("The ", "A ", "An ", "My ", "Your ", "This ", "That ")):
            added = added[0].lower() + added[1:]
        left, right = text[:start][-1:], text[end : end + 4]
        if patch.columns:  # it takes over the spacing of what it replaces, as in "*him*"
            left, right = left * left.isalnum(), right * right[:1].isalnum()
        return Edit(start, end, gap(left, added) + added + gap(added, right), patch.confidence)

    def text(self, patch: Patch) -> str:
        """Neighbours in the context keep their spacing."""
        text = ""
        for piece in patch.pieces:
            end = None
            for word in (self.rows[row].word for row in piece.rows):
                joined = word.start == end and word.start > 0
                text, end = text + ("" if joined else gap(text, word.text)) + word.text, word.end
        return text


class Pair(NamedTuple):
    """A turn with its rewrite: what a rewriter learns from."""

    context: Sequence[Turn]
    turn: Turn
    rewrite: str
    kind: str = "all"  # test pairs are scored by kind

    def grid(self, settings: RewriterSettings) -> Grid:
        return Grid.of(self.context, self.turn, settings)


def grids_of(dialogue: Dialogue, settings: RewriterSettings) -> Iterator[tuple[int, Grid]]:
    """For each turn that has a context. The context is the original turns, never rewritten ones."""
    for index, turn in enumerate(dialogue.turns[1:], 1):
        context = dialogue.turns[max(0, index - settings.context_words) : index]
        yield index, Grid.of(context, turn, settings)
