"""What a check finds, and the part of it that needs no model."""

import math
from collections import Counter
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Self

from dialsumm_eval.common.words import SENTENCE_END, WORD
from dialsumm_eval.corpus import Turns

MOST_TURNS = 3  # that are shown for a sentence
STEM = 5  # letters, so that "booked" finds "booking"


@dataclass(frozen=True)
class Claim:
    """One sentence of a summary."""

    text: str
    support: float  # from 0 to 1
    turns: tuple[int, ...]  # those that bear on it, counted from 0
    invented: tuple[str, ...] = ()  # its numbers, amounts, dates and names that the dialogue lacks


@dataclass(frozen=True)
class Verdict:
    claims: tuple[Claim, ...]

    @property
    def faithfulness(self) -> float:
        """The chance that no sentence is false. An empty summary gets 0, as from every metric."""
        return math.prod(claim.support for claim in self.claims) if self.claims else 0.0

    @property
    def weakest_first(self) -> list[Claim]:
        return sorted(self.claims, key=attrgetter("support"))

    def to_json(self) -> list[Any]:
        return [[each.text, each.support, each.turns, each.invented] for each in self.claims]

    @classmethod
    def from_json(cls, rows: list[Any]) -> Self:
        claims = (
            Claim(str(text), float(support), tuple(map(int, turns)), tuple(map(str, invented)))
            for text, support, turns, invented in rows
        )
        return cls(tuple(claims))


def sentences(summary: str) -> list[str]:
    pieces = SENTENCE_END.sub(r"\g<0>\n", summary).splitlines()
    return [" ".join(piece.split()) for piece in pieces if WORD.search(piece)]


class Evidence:
    """Finds the turns that bear on a sentence, by shared words. Rare ones count most."""

    def __init__(self, turns: Turns) -> None:
        self.stems = [_stems(f"{speaker} {text}") for speaker, text in turns]
        counts = Counter(stem for each in self.stems for stem in each)
        self.weights = {stem: math.log(1 + len(turns) / count) for stem, count in counts.items()}

    def turns_for(self, sentence: str) -> tuple[int, ...]:
        """Each turn is chosen for the words that those before it left uncovered."""
        left, chosen = _stems(sentence) & self.weights.keys(), list[int]()
        while left and len(chosen) < MOST_TURNS:
            gains = [math.fsum(map(self.weights.__getitem__, x & left)) for x in self.stems]
            chosen.append(gains.index(max(gains)))
            left -= self.stems[chosen[-1]]
        return tuple(sorted(chosen))


def _stems(text: str) -> set[str]:
    return {word.casefold()[:STEM] for word in WORD.findall(text)}
