"""ROUGE-1, 2, L and Lsum (Lin, 2004) as F1, by rouge-score's definitions.

The compiled scorer reads only [a-z0-9] and takes a line as a sentence, so every other token is
spelt as a number, and every sentence is put on its own line.
"""

from itertools import batched
from typing import ClassVar

import numpy as np
import regex
from rouge_score_rs import RougeScorer, Score

from dialsumm_eval.common.errors import InputError
from dialsumm_eval.common.words import SENTENCE_END, UNSPACED, WORD
from dialsumm_eval.corpus import Corpus
from dialsumm_eval.metrics.metric import Measurement, Metric
from dialsumm_eval.protocols import Protocol

VARIANTS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
MAX_TOKENS = 10_000  # of each of two equally long texts: Lsum fills a table of their product
_BATCH = 256  # pairs; with more, their result objects live long enough to set off full collections

_FULL_STOP = f"{ord('。'):08x}"
_NON_LATIN_WORD = regex.compile(
    rf"{UNSPACED}\p{{M}}*|(?:[\p{{L}}--\p{{Latin}}--\p{{Common}}--{UNSPACED}]\p{{M}}*)+", regex.V1
)


class Rouge(Metric):
    headings: ClassVar = {variant: f"ROUGE-{variant.removeprefix('rouge')}" for variant in VARIANTS}

    def measure(self, corpus: Corpus, loaded: None) -> Measurement:
        protocol = corpus.protocol
        stem = protocol.tokens != "characters"
        _check_lengths(corpus, protocol)
        batches = []
        for batch in batched(corpus.pairs(), _BATCH):
            predictions = [_spell(prediction, protocol) for prediction, _ in batch]
            references = [_spell(reference, protocol) for _, reference in batch]
            batches.append(_score(predictions, references, stem, protocol.rouge_weight))
        scores = dict(zip(VARIANTS, np.hstack(batches).tolist(), strict=True))
        return Measurement(
            {variant: corpus.combine(values) for variant, values in scores.items()},
            {
                "protocol": protocol.name,
                "tok": protocol.tokens,
                "stem": "porter" if stem else "no",
                "refs": corpus.describe_references(),
            },
        )


def _check_lengths(corpus: Corpus, protocol: Protocol) -> None:
    def tokens(text: str) -> int:
        return len(regex.findall("[a-z0-9]+", _spell(text, protocol).lower()))

    examples = zip(corpus.predictions, corpus.references, strict=True)
    for number, (prediction, references) in enumerate(examples, 1):
        if len(prediction) * max(map(len, references)) > MAX_TOKENS**2:
            predicted, longest = tokens(prediction), max(map(tokens, references))
            if predicted * longest > MAX_TOKENS**2:
                raise InputError(
                    f"Example {number} has a prediction of {predicted:,} tokens and a reference of "
                    f"{longest:,}. ROUGE's limit is {MAX_TOKENS:,} each, or the same product. "
                    "Check that each example is one summary, or score it in parts."
                )


def _score(predictions: list[str], references: list[str], stem: bool, weight: float) -> np.ndarray:
    """F1 as (variants, pairs)."""
    results = RougeScorer(list(VARIANTS[:3]), stem).score_batch(references, predictions)
    # Lsum costs as much as the other three, and between two single sentences it equals L.
    lsum = [result["rougeL"] for result in results]
    split = [i for i in range(len(results)) if "\n" in predictions[i] or "\n" in references[i]]
    rescored = RougeScorer(["rougeLsum"], stem).score_batch(
        [references[i] for i in split], [predictions[i] for i in split]
    )
    for index, result in zip(split, rescored, strict=True):
        lsum[index] = result["rougeLsum"]
    return np.array(
        [
            [result["rouge1"].fmeasure for result in results],
            [result["rouge2"].fmeasure for result in results],
            [_f1(result["rougeL"], weight) for result in results],
            [_f1(score, weight) for score in lsum],
        ]
    )


def _f1(score: Score, weight: float) -> float:
    if weight == 1 or score.fmeasure == 0:
        return float(score.fmeasure)
    precision, recall = score.precision ** (1 / weight), score.recall ** (1 / weight)
    return float(2 * precision * recall / (precision + recall))


def _spell(text: str, protocol: Protocol) -> str:
    """Rewrite a text so that the compiled scorer sees the protocol's tokens and sentences."""
    if protocol.tokens == "characters":
        codes = "".join(text.split()).encode("utf-32-be").hex(" ", 4)
        return codes.replace(_FULL_STOP + " ", _FULL_STOP + "\n")
    if protocol.rouge_max_words:
        text = " ".join(text.split()[: protocol.rouge_max_words])
    text = SENTENCE_END.sub(r"\g<0>\n", text)
    if text.isascii():
        return text
    if protocol.tokens == "english":
        return _NON_LATIN_WORD.sub(_word_code, text)
    return WORD.sub(_word_code, text)


def _word_code(match: regex.Match[str]) -> str:
    word = match[0].casefold()
    # A code ends in a digit, so the stemmer leaves it alone.
    return f" {word} " if word.isascii() else f" 0x{word.encode().hex()}0 "
