"""The scoring conventions by name, and the choice of one from the references' script."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import regex

from dialsumm_eval.common.words import WORD

_HAN = regex.compile(r"\p{Han}+")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_OTHER_WORD = regex.compile(r"[\p{L}--\p{Han}]+", regex.V1)


@dataclass(frozen=True)
class Protocol:
    """How text becomes tokens, and which encoders suit it."""

    name: str
    tokens: Literal["english", "characters", "unicode"]
    bertscore_model: str
    moverscore_model: str
    rouge_max_words: int | None = None
    rouge_weight: float = 1.0  # ROUGE-L's precision and recall are raised to 1 / weight


_ENGLISH = Protocol(
    "english", "english", "FacebookAI/roberta-large", "distilbert/distilbert-base-uncased"
)
_CHINESE_BERT = "google-bert/bert-base-chinese"
_MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        _ENGLISH,
        Protocol("chinese", "characters", _CHINESE_BERT, _CHINESE_BERT),
        Protocol("multilingual", "unicode", _MULTILINGUAL_BERT, _MULTILINGUAL_BERT),
        replace(_ENGLISH, name="py-rouge", rouge_max_words=100, rouge_weight=1.2),
    )
}


def detect(references: Sequence[str]) -> Protocol:
    """Choose by script. Predictions have no say, so all systems on a test set get the same."""
    # About a thousand are enough to tell; sorted, they are the same ones in any order.
    references = sorted(references)[:: max(1, len(references) // 1000)]
    others = [text for text in references if not text.isascii()]
    chinese = sum(map(_is_chinese, others))
    # An ASCII reference without letters, such as a bare number, suits any protocol.
    latin = sum(text.isascii() and text.lower() != text.upper() for text in references)
    if chinese and chinese >= 0.9 * (len(others) + latin):
        return PROTOCOLS["chinese"]

    words = [word for text in others for word in WORD.findall(text)]
    total = len(words) + sum(len(text.split()) for text in references if text.isascii())
    # English has the odd "café"; German or Italian has several such words in a hundred.
    foreign = sum(not word.isascii() for word in words)
    return PROTOCOLS["english" if foreign <= 0.02 * total else "multilingual"]


def _is_chinese(text: str) -> bool:
    characters = sum(map(len, _HAN.findall(text)))
    return characters >= max(1, len(_OTHER_WORD.findall(text))) and not _KANA.search(text)
