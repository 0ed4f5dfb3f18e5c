"""ROUGE-1, 2, L and Lsum (Lin, 2004) as F1, by rouge-score's definitions.

The compiled scorer reads only [a-z0-9] and takes a line as a sentence, so every other token is
spelt as a number, and every sentence is put on its own line.
"""

import regex
from rouge_score_rs import RougeScorer, Score

from dialsumm_eval.corpus import Corpus
from dialsumm_eval.metrics import Measurement
from dialsumm_eval.protocols import UNSPACED, WORD, Protocol

VARIANTS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
_BATCH = 4096  # pairs whose detailed results are held at once

_SENTENCE_END = regex.compile(
    r"""
    [.!?…؟۔] (?<! \b (?: Mrs? | Ms | Dr | Prof | St | vs | e\.g | i\.e ) \. ) ["'”’)]* (?= \s )
    | [。！？।॥።။។]
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_NON_LATIN_WORD = regex.compile(
    rf"{UNSPACED}\p{{M}}*|(?:[\p{{L}}--\p{{Latin}}--\p{{Common}}--{UNSPACED}]\p{{M}}*)+", regex.V1
)


def measure(corpus: Corpus, protocol: Protocol) -> Measurement:
    stem = protocol.tokens != "characters"
    scorer = RougeScorer(list(VARIANTS), use_stemmer=stem)
    pairs = corpus.pairs()
    scores: dict[str, list[float]] = {variant: [] for variant in VARIANTS}
    for start in range(0, len(pairs), _BATCH):
        batch = pairs[start : start + _BATCH]
        results = scorer.score_batch(
            [_spell(reference, protocol) for _, reference in batch],
            [_spell(prediction, protocol) for prediction, _ in batch],
        )
        for variant, values in scores.items():
            weight = protocol.rouge_weight if variant.startswith("rougeL") else 1.0
            values.extend(_f1(result[variant], weight) for result in results)
    return Measurement(
        {variant: corpus.combine(values) for variant, values in scores.items()},
        {
            "protocol": protocol.name,
            "tok": protocol.tokens,
            "stem": "porter" if stem else "no",
            "refs": corpus.describe_references(),
        },
    )


def _f1(score: Score, weight: float) -> float:
    if weight == 1 or score.fmeasure == 0:
        return float(score.fmeasure)
    precision, recall = score.precision ** (1 / weight), score.recall ** (1 / weight)
    return float(2 * precision * recall / (precision + recall))


def _spell(text: str, protocol: Protocol) -> str:
    """Rewrite a text so that the compiled scorer sees the protocol's tokens and sentences."""
    if protocol.tokens == "characters":
        return text.translate(_CHARACTER_CODES)
    if protocol.rouge_max_words:
        text = " ".join(text.split()[: protocol.rouge_max_words])
    text = _SENTENCE_END.sub(r"\g<0>\n", text)
    if text.isascii():
        return text
    if protocol.tokens == "english":
        return _NON_LATIN_WORD.sub(_word_code, text)
    return WORD.sub(_word_code, text)


def _word_code(match: regex.Match[str]) -> str:
    word = match[0].casefold()
    # A code ends in a digit, so the stemmer leaves it alone.
    return f" {word} " if word.isascii() else f" 0x{word.encode().hex()}0 "


class _CharacterCodes(dict[int, str]):
    """A `str.translate` table that turns each character but white space into a number."""

    def __missing__(self, code: int) -> str:
        self[code] = "" if chr(code).isspace() else f"{code} "
        return self[code]


_CHARACTER_CODES = _CharacterCodes({ord("。"): f"{ord('。')}\n", ord("\n"): "\n"})
