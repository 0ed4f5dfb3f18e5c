"""The same dialogue between other people: its speakers get new given names, of the same gender."""

import random
import re
from collections.abc import Container, Iterable
from dataclasses import replace
from functools import cache

from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.english.dictionary import is_common_word
from dialsumm.rewriting.english.names import TITLES, gender_of, names_for

_WORD = re.compile(r"[^\W\d_]+")


def renamed(dialogue: Dialogue, keep: Container[str] = ()) -> Dialogue:
    """In labels, turns and summaries alike. The new names follow from the text alone."""
    words = set(_WORD.findall("\n".join([str(dialogue), *dialogue.references])))
    generator, taken, names = random.Random(str(dialogue)), set(map(str.lower, words)), {}
    given = {speaker: speaker.partition(" ")[0] for speaker in dialogue.speakers}
    kept = {name for speaker, name in given.items() if speaker in keep}
    for name in dict.fromkeys(given.values()):
        free = [other for other in _common_names(_gender(name)) if other.lower() not in taken]
        if free and name not in kept and not _has_variant(name, words):
            names[name] = generator.choice(free)
            taken.add(names[name].lower())

    def swap(text: str) -> str:
        return _WORD.sub(lambda word: names.get(word[0], word[0]), text)

    def swap_role(role: str) -> str:
        return swap(role) if role in given else role

    turns = tuple(
        replace(turn, speaker=swap(turn.speaker), role=swap_role(turn.role), text=swap(turn.text))
        for turn in dialogue.turns
    )
    summaries = {swap_role(role): tuple(map(swap, x)) for role, x in dialogue.summaries.items()}
    return replace(dialogue, turns=turns, summaries=summaries)


def _gender(name: str) -> str:
    """Nothing for a name that is also a word, as Mark and Doctor are."""
    return "" if name.lower() in TITLES or is_common_word(name) else gender_of(name)


@cache
def _common_names(gender: str) -> list[str]:
    return list(filter(_gender, names_for(gender, frequent=True)))


def _has_variant(name: str, words: Iterable[str]) -> bool:
    """Robert may also be Rob or robert, and then cannot be changed cleanly."""
    return any(word.lower() == name.lower() or word[:3] == name[:3] for word in set(words) - {name})
