"""The numbers, amounts, dates and names in a summary, and which of them its dialogue lacks."""

from collections.abc import Iterator
from difflib import get_close_matches
from unicodedata import normalize

import regex

from dialsumm_eval.common.names import given_names
from dialsumm_eval.common.words import WORD
from dialsumm_eval.corpus import Turns
from dialsumm_eval.faithfulness import quantities

ALIKE = 0.75  # of two spellings of a name, by difflib's ratio
SHORT_FORM = 3  # letters that "Tom" shares with "Tommy", and "Italy" with "Italian"
CLIPPED = 5  # the same, for a word in lower case, such as "insta"

_CAPITALISED = r"\b(?!(?:Mrs?|Ms|Dr|Prof|The|M[ou]m|Dad)\b)\p{Lu}\p{Ll}[\p{L}\p{M}\d]+"
_NAME = regex.compile(rf"(?P<word>{_CAPITALISED})(?:(?:['’]s)? (?P<word>{_CAPITALISED}))*")
_SLANG = {"xmas": "christmas", "fb": "facebook", "ig": "instagram", "yt": "youtube"}
_MID_SENTENCE = regex.compile(r"(?<=[\w,] )")
_NUMBERED = regex.compile(r"\bperson\d+", regex.IGNORECASE)  # DialogSum's #Person1#


class Inventory:
    """What a dialogue mentions. Any doubt is resolved in the summary's favour."""

    def __init__(self, turns: Turns) -> None:
        text = normalize("NFKC", "\n".join(f"{speaker}: {text}" for speaker, text in turns))
        self.quantities = quantities.implied(_NUMBERED.sub("", text))
        words = set(WORD.findall(text))
        speakers = {word for speaker, _ in turns for word in WORD.findall(speaker)}
        self.words = set(map(_fold, words))
        self.words |= {_SLANG[word] for word in self.words & _SLANG.keys()}
        self.initials = {_fold(word) for word in words if word.isupper() and 1 < len(word) < 5}
        self.names = {_fold(word) for word in words if word[0].isupper() or word in speakers}

    def entities(self, sentence: str) -> dict[str, bool]:
        """Each as the sentence writes it, and whether the dialogue has it."""
        sentence = normalize("NFKC", sentence)
        found = {name: _fold(name) in self.words for name in _NUMBERED.findall(sentence)}
        sentence = _NUMBERED.sub("_", sentence)
        for name in _names(sentence):
            found[" ".join(name)] = self._has(list(map(_fold, name)))
        for text, readings in quantities.stated(sentence):
            found[text] = any(reading <= self.quantities for reading in readings)
        return found

    def lacks(self, sentence: str) -> tuple[str, ...]:
        return tuple(text for text, present in self.entities(sentence).items() if not present)

    def _has(self, name: list[str]) -> bool:
        """Any of its words will do, and so will "NY" for New York."""
        if self.words.intersection(name):
            return True
        if name[0] in quantities.CALENDAR:
            return quantities.CALENDAR[name[0]] in self.quantities
        shortened = (_abbreviates(each, "".join(name)) for each in self.initials)
        return any(shortened) or any(map(self._has_like, name))

    def _has_like(self, word: str) -> bool:
        return (
            any(each.startswith(word[:SHORT_FORM]) for each in self.names)
            or (len(word) >= CLIPPED and word[:CLIPPED] in self.words)
            or bool(get_close_matches(word, self.words, 1, ALIKE))
        )


def _names(sentence: str) -> Iterator[list[str]]:
    """The words of each. Weekdays and months are names of their own."""
    for match in _NAME.finditer(sentence):
        first, *others = words = match.captures("word")
        known = first in given_names("en") or first.lower() in quantities.CALENDAR
        if not (known or _MID_SENTENCE.match(sentence, match.start())):
            words = others
        yield from ([word] for word in words if word.lower() in quantities.CALENDAR)
        if name := [word for word in words if word.lower() not in quantities.CALENDAR]:
            yield name


def _abbreviates(short: str, name: str) -> bool:
    letters = iter(name)
    return short[0] == name[0] and all(letter in letters for letter in short)


def _fold(word: str) -> str:
    return regex.sub(r"\p{M}", "", normalize("NFD", word.casefold()))
