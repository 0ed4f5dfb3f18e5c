"""A dialogue as the network reads it: a row of words, each turn after its speaker and a colon."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.coreference.cast import Cast
from dialsumm.rewriting.english.pronouns import plain

LABEL = -1  # the offsets of a word that is not in its turn's text
WORD_PIECES = 8  # the rest of a longer word is not read

# As in the treebanks that such networks learn from, a clitic is a word.
_WORD = re.compile(
    r"\w{1,6}(?=n't\b)|n't\b|'(?:s|m|re|ve|ll|d)\b|s?he(?=s\b)|#\w+#|(?:mrs?|ms|dr)\.|\w{1,64}|\.+|\S",
    re.IGNORECASE,
)


class DialogueWord(NamedTuple):
    text: str
    turn: int
    start: int
    end: int


def dialogue_words(dialogue: Dialogue) -> list[DialogueWord]:
    words = []
    for number, name in enumerate(Cast(dialogue).by_turn):
        turn = dialogue.turns[number]
        label = [*_WORD.findall(name or turn.speaker), ":"] if turn.speaker else []
        words += [DialogueWord(text, number, LABEL, LABEL) for text in label]
        words += [
            DialogueWord(match[0], number, *match.span())
            for match in _WORD.finditer(plain(turn.text))
        ]
    return words


def pieces_of(tokenizer: Any, words: Sequence[str]) -> list[list[int]]:
    """Each word's tokens, of which it has at least one."""
    distinct = list(dict.fromkeys(words))
    spaced = [f" {word}" for word in distinct]
    encoded = tokenizer(spaced, add_special_tokens=False, split_special_tokens=True)["input_ids"]
    pieces = {
        word: ids[:WORD_PIECES] or [tokenizer.unk_token_id]
        for word, ids in zip(distinct, encoded, strict=True)
    }
    return [pieces[word] for word in words]
