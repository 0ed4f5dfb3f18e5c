"""Whom `I` and `you` stand for, as the order of the turns tells."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.coreference.cast import Cast
from dialsumm.rewriting.coreference.chains import Link
from dialsumm.rewriting.english.pronouns import FIRST, SECOND, Pronoun, find_pronouns

# Each rule's precision on GUM's spoken documents, as `benchmarks/names.py rules` prints it.
PRECISIONS = {
    "called by name": 0.83,
    "other of two, long turn": 0.72,
    "other of two, question": 0.94,
    "other of two, short turn": 0.81,
    "speaker": 0.94,
    "speaks before and after, long turn": 0.27,
    "speaks before and after, question": 0.51,
    "speaks before and after, short turn": 0.56,
    "spoke before, long turn": 0.02,
    "spoke before, question": 0.14,
    "spoke before, short turn": 0.42,
}

SHORT_TURN = 200  # characters; in a longer one, `you` is often anyone

_QUESTION = re.compile(r"[^.!?\n]*\?")


def structure_links(dialogue: Dialogue) -> list[Link]:
    return [
        Link(turn, pronoun, name, PRECISIONS[rule])
        for turn, pronoun, name, rule in apply_rules(dialogue)
    ]


def apply_rules(dialogue: Dialogue) -> Iterator[tuple[int, Pronoun, str, str]]:
    """Each pronoun that a rule settles: its turn, itself, the name and the rule."""
    cast = Cast(dialogue)
    for number, (before, speaker, after) in enumerate(_neighbours(cast.by_turn)):
        if not speaker:
            continue
        text = dialogue.turns[number].text
        called = cast.called_in(text) - {speaker}
        for pronoun in find_pronouns(text):
            if pronoun.base in FIRST:
                yield number, pronoun, speaker, "speaker"
            elif pronoun.base not in SECOND:
                continue
            elif len(called) == 1:
                yield number, pronoun, min(called), "called by name"
            elif len(cast.speakers) == 2:
                other = cast.speakers[cast.speakers[0] == speaker]
                yield number, pronoun, other, f"other of two, {_setting(text, pronoun)}"
            elif before and not called:
                rule = "speaks before and after" if before == after else "spoke before"
                yield number, pronoun, before, f"{rule}, {_setting(text, pronoun)}"


def _neighbours(speakers: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """For each turn: the last other speaker, its own, and the next other."""
    runs = [(speaker, len(list(turns))) for speaker, turns in groupby(speakers)]
    names = ["", *(speaker for speaker, _ in runs), ""]
    for index, (speaker, length) in enumerate(runs):
        yield from [(names[index], speaker, names[index + 2])] * length


def _setting(text: str, pronoun: Pronoun) -> str:
    if _QUESTION.match(pronoun.after):
        return "question"
    return "short turn" if len(text) <= SHORT_TURN else "long turn"
