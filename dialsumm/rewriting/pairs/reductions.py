"""Pairs from any English dialogues, which need no rewrites of their own.

A phrase that repeats the context is dropped or becomes a pronoun, and the turn as it was written is
the rewrite. People seldom repeat themselves, so there are more pairs of the same kind wherever the
context offers just one thing that a pronoun could mean. Where it offers several, none is right.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from dialsumm.config.rewriting import RewriterSettings
from dialsumm.dialogue import Dialogue, Turn
from dialsumm.rewriting.edits import Edit, splice, without_clashes
from dialsumm.rewriting.english import lexicon
from dialsumm.rewriting.english.mentions import (
    HE,
    IT,
    SHE,
    THERE,
    THEY,
    Forms,
    Mention,
    forms_of,
    is_content,
    is_possessive,
    mentions,
)
from dialsumm.rewriting.english.usage import Usage
from dialsumm.rewriting.pairs.answers import left_out
from dialsumm.rewriting.rewriter.grid import Grid, Pair, grids_of
from dialsumm.rewriting.words import BREAK, keys_of, words_of

# Turns that need nothing, for each that needs a rewrite: those that look as if they might, such as
# "got it", and the rest.
UNTOUCHED = {True: 0.9, False: 0.3}
REACH = {IT: 3, THEY: 3, THERE: 6}  # in turns; people are within reach as long as they are in sight
LEAD = 2  # the turns by which a person must be more recent than any rival


def make_pairs(
    dialogues: Sequence[Dialogue], usage: Usage, settings: RewriterSettings
) -> list[Pair]:
    """The same for the same dialogues, whatever a run's seed."""
    generator, needy = random.Random(0), list[Pair]()
    untouched: dict[bool, list[Pair]] = {True: [], False: []}
    for dialogue in dialogues:
        found = [list(mentions(words_of(turn.text), usage)) for turn in dialogue.turns]
        for index, grid in grids_of(dialogue, settings):
            if len(words_of(grid.turn.text)) > settings.turn_words:
                continue
            first = index - max(line.distance for line in grid.rows)
            context = dialogue.turns[first:index]
            scene = _Scene(grid, context, found[first : index + 1], generator)
            for short, full in dict.fromkeys(scene.versions()):
                pair = Pair(context, replace(grid.turn, text=short), full)
                (needy if short != full else untouched[_looks_reduced(short)]).append(pair)
    for kind, share in UNTOUCHED.items():
        count = min(len(untouched[kind]), 1 + int(share * len(needy)))
        untouched[kind] = generator.sample(untouched[kind], count)
    return [*needy, *untouched[True], *untouched[False]]


class _Slot(NamedTuple):
    """Characters of the turn, and what stands in their place in the input and in the rewrite."""

    start: int
    end: int
    short: str
    full: str


