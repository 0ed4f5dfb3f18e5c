"""Subword pieces, by a pretrained model's tokenizer."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, batched
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Encoding, models

from dialsumm.config.section import Language
from dialsumm.data.tokenizer import Tokenized, Tokenizer
from dialsumm.data.tokens import PROMPT, SPECIAL, Source
from dialsumm.errors import LoadError
from dialsumm.text import close_up
from dialsumm_eval.common.pretrained import load_tokenizer

_CHUNK = 1024  # texts tokenized at once


class SubwordTokenizer(Tokenizer):
    """The prompt and each turn are a line of one text."""

    indent = ""  # before each line and each summary

    def __init__(self, pretrained: str, config: Any, prompts: Language | None) -> None:
        """`config` is the network's."""
        self.prompts = prompts
        self.pretrained = load_tokenizer(pretrained, config)
        if not self.pretrained.is_fast:
            raise LoadError("its tokenizer is not one of the `tokenizers` library")

        self._word_pieces = isinstance(self.pretrained.backend_tokenizer.model, models.WordPiece)
        if self._word_pieces and "A" not in self.pretrained.get_vocab():
            # Chinese BERT vocabularies have no capitals, yet their tokenizers keep them, as [UNK].
            self.pretrained = load_tokenizer(pretrained, config, do_lower_case=True)

        framed = self.pretrained("a", return_special_tokens_mask=True)
        ids, special = framed["input_ids"], framed["special_tokens_mask"]
        self.opening: list[int] = ids[: special.index(0)]
        self.closing: list[int] = ids[len(ids) - special[::-1].index(0) :]
        if not self.closing:
            raise LoadError("its tokenizer puts no end token after a text")

    def tokenize(self, layouts: Sequence[list[str]]) -> Iterator[Tokenized]:
        lined = [[line and f"{self.indent}{line}\n" for line in layout] for layout in layouts]
        texts = ["".join(lines).removesuffix("\n") for lines in lined]
        for lines, encoding in zip(lined, self._encode(texts), strict=True):
            line_ends = list(accumulate(map(len, lines)))
            numbers = np.searchsorted(line_ends, [max(end, 1) for _, end in encoding.offsets])
            frame = len(self.opening), len(self.closing)
            segments = np.pad(PROMPT + numbers, frame, constant_values=SPECIAL).astype(np.int32)
            yield np.array([*self.opening, *encoding.ids, *self.closing], np.int32), segments, ()

    def targets(self, summaries: Sequence[str], sources: Sequence[Source]) -> list[np.ndarray]:
        return [
            np.array([*self.opening, *encoding.ids, self.closing[0]], np.int32)
            for encoding in self._encode([self.indent + text for text in summaries])
        ]

    def decode(self, ids: Sequence[int], source: Source) -> str:
        text = self.pretrained.decode(
            ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return " ".join((close_up(text) if self._word_pieces else text).split())

    def vocabulary(self, size: int) -> list[str]:
        """The text of each id below `size`; none for a special token."""
        return self.pretrained.backend_tokenizer.decode_batch([[number] for number in range(size)])

    def save(self, folder: Path) -> None:
        self.pretrained.save_pretrained(folder)

    def _encode(self, texts: Sequence[str]) -> Iterator[Encoding]:
        for chunk in batched(texts, _CHUNK):
            yield from self.pretrained(
                list(chunk),
                add_special_tokens=False,
                split_special_tokens=True,  # a "</s>" that someone typed stays text
                verbose=False,
            ).encodings
