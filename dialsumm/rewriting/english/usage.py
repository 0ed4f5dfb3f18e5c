"""What a set of dialogues tells of its own words."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.english import lexicon
from dialsumm.rewriting.english.names import names_by_key
from dialsumm.rewriting.words import BREAK, Word, words_of
from dialsumm_eval.common.names import Gender


@dataclass(frozen=True)
class Usage:
    names: dict[str, Gender]  # given names, but not "Will" or "Paris" where those are mostly no one
    common: frozenset[str]  # words that are often in lower case
    places: frozenset[str]  # capitalised words that are often no one: "in Rome", "the Alps"
    verbs: frozenset[str]  # words that follow a subject more often than an article

    @classmethod
    def of(cls, dialogues: Iterable[Dialogue]) -> Self:
        lower, capital, after_subject, after_article = (Counter[str]() for _ in range(4))
        for turn in (turn for dialogue in dialogues for turn in dialogue.turns):
            for before, word in pairwise([BREAK, *words_of(turn.text)]):
                (lower if word.text.islower() else capital)[word.key] += 1
                after_subject[word.key] += before.key in ("i", "he", "she", "it", "we", "they")
                after_article[word.key] += before.key in ("the", "a", "my", "your", "in", "on")
        names = {
            name: gender
            for name, gender in names_by_key().items()
            if name not in lexicon.CALENDAR
            and capital[name] >= 2 * lower[name]
            and capital[name] >= 8 * after_article[name]
        }
        common = frozenset(key for key, count in lower.items() if 4 * count > capital[key])
        places = frozenset(key for key, count in after_article.items() if 8 * count > capital[key])
        verbs = frozenset(key for key, count in after_subject.items() if count > after_article[key])
        return cls(names, common | lexicon.FUNCTION_WORDS | lexicon.CALENDAR, places, verbs)

    def gender(self, word: Word) -> Gender | None:
        """Of a given name."""
        return self.names.get(word.key) if word.text.istitle() else None

    def is_proper(self, word: Word) -> bool:
        return (
            word.text.istitle()
            and word.key.isalpha()
            and len(word.key) > 2
            and word.key not in self.common
        )
