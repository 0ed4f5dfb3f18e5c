"""The rewriter's units: words, clitics, punctuation marks and single Chinese characters."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from dialsumm.text import CHINESE

_LETTER = rf"[^\W{CHINESE}]"
_CLITIC = rf"['’](?:s|ll|re|ve|d|m)(?!{_LETTER})"
_ADDRESS = r"(?<![a-z0-9_.+-])[a-z0-9_.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)+"
_WORD = re.compile(
    rf"""\#Person\d+\# | <\w+> | (?:https?://|www\.)\S+ | {_ADDRESS} | \d+(?:[:.,]\d+)+ | {_CLITIC}
    | {_LETTER}+(?:(?!{_CLITIC})['’-]{_LETTER}+)* | \.+ | \S""",
    re.VERBOSE | re.IGNORECASE,
)
_OPENS = re.compile(rf"""[\s(\["“$£€{CHINESE}]""")
_CLOSES = re.compile(rf"""[\s)\]"”,.!?;:%{CHINESE}]|{_CLITIC}""")


class Word(NamedTuple):
    key: str  # by which words are compared
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


BREAK = Word("", "", 0)  # between turns, and at the end of one


def words_of(text: str) -> Sequence[Word]:
    """A turn is in the context of the next few, so they are remembered: the long ones briefly."""
    return _short(text) if len(text) < 500 else _long(text)


def _split(text: str) -> Sequence[Word]:
    found = _WORD.finditer(text)
    return [Word(match[0].lower().replace("’", "'"), match[0], match.start()) for match in found]


_short, _long = lru_cache(4096)(_split), lru_cache(8)(_split)


def keys_of(text: str) -> list[str]:
    return [word.key for word in words_of(text)]


def gap(left: str, right: str) -> str:
    """The space, if any, that belongs between two texts."""
    return "" if not (left and right) or _OPENS.match(left[-1]) or _CLOSES.match(right) else " "
