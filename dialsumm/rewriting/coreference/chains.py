"""A dialogue's chains as plain data, and the paper's thresholds on them (section 3.3)."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from dialsumm.config.rewriting import CorefSettings
from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.edits import Edit, Edits
from dialsumm.rewriting.english.inflection import name_edit
from dialsumm.rewriting.english.pronouns import Pronoun


class Link(NamedTuple):
    """A pronoun's place in the chain of the person with that name."""

    turn: int
    pronoun: Pronoun
    name: str
    probability: float


class Resolved(TypedDict):
    pronouns: dict[str, int]  # how many each name's chain has
    turns: list[list[tuple[str, Edit]]]  # every possible replacement, after its chain's name


def gather(dialogue: Dialogue, links: Iterable[Link]) -> Resolved:
    """Clashes are settled here, so that no threshold can bring back an edit that lost one."""
    links = sorted(links)
    turns: list[list[tuple[str, Edit]]] = [[] for _ in dialogue.turns]
    for turn, pronoun, name, probability in links:
        edit = name_edit(dialogue.turns[turn].text, pronoun, name)
        if edit and not (turns[turn] and edit.start < turns[turn][-1][1].end):
            turns[turn].append((name, edit._replace(confidence=probability)))
    return {"pronouns": dict(Counter(link.name for link in links)), "turns": turns}


def replacements(resolved: Resolved, settings: CorefSettings) -> Edits:
    """The edits whose probability reaches the threshold for their chain's number of pronouns."""
    thresholds = {
        name: settings.threshold_many if count >= settings.many_pronouns else settings.threshold_few
        for name, count in resolved["pronouns"].items()
    }
    return [
        [edit for name, fields in turn if (edit := Edit(*fields)).confidence >= thresholds[name]]
        for turn in resolved["turns"]
    ]
