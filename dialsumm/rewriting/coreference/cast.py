"""The people of a dialogue, and the one name that each goes by."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.english.dictionary import is_common_word, is_function_word
from dialsumm.rewriting.english.names import gender_of, is_given_name

# Labels for several people, or for one whose name is not told.
_NO_NAME = re.compile(
    r"\W*(?:all|both|everyone|everybody|many|me|you|unknown)\W*|.*(?:\band\b|[&,/]).*", re.I
)
_NOUNS = {"guy", "son", "man", "king", "queen", "lady", "baby", "kid", "buddy", "sister", "boss"}
_VOCATIVE = re.compile(
    r"""(?: (?:^|(?<=[,.!?]\ )|(?<=,)) | \b(?:hi|hey|hello|thanks|dear|ok|okay|oh|sorry|so)\ )
        (\w+)(?=\ ?(?:[,.!?:]|$))
    | \b(?:hi|hey|hello|dear)\ (\w+) | (?<!\w)@(\w+)""",
    re.VERBOSE | re.IGNORECASE,
)
_DESCRIPTION = re.compile(
    r"(?:my|your|his|her|our|their|this|that|the|a|\w+ 's)"
    r"(?: (?!(?:of|and|or|with|from|in|at|for|to|on|who|that|like)\b)\w+){1,3}(?: ,)?",
    re.IGNORECASE,
)


class Cast:
    """Speakers go by their given name where no other has it, and otherwise by their label."""

    def __init__(self, dialogue: Dialogue) -> None:
        spellings: dict[str, str] = {}  # `rachel` is `Rachel`
        for label in sorted(dialogue.speakers, key=str.islower):
            if not _NO_NAME.fullmatch(label):
                spellings.setdefault(label.casefold(), label)
        bearers = Counter(map(_given_name, spellings.values()))
        names = {
            key: _given_name(label) if bearers[_given_name(label)] == 1 else label
            for key, label in spellings.items()
        }
        self.speakers = list(names.values())
        self.by_turn = [names.get(turn.speaker.casefold(), "") for turn in dialogue.turns]

        self._known = {name.casefold(): name for name in self.speakers} | names
        shortened = [
            (name[:size].casefold(), name)
            for name in filter(str.isalpha, self.speakers)
            for size in range(3, min(len(name), 8))
        ]
        owners = Counter(short for short, _ in shortened)
        self._nicknames = {short: name for short, name in shortened if owners[short] == 1}

    def speaker_named(self, name: str) -> str | None:
        """A short form counts unless it is a name of its own: `Chris` may not be `Christina`."""
        key = name.casefold()
        return self._known.get(key) or (None if is_given_name(name) else self._nickname(key))

    def called_in(self, text: str) -> set[str]:
        """The speakers whom a turn addresses by name, also cut short as `Rach` is."""
        words = {match[match.lastindex or 0].casefold() for match in _VOCATIVE.finditer(text)}
        return {name for word in words if (name := self._known.get(word) or self._nickname(word))}

    def _nickname(self, word: str) -> str | None:
        return None if is_common_word(word) else self._nicknames.get(word)


def name_in(words: Sequence[str]) -> str:
    """The name that a mention gives: `Bob`, `Bob's` and `my friend Bob`, but not `Bob's wife`."""
    if len(words) > 1 and words[-1] == "'s":
        words = words[:-1]
    if len(words) == 1 and words[0].islower():  # as typed in chat
        typed = words[0].capitalize()
        return typed if gender_of(typed) and _is_name_word(typed) and words[0] not in _NOUNS else ""
    name = list(takewhile(_is_name_word, reversed(words)))[::-1]
    opening = words[: len(words) - len(name)]
    if not name:  # Bob, who ...
        name = list(takewhile(_is_name_word, words))
        return " ".join(name) if words[len(name)] in (",", "who", "from") else ""
    if opening and not _DESCRIPTION.fullmatch(" ".join(opening)):
        return ""
    if len(name) == 1 and not opening and is_common_word(name[0]):  # it may open a sentence
        return name[0] if gender_of(name[0]) or is_given_name(name[0]) else ""
    return " ".join(name) if len(name) <= 3 else ""


def _is_name_word(word: str) -> bool:
    shaped = word[0].isupper() and not word.isupper() and word.rstrip(".").isalpha()
    return shaped and (word in ("Will", "May") or not is_function_word(word))


def _given_name(label: str) -> str:
    first, *rest = label.split() or [label]
    return first if is_given_name(first) and all(map(str.istitle, rest)) else label
