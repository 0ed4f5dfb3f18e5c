"""The same dialogue between other people: its speakers get new given names, of the same gender."""

import random
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from dialsumm.dialogue import Dialogue

_WORD = re.compile(r"[^\W\d_]+")
_ALSO_WORDS = {"April", "August", "Don", "Hope", "June", "May", "Will"}  # even when capitalised


def renamed(dialogue: Dialogue, seed: int = 0) -> Dialogue:
    """In its labels, turns and summaries alike. The new names follow from the seed and the text."""
    words = set(_WORD.findall("\n".join([str(dialogue), *dialogue.references])))
    generator, taken, names = random.Random(f"{seed} {dialogue}"), set(map(str.lower, words)), {}
    for name in dict.fromkeys(speaker.partition(" ")[0] for speaker in dialogue.speakers):
        free = [other for other in _alternatives().get(name, ()) if other.lower() not in taken]
        if free and not _has_variant(name, words):
            names[name] = generator.choice(free)
            taken.add(names[name].lower())

    def swap(text: str) -> str:
        return _WORD.sub(lambda word: names.get(word[0], word[0]), text)

    def swap_role(role: str) -> str:
        return swap(role) if role in dialogue.speakers else role

    return replace(
        dialogue,
        turns=tuple(
            replace(
                turn, speaker=swap(turn.speaker), role=swap_role(turn.role), text=swap(turn.text)
            )
            for turn in dialogue.turns
        ),
        summaries={
            swap_role(role): tuple(map(swap, texts)) for role, texts in dialogue.summaries.items()
        },
    )


@cache
def _alternatives() -> dict[str, list[str]]:
    """For each English given name of one gender, the common ones of that gender."""
    from faker.providers.person import en, en_US

    def apart(lists: Any) -> list[list[str]]:
        female, male = set(lists.first_names_female), set(lists.first_names_male)
        return [sorted(names - _ALSO_WORDS) for names in (female - male, male - female)]

    common = apart(en_US.Provider)
    return {
        name: others
        for known in (apart(en.Provider), common)
        for names, others in zip(known, common, strict=True)
        for name in names
    }


def _has_variant(name: str, words: Iterable[str]) -> bool:
    """Robert may also be Rob or robert, and Bill a bill. Such a name cannot be changed cleanly."""
    return any(
        word.lower() == name.lower() or (word[:3] == name[:3] and len(word) > 2)
        for word in words
        if word != name
    )
