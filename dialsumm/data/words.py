"""Whole words, from a vocabulary of the training data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from dialsumm import storage
from dialsumm.config.section import Language
from dialsumm.data.tokenizer import Tokenized, Tokenizer, role_prompt
from dialsumm.data.tokens import PROMPT, SPECIAL, Source
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.text import close_up

UNKNOWN, START, END = range(3)
SPECIALS = ["<unk>", "<s>", "</s>"]  # no text splits into these

_HAN = "\u3400-\u9fff"
_LETTER = rf"[^\W{_HAN}]"
_WORD = re.compile(
    rf"""([{_HAN}]+) | \#Person\d+\# | \d+(?:[:.,]\d+)+ | (?<={_LETTER})['’]s\b
    | @?{_LETTER}+(?:(?:-|['’](?!s\b)){_LETTER}+)* | \S""",
    re.VERBOSE,
)


def split_words(text: str) -> Iterator[str]:
    """Words and punctuation, case kept. Runs of Chinese characters are segmented by jieba."""
    for match in _WORD.finditer(text):
        if match[1]:
            import rjieba

            yield from rjieba.cut(match[1])
        else:
            yield match[0]


class WordTokenizer(Tokenizer):
    """A source's unknown words get ids beyond the vocabulary, so that they can be copied."""

    def __init__(self, words: list[str], prompts: Language | None) -> None:
        self.words, self.prompts = words, prompts
        self._ids = {word: index for index, word in enumerate(words)}

    @classmethod
    def learn(
        cls, required: Iterable[str], texts: Iterable[str], size: int, prompts: Language | None
    ) -> Self:
        """The words of `required`, and then the commonest of `texts`, up to `size` in all."""
        counts = Counter(word for text in texts for word in split_words(text))
        first = [*SPECIALS, *split_words(" ".join(required))]
        words = dict.fromkeys([*first, *(word for word, _ in counts.most_common())])
        return cls(list(words)[:size], prompts)

    @classmethod
    def load(cls, folder: Path, prompts: Language | None) -> Self:
        words = storage.read_record(path := folder / "vocabulary.json").get("words")
        if not isinstance(words, list):
            raise UserError(f"{path} is damaged: it has no list of words.")
        return cls(words, prompts)

    def learn_prompts(self, roles: Sequence[str], dialogues: Sequence[Dialogue]) -> None:
        """Their words take the ids of the rarest, so that the network keeps its size.

        Those that summaries use go last: any other word can still be copied.
        """
        prompts = [role_prompt(role, self.prompts) for role in roles] if self.prompts else []
        needed = dict.fromkeys([*SPECIALS, *split_words(" ".join(prompts))])
        if not (missing := [word for word in needed if word not in self._ids]):
            return
        used = Counter(split_words(" ".join(x for each in dialogues for x in each.references)))
        spare = [word for word in reversed(self.words) if word not in needed]
        for word, rare in zip(missing, sorted(spare, key=used.__getitem__), strict=False):
            self._ids[word] = self._ids.pop(rare)
            self.words[self._ids[word]] = word

    def save(self, folder: Path) -> None:
        storage.write_record(folder / "vocabulary.json", {"words": self.words})

    def tokenize(self, layouts: Sequence[list[str]]) -> Iterator[Tokenized]:
        for layout in layouts:
            lines = [list(split_words(line)) for line in layout]
            words = [word for line in lines for word in line]
            unknown = tuple(dict.fromkeys(word for word in words if word not in self._ids))
            numbers = np.repeat(PROMPT + np.arange(len(lines)), list(map(len, lines)))
            yield (
                self._number(words, unknown),
                np.pad(numbers, (0, 1), constant_values=SPECIAL),
                unknown,
            )

    def targets(self, summaries: Sequence[str], sources: Sequence[Source]) -> list[np.ndarray]:
        targets = []
        for summary, source in zip(summaries, sources, strict=True):
            ids = self._number(split_words(summary), source.unknown)
            ids[(ids >= len(self.words)) & ~np.isin(ids, source.ids)] = UNKNOWN  # cut away
            targets.append(ids)
        return targets

    def decode(self, ids: Sequence[int], source: Source) -> str:
        size = len(self.words)
        words = (self.words[i] if i < size else source.unknown[i - size] for i in ids if i > END)
        return close_up(" ".join(words))

    def _number(self, words: Iterable[str], unknown: tuple[str, ...]) -> np.ndarray:
        extra = {word: index for index, word in enumerate(unknown, len(self.words))}
        ids = (self._ids.get(word, extra.get(word, UNKNOWN)) for word in words)
        return np.array([*ids, END], np.int32)
