"""Corpus BLEU (Papineni et al., 2002), counted and computed by sacreBLEU."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import regex

from dialsumm_eval.common.words import UNSPACED
from dialsumm_eval.corpus import Corpus
from dialsumm_eval.metrics.metric import Measurement, Metric

_TOKENIZERS = {"english": "13a", "characters": "char", "unicode": "intl"}
_UNSPACED_LETTER = regex.compile(rf"{UNSPACED}\p{{M}}*", regex.V1)


class Bleu(Metric):
    """Its statistics are n-gram counts, and no ratio: `resampling` knows them by their name."""

    headings: ClassVar = {"bleu": "BLEU"}

    def measure(self, corpus: Corpus, loaded: None) -> Measurement:
        from sacrebleu.metrics.bleu import BLEU

        tokenizer = _TOKENIZERS[corpus.protocol.tokens]
        # Only the counts are used here; without `effective_order` each sentence logs a warning.
        bleu = BLEU(tokenize=tokenizer, effective_order=True)
        split = corpus.protocol.tokens == "unicode"
        rows = []
        for prediction, references in zip(corpus.predictions, corpus.references, strict=True):
            texts = [prediction, *references]
            if split:
                texts = [_UNSPACED_LETTER.sub(r" \g<0> ", text) for text in texts]
            counted = bleu.sentence_score(texts[0], texts[1:])
            rows.append([counted.sys_len, counted.ref_len, *counted.counts, *counted.totals])
        return Measurement(
            {"bleu": np.array(rows, dtype=float)},
            {
                "tok": f"{tokenizer}+unspaced" if split else tokenizer,
                "case": "mixed",
                "smooth": "exp",
                "refs": corpus.describe_references("joint"),
            },
        )


def from_counts(counts: Sequence[float], *, sentence: bool = False) -> float:
    """BLEU from one row of statistics or a sum of rows. A sentence may lack the longer n-grams."""
    from sacrebleu.metrics.bleu import BLEU

    length, reference_length, *ngrams = map(round, counts)
    result = BLEU.compute_bleu(
        ngrams[:4], ngrams[4:], length, reference_length, "exp", effective_order=sentence
    )
    return min(result.score, 100.0)  # exp(log(100)) is a little more than 100
