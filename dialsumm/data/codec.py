"""Between text and tokens, with a pretrained model's tokenizer."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from tokenizers import Encoding, models
from transformers import AutoTokenizer

from dialsumm.data.text import close_up_chinese
from dialsumm.data.tokens import FIRST_TURN, SPECIAL, Source
from dialsumm.dialogue import AGENT, FINAL, USER, Dialogue
from dialsumm.settings import Language

CHINESE_ROLES = {USER: "用户", AGENT: "客服", FINAL: "对话"}

_CHUNK = 1024  # texts tokenized at once
_SPLIT_PUNCTUATION = re.compile(r" (?=[,.!?;:%)\]])|(?<=[(\[]) |(?<=\d [.:]) (?=\d)")


def role_prompt(role: str, language: Language) -> str:
    """Ordinary text, so that any name can be a role (RAC, section 2.2)."""
    if language == "zh":
        return f"[{CHINESE_ROLES.get(role, role)}摘要]"
    return f"[{role[:1].upper()}{role[1:]} Summary]"


class Codec:
    def __init__(self, pretrained: str, config: Any, prompts: Language | None) -> None:
        """`config` is the network's; `prompts` is the language of its role prompts, if any."""
        self.prompts = prompts
        load = partial(AutoTokenizer.from_pretrained, pretrained, config=config)
        self.tokenizer: Any = load(trust_remote_code=False)
        self._word_pieces = isinstance(self.tokenizer.backend_tokenizer.model, models.WordPiece)
        if self._word_pieces and "A" not in self.tokenizer.get_vocab():
            # Chinese BERT vocabularies have no capitals, yet their tokenizers keep them, as [UNK].
            self.tokenizer = load(trust_remote_code=False, do_lower_case=True)
        *self.opening, self.end = self.tokenizer("")["input_ids"]

    def fits(self, vocabulary: int) -> bool:
        """Without its files a tokenizer still loads, and knows only the special tokens."""
        return len(self.tokenizer.all_special_ids) < self.tokenizer.vocab_size <= vocabulary

    def sources(self, requests: Sequence[tuple[Dialogue, str]]) -> list[Source]:
        """Each dialogue, whole, under the prompt for its role: a line for each turn."""
        layouts = [
            [f"{role_prompt(role, self.prompts)}\n" if self.prompts else ""]
            + [f"{turn}\n" for turn in dialogue.turns]
            for dialogue, role in requests
        ]
        texts = ["".join(lines).removesuffix("\n") for lines in layouts]
        return list(map(self._source, layouts, self._encode(texts)))

    def targets(self, summaries: Sequence[str]) -> list[np.ndarray]:
        return [self._wrap(encoding) for encoding in self._encode(summaries)]

    def decode(self, ids: Sequence[int]) -> str:
        text = self.tokenizer.decode(
            ids, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        if self._word_pieces:
            text = _SPLIT_PUNCTUATION.sub("", close_up_chinese(text))
        return " ".join(text.split())

    def _encode(self, texts: Sequence[str]) -> Iterator[Encoding]:
        for start in range(0, len(texts), _CHUNK):
            yield from self.tokenizer(
                list(texts[start : start + _CHUNK]),
                add_special_tokens=False,
                split_special_tokens=True,  # a "</s>" that someone typed stays text
                verbose=False,
            ).encodings

    def _source(self, lines: list[str], encoding: Encoding) -> Source:
        line_ends = list(accumulate(map(len, lines)))
        line_numbers = np.searchsorted(line_ends, [end for _, end in encoding.offsets])
        segments = np.pad(
            line_numbers + FIRST_TURN - 1, (len(self.opening), 1), constant_values=SPECIAL
        )
        return Source(self._wrap(encoding), segments.astype(np.int32))

    def _wrap(self, encoding: Encoding) -> np.ndarray:
        return np.array([*self.opening, *encoding.ids, self.end], dtype=np.int32)
