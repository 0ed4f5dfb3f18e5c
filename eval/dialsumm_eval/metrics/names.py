"""Whether a summary names the right people, which ROUGE hardly notices.

A person is a speaker of the dialogue, or a capitalised English given name. No model is used.
"""

from collections import Counter
from typing import ClassVar

import numpy as np
import regex

from dialsumm_eval.common.names import given_names
from dialsumm_eval.common.words import WORD
from dialsumm_eval.corpus import Corpus, Turns
from dialsumm_eval.metrics.metric import Measurement, Metric

_CALENDAR = {"January", "April", "May", "June", "August", "Tuesday", "Sunday", "Easter"}
_TITLES = {"mr", "mrs", "ms", "miss", "dr", "prof", "the"}
_BEFORE_A_THING = {"a", "an", "the", "in", "new"}  # "in Paris", "New York"
_NUMBERED = regex.compile(r"Person\d+")  # DialogSum's #Person1#

Words = tuple[str, ...]


class Names(Metric):
    headings: ClassVar = {
        "name_precision": "Name precision",
        "name_recall": "Name recall",
        "name_invented": "Names invented",
    }
    lower_is_better = ("name_invented",)
    needs = ("references", "dialogues")

    def measure(self, corpus: Corpus, loaded: None) -> Measurement:
        rows = []
        for prediction, references, turns in zip(
            corpus.predictions, corpus.references, corpus.dialogues, strict=True
        ):
            cast = _People(turns)
            named = cast.named_in(prediction)
            expected = [cast.named_in(reference) for reference in references]
            if corpus.multi_reference == "max":
                expected = [max(expected, key=lambda people: _overlap(named, people))]
            right = sum(len(named & people) for people in expected) / len(expected)
            wanted = sum(map(len, expected)) / len(expected)
            invented = len(named - cast.present)
            rows.append([(right, len(named)), (right, wanted), (invented, len(named))])
        table = np.array(rows, dtype=float)  # (examples, scores, 2)
        return Measurement(
            {name: table[:, column] for column, name in enumerate(self.headings)},
            {"people": "speakers+given-names", "refs": corpus.describe_references()},
        )


class _People:
    """The people of one dialogue. A person is identified by their name's case-folded words."""

    def __init__(self, turns: Turns) -> None:
        speakers = {_fold(speaker) for speaker, _ in turns} - {()}
        # "Ann" or "Lee" stands for the speaker Ann Lee, unless it could be another speaker.
        self.aliases: dict[Words, Words] = {}
        bearers = Counter(word for speaker in speakers for word in set(speaker))
        for speaker in speakers:
            for word in set(speaker) - _TITLES:
                if len(word) > 2 and bearers[word] == 1:
                    self.aliases[word,] = speaker
        self.aliases.update({speaker: speaker for speaker in speakers})
        self.lengths = sorted({len(alias) for alias in self.aliases}, reverse=True)
        self.uncapitalised = {w for name, _ in turns for w in WORD.findall(name) if w.islower()}
        self.present = speakers | {
            (word,) for turn in turns for part in turn for word in _fold(part)
        }

    def named_in(self, summary: str) -> set[Words]:
        words, folded = WORD.findall(summary), _fold(summary)
        caseless = summary.islower()  # an uncased model's output, where "ann" has to count
        people, position = set(), 0
        while position < len(words):
            word = words[position]
            like_a_name = caseless or not word.islower() or word in self.uncapitalised
            spans = (folded[position : position + length] for length in self.lengths)
            alias = next((span for span in spans if span in self.aliases), ())
            if alias and like_a_name:
                people.add(self.aliases[alias])
                position += len(alias)
                continue
            if _NUMBERED.fullmatch(word.capitalize()) or (
                word in given_names("en")
                and word not in _CALENDAR
                and not (position and folded[position - 1] in _BEFORE_A_THING)
            ):
                people.add((folded[position],))
            position += 1
        return people


def _fold(text: str) -> Words:
    return tuple(word.casefold() for word in WORD.findall(text))


def _overlap(first: set[Words], second: set[Words]) -> float:
    return len(first & second) / len(first | second) if first or second else 1.0