class _Scene:
    """A turn, with as much of its context as a rewriter will see."""

    def __init__(
        self,
        grid: Grid,
        context: Sequence[Turn],
        found: Sequence[list[Mention]],
        generator: random.Random,
    ) -> None:
        """`found` are the mentions of each turn of the context, and then of the turn itself."""
        self.turn, self.context, self.generator = grid.turn, context, generator
        self.words = [*words_of(self.turn.text), BREAK, BREAK]  # which also stand before the first
        self.in_a_group = len({turn.speaker for turn in (*context, self.turn)}) > 2
        present = set(keys_of(self.turn.speaker)) if self.in_a_group else grid.speakers
        *self.earlier, self.own = ([x for x in each if x.head not in present] for each in found)

    def versions(self) -> Iterator[tuple[str, str]]:
        """Inputs and their rewrites: the turn as it is, and with each phrase reduced."""
        real = [*self._short_answer(), *self._real_pronouns()]
        for reduced in (None, *self._phrases(), *self._ellipses()):
            slots = [reduced, *real] if reduced else real
            fulls = without_clashes(Edit(x.start, x.end, x.full) for x in slots)
            shorts = [Edit(reduced.start, reduced.end, reduced.short)] if reduced else []
            yield splice(self.turn.text, shorts), splice(self.turn.text, fulls)

    def _short_answer(self) -> Iterator[_Slot]:
        last = self.context[-1]
        if last.speaker != self.turn.speaker and (edit := left_out(last.text, self.turn.text)):
            yield _Slot(edit.start, edit.end, "", edit.text)

    def _real_pronouns(self) -> Iterator[_Slot]:
        for index, word in enumerate(self.words[:-2]):
            forms = forms_of(word.key)
            if forms and self._refers(index, forms) and (name := self._antecedent(forms, index)):
                owns = is_possessive(self.words, index)
                yield _Slot(word.start, word.end, word.text, name + "'s" * owns)

    def _refers(self, index: int, forms: Forms) -> bool:
        """Unlike the pronouns of "there is", "got it" and "it's late"."""
        before, word, after = (self.words[index + n].key for n in (-1, 0, 1))
        if forms == THERE:
            return before in lexicon.BEFORE_A_PLACE and after not in lexicon.AUXILIARIES
        if forms == THEY:
            return word == "them" and before in lexicon.HANDLING | {"of"}
        if forms != IT or word == "its":
            return word != "its"
        if before in lexicon.HANDLING:
            return True
        asked = self.context[-1].text.rstrip().endswith("?") and any(self.earlier[-1])
        rest = {each.key for each in self.words[index + 1 : index + 5]}
        return asked and index < 4 and after in lexicon.COPULAS and not rest & lexicon.IMPERSONAL

    def _phrases(self) -> Iterator[_Slot]:
        for mention in self.own:
            start, stop = mention.start, mention.stop
            before, after = self.words[start - 1], self.words[stop]
            if {before.key, after.key} & {"and", "or", "&", "@", "of", "'s", "all"}:
                continue
            forms = self.generator.choice(mention.pronouns)
            subject = not before.key[:1].isalpha() or before.key in lexicon.BEFORE_A_SUBJECT
            definite = self.words[start].key not in lexicon.ARTICLES - lexicon.DEFINITE
            if (
                not (mention.likely and definite)
                or forms == THERE
                or (subject and forms in (IT, THEY))
            ):
                continue
            pronoun = forms[0 if subject else 1]
            if self._repeats(mention, forms):
                yield self._reduced(start, stop, pronoun)

    def _ellipses(self) -> Iterator[_Slot]:
        """The end of a clause that also ends the turn before: "I can [come]", "go [to Rome]"."""
        last = list(filter(str.isalnum, keys_of(self.context[-1].text)))
        for stop, word in enumerate(self.words[:-1]):
            if word.key[:1].isalnum() or word.key.startswith("'"):
                continue
            for start in range(max(2, stop - 8), stop):
                subject, verb, *phrase = self.words[start - 2 : stop]
                answers = subject.key in lexicon.PRONOUNS and verb.key in lexicon.ELLIPTICAL
                goes = verb.key in lexicon.BEFORE_A_PLACE and phrase[0].key in lexicon.LOCATIVES
                repeats = [each.key for each in phrase] == last[-len(phrase) :]
                if (answers or goes) and repeats and any(map(is_content, phrase)):
                    yield self._reduced(start - 1, stop, verb.text)
                    break

    def _candidates(self, forms: Forms, place: int) -> list[tuple[int, Mention]]:
        """With their distances in turns, the latest first. The turn's own are at distance 0."""
        turns = [*self.earlier, [each for each in self.own if each.stop <= place]][::-1]
        return [
            (distance, mention)
            for distance, found in enumerate(turns[: REACH.get(forms, len(turns)) + 1])
            for mention in found[::-1]
            if forms in mention.pronouns
        ]

    def _repeats(self, mention: Mention, forms: Forms) -> bool:
        candidates = self._candidates(forms, mention.start)
        return any(distance and latest.head == mention.head for distance, latest in candidates[:1])

    def _antecedent(self, forms: Forms, place: int) -> str | None:
        """As this turn's speaker would say it, if the context leaves no doubt."""
        candidates = self._candidates(forms, place)
        alone = forms in (HE, SHE) and len({mention.head for _, mention in candidates}) == 1
        likely = [each for each in candidates if each[1].likely or alone]
        own = {mention.head for distance, mention in candidates if not distance}
        likely = [(n, mention) for n, mention in likely if n and own <= {mention.head}]
        if not likely:
            return None
        distance, mention = likely[0]
        for other_distance, other in candidates:
            margin = LEAD if other.likely else 0
            if other.head != mention.head and other_distance < distance + margin:
                return None
        return self._said_again(self.context[-distance], mention)

    def _said_again(self, turn: Turn, mention: Mention) -> str:
        words = words_of(turn.text)[mention.start : mention.stop]
        swaps = {"a": "the", "an": "the", "some": "the"}
        if turn.speaker != self.turn.speaker:
            turned = {"my": "your", "your": "my"}
            swaps |= dict.fromkeys(turned, "the") if self.in_a_group else turned
        return " ".join(swaps.get(word.key, word.text) for word in words)

    def _reduced(self, first: int, stop: int, short: str) -> _Slot:
        start, end = self.words[first].start, self.words[stop - 1].end
        return _Slot(start, end, short, self.turn.text[start:end])


def _looks_reduced(text: str) -> bool:
    keys = keys_of(text)
    return any(
        forms_of(key)
        or key in ("yes", "yeah", "no", "know")
        or (key in lexicon.ELLIPTICAL and not after.isalnum())
        for key, after in zip(keys, [*keys[1:], ""], strict=False)
    )
