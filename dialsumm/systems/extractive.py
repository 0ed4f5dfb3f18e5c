"""Baselines that need no training: they pick three turns, whatever the role."""

from collections.abc import Sequence

from dialsumm.dialogue import Turn
from dialsumm.systems.base import Advance, Request, Summary, System


class Lead3(System):
    def pick(self, turns: Sequence[Turn]) -> Sequence[Turn]:
        return turns[:3]

    def summarize(
        self, requests: Sequence[Request], split: bool, advance: Advance, brief: bool = False
    ) -> list[Summary]:
        texts = (" ".join(map(str, self.pick(dialogue.turns))) for dialogue, _ in requests)
        return [Summary(" ".join(text.split())) for text in texts]


class Longest(Lead3):
    def pick(self, turns: Sequence[Turn]) -> Sequence[Turn]:
        """By characters, and kept in the dialogue's order."""
        ranked = sorted(range(len(turns)), key=lambda index: -len(turns[index].text))
        return [turns[index] for index in sorted(ranked[:3])]
