"""How often name replacement is right.

rules GUM_FOLDER       the precision of each rule of turn structure
friends FILE           precision and coverage by person, on character identification's JSON
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dialsumm import hardware
from dialsumm.config.rewriting import CorefSettings
from dialsumm.dialogue import Dialogue, Turn
from dialsumm.rewriting.coreference.cast import Cast
from dialsumm.rewriting.coreference.chains import replacements
from dialsumm.rewriting.coreference.corpora import read_corpus
from dialsumm.rewriting.coreference.resolver import Resolver
from dialsumm.rewriting.coreference.structure import apply_rules
from dialsumm.rewriting.english.inflection import name_edit
from dialsumm.rewriting.english.pronouns import BASES, find_pronouns

PERSONS = {"I": "first", "you": "second", "he": "third", "she": "third"}
TITLES = {"mr", "mrs", "ms", "dr", "aunt", "uncle"}


def rule_counts(folder: Path) -> dict[str, tuple[int, int]]:
    """Right replacements, and all. Those that name a speaker who never says `I` cannot be told."""
    right, made = Counter(), Counter()
    for document in read_corpus(folder):
        dialogue, entities = document.dialogue, document.speaker_entities()
        named = zip(Cast(dialogue).by_turn, dialogue.turns, strict=True)
        meant = {name: entities.get(turn.speaker) for name, turn in named}
        gold = {mention[:2]: mention.entity for mention in reversed(document.mentions)}  # shortest
        for turn, pronoun, name, rule in apply_rules(dialogue):
            if meant[name] and name_edit(dialogue.turns[turn].text, pronoun, name):
                made[rule] += 1
                right[rule] += gold.get((turn, pronoun.start)) == meant[name]
    return {rule: (right[rule], made[rule]) for rule in sorted(made)}


class CharacterMention(NamedTuple):
    turn: int
    start: int
    text: str
    characters: list[str]


def scenes(path: Path) -> Iterator[tuple[Dialogue, list[CharacterMention]]]:
    """Each turn as it was transcribed, with the labelled tokens found in it."""
    for episode in json.loads(path.read_bytes())["episodes"]:
        for scene in episode["scenes"]:
            turns, mentions = [], []
            for said in filter(lambda said: said["transcript"], scene["utterances"]):
                text, at, speaker = said["transcript"], 0, " and ".join(said["speakers"])
                for tokens, labels in zip(said["tokens"], said["character_entities"], strict=True):
                    places = []
                    for token in tokens:
                        start = text.find(token, at)
                        at = start + len(token) if start >= 0 else at
                        places.append((start, at))
                    for first, end, *characters in labels:
                        start, stop = places[first][0], places[end - 1][1]
                        mentions.append(
                            CharacterMention(len(turns), start, text[start:stop], characters)
                        )
                turns.append(Turn(speaker, speaker, text))
            yield Dialogue(scene["scene_id"], tuple(turns)), mentions


def denotes(name: str, character: str, mentions: list[CharacterMention]) -> bool:
    """The name is part of the character's, or of a mention that the scene labels as theirs."""

    def words(text: str) -> set[str]:
        return set(re.findall(r"\w+", text.lower()))

    owned = re.sub(r".*'s ", "", character)  # `Ross's date` is not Ross
    called = [owned, *(each.text for each in mentions if each.characters == [character])]
    proper = words(name) - TITLES
    return name == character or any(proper and proper <= words(each) for each in called)


def friends_counts(path: Path, settings: CorefSettings) -> dict[str, Counter[str]]:
    """A replaced pronoun that has no label, several, or the label for others counts as wrong."""
    dialogues, labels = zip(*scenes(path), strict=True)
    resolved = Resolver(settings, hardware.default_device()).resolve(dialogues)
    counts: dict[str, Counter[str]] = {person: Counter() for person in PERSONS.values()}
    for dialogue, mentions, chains in zip(dialogues, labels, resolved, strict=True):
        for mention in mentions:
            if base := BASES.get(mention.text.lower()):
                counts[PERSONS[base]]["labelled"] += 1
        for number, edits in enumerate(replacements(chains, settings)):
            names = {edit.start: name for name, edit in chains["turns"][number]}
            pronouns = list(find_pronouns(dialogue.turns[number].text))
            for edit in edits:
                base = next(each.base for each in pronouns if each.start >= edit.start)
                gold = [
                    each.characters
                    for each in mentions
                    if each.turn == number and edit.start <= each.start < edit.end
                ]
                tally = counts[PERSONS[base]]
                tally["replaced"] += 1
                tally["labelled and replaced"] += bool(gold)
                if gold and len(gold[0]) == 1:
                    right = denotes(names[edit.start], gold[0][0], mentions)
                    tally["right"] += right
                    tally["wrong as #OTHER#"] += not right and gold[0] == ["#OTHER#"]
    return counts | {"all": sum(counts.values(), Counter())}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("what", choices=["rules", "friends"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--model", help="a fastcoref checkpoint (default: turn structure alone)")
    args = parser.parse_args()
    if args.what == "rules":
        for rule, (right, made) in rule_counts(args.path).items():
            print(f"{rule:40}{right / made:.2f} of {made}")
        return
    settings = (
        CorefSettings(model=args.model) if args.model else CorefSettings(resolver="structure")
    )
    for person, tally in friends_counts(args.path, settings).items():
        precision = tally["right"] / max(1, tally["replaced"])
        coverage = tally["labelled and replaced"] / tally["labelled"]
        print(f"{person:8}precision {precision:6.1%}  coverage {coverage:6.1%}  {dict(tally)}")


if __name__ == "__main__":
    main()
