"""From the network's links to the names of `he` and `she`.

A pronoun's probability is that of reaching the name by following links back, summed over all ways.
So a sure link to another pronoun is worth no more than that pronoun's own.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import softmax

from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.coreference.cast import Cast, name_in
from dialsumm.rewriting.coreference.chains import Link
from dialsumm.rewriting.coreference.ranker import MentionRanker, Scored
from dialsumm.rewriting.coreference.tokenizing import LABEL, dialogue_words, pieces_of
from dialsumm.rewriting.english.names import gender_of, is_given_name
from dialsumm.rewriting.english.pronouns import BASES, FIRST, THIRD, find_pronouns

NEGLIGIBLE = 0.005
CONFLICT = 0.5  # a name that is linked to other names by more than this names nobody

_NO_PERSON = {"it", "its", "we", "us", "our", "they", "them", "their", "this", "that"}

Belief = dict[str, float]  # the probability of each name; the rest is that of having none


def network_links(network: MentionRanker, dialogues: Sequence[Dialogue]) -> list[list[Link]]:
    """A dialogue without `he` or `she` is not read at all."""
    readings = [_Reading(dialogue, network) for dialogue in dialogues]
    windows = [(reading, start) for reading in readings for start in reading.starts]
    scores = dict(network.score([each.ids[at : at + network.window] for each, at in windows]))
    for index, (reading, start) in enumerate(windows):
        reading.follow(scores.pop(index), start)
    return [list(reading.links()) for reading in readings]


class _Reading:
    """A dialogue in windows that overlap by half, and what is believed of its mentions so far."""

    def __init__(self, dialogue: Dialogue, network: MentionRanker) -> None:
        self.pronouns = {
            (number, pronoun.start): pronoun
            for number, turn in enumerate(dialogue.turns)
            for pronoun in find_pronouns(turn.text)
            if pronoun.base in THIRD
        }
        self.cast = cast = Cast(dialogue)
        # By turn, those who are `I` or `you` there, and so neither `he` nor `she`.
        pair = set(cast.speakers) if len(cast.speakers) == 2 else set()
        self.present = [
            pair | {speaker} | cast.called_in(turn.text)
            for speaker, turn in zip(cast.by_turn, dialogue.turns, strict=True)
        ]
        self.words = dialogue_words(dialogue) if self.pronouns else []
        pieces = pieces_of(network.tokenizer, [w.text for w in self.words]) if self.words else []
        self.ids = [token for tokens in pieces for token in tokens]
        self.word_at = [index for index, tokens in enumerate(pieces) for _ in tokens]
        last = max(0, len(self.ids) - network.window)
        self.starts = [*range(0, last, network.window // 2), last] if self.ids else []
        self.beliefs: dict[tuple[int, int], Belief] = {}  # by first and last word

    def follow(self, scored: Scored, start: int) -> None:
        """A mention keeps what it got in its first window, where it saw furthest back."""
        spans = [(self.word_at[start + i], self.word_at[start + j]) for i, j in scored.spans]
        kinds = [self._kind(*span) for span in spans]
        for row, span in enumerate(spans):
            if span not in self.beliefs:
                logits = np.concatenate([scored.logits[row, :row], [0.0]])
                if kinds[row] in THIRD:  # no other pronoun can be its antecedent
                    logits[:-1][[kind not in ("", kinds[row]) for kind in kinds[:row]]] = -np.inf
                self.beliefs[span] = self._belief(span, self._inherited(softmax(logits), spans))

    def links(self) -> Iterator[Link]:
        for index, word in enumerate(self.words):
            pronoun = self.pronouns.get((word.turn, word.start))
            if pronoun and (belief := self.beliefs.get((index, index))):
                name = max(belief, key=belief.__getitem__)
                yield Link(word.turn, pronoun, name, round(belief[name], 3))

    def _inherited(self, links: np.ndarray, spans: Sequence[tuple[int, int]]) -> Belief:
        belief: Belief = {}
        for antecedent in np.flatnonzero(links[:-1] > NEGLIGIBLE).tolist():
            for name, share in self.beliefs[spans[antecedent]].items():
                belief[name] = belief.get(name, 0.0) + float(links[antecedent]) * share
        return {name: share for name, share in belief.items() if share > NEGLIGIBLE}

    def _belief(self, span: tuple[int, int], inherited: Belief) -> Belief:
        first, kind = self.words[span[0]], self._kind(*span)
        if first.start == LABEL or kind in FIRST:  # a guess at who is in the room is often wrong
            return {}
        if name := self._name(*span):
            return _named(name, inherited)
        if kind not in THIRD:
            return inherited
        return {
            name: share
            for name, share in inherited.items()
            if name not in self.present[first.turn] and gender_of(name) in ("", kind)
        }

    def _name(self, first: int, last: int) -> str:
        words = self.words[first : last + 1]
        name = name_in([word.text for word in words]) if words[0].turn == words[-1].turn else ""
        is_place = self.words[first - 1].text == "in" and not is_given_name(name)
        return self.cast.speaker_named(name) or ("" if is_place else name)

    def _kind(self, first: int, last: int) -> str:
        """A pronoun's base form, `it` for one that is no person's, and else nothing."""
        word = self.words[first].text.lower() if first == last else ""
        return "it" if word in _NO_PERSON else BASES.get(word, "")


def _named(name: str, inherited: Belief) -> Belief:
    """A name stands for itself, or for the earlier form of it that it is linked to."""
    same = {other: share for other, share in inherited.items() if _agree(name, other)}
    if sum(inherited.values()) - sum(same.values()) > CONFLICT:
        return {}
    earlier = [other for other, share in same.items() if share > CONFLICT]
    return {earlier[0] if earlier else name: 1.0}


def _agree(name: str, other: str) -> bool:
    """`Ann` and `Ann Lee` do, but not `Ann Lee` and `Bob Lee`."""
    shorter, longer = sorted((set(name.split()), set(other.split())), key=len)
    return shorter <= longer
