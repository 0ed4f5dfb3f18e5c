"""Baselines that need no training: they pick three turns, whatever the role."""

from collections.abc import Sequence

from dialsumm.dialogue import Turn


def lead3(turns: Sequence[Turn]) -> Sequence[Turn]:
    return turns[:3]


def longest(turns: Sequence[Turn]) -> Sequence[Turn]:
    """By characters, and kept in the dialogue's order."""
    ranked = sorted(range(len(turns)), key=lambda index: -len(turns[index].text))
    return [turns[index] for index in sorted(ranked[:3])]


EXTRACTORS = {"lead3": lead3, "longest": longest}
