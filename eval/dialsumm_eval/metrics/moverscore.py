"""MoverScore (Zhao et al., 2019), version 2: the cost of moving one text's tokens to another's."""

from __future__ import annotations

import string
from collections.abc import Sequence
from dataclasses import field
from itertools import chain
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from dialsumm_eval.common.sharing import Share
from dialsumm_eval.corpus import Corpus
from dialsumm_eval.metrics.metric import Measurement, Metric
from dialsumm_eval.protocols import Protocol

if TYPE_CHECKING:
    from torch import Tensor

    from dialsumm_eval.metrics.embedder import Embedder, Tokens

_PUNCTUATION = frozenset(string.punctuation)


class MoverScore(Metric):
    moverscore_model: str | None = field(
        default=None, metadata={"description": "a Hub name or a folder (default: by the protocol)"}
    )
    moverscore_formula: Literal["inverse", "linear"] = field(
        default="inverse",
        metadata={"description": "inverse, 1/(1+distance) (default); linear, 1-distance"},
    )

    headings: ClassVar = {"moverscore": "MoverScore"}

    def load(self, protocol: Protocol, device: str | None, share: Share) -> Embedder:
        from dialsumm_eval.metrics.embedder import Embedder

        return Embedder(self.moverscore_model or protocol.moverscore_model, None, device, share)

    def measure(self, corpus: Corpus, embedder: Embedder) -> Measurement:
        import ot
        import torch

        # The authors lower-case the text even for a cased encoder.
        pairs = [
            (prediction.lower(), reference.lower()) for prediction, reference in corpus.pairs()
        ]
        tokens = embedder.tokenize(chain.from_iterable(pairs))
        is_word = _words(embedder)
        prediction_idf = _idf([text.lower() for text in corpus.predictions], tokens, len(is_word))
        reference_idf = _idf([reference for _, reference in pairs], tokens, len(is_word))

        def mass(text: str, idf: np.ndarray) -> np.ndarray:
            # A lone text has no IDF, and "?!" has no words: then tokens weigh the same.
            ids = tokens[text]
            choices = (idf[ids] * is_word[ids], is_word[ids], ~embedder.is_mark[ids])
            return next(weights / weights.sum() for weights in choices if weights.any())

        def compare(prediction: str, reference: str, predicted: Tensor, expected: Tensor) -> float:
            cost = torch.cdist(predicted, expected, compute_mode="use_mm_for_euclid_dist").numpy()
            plan = ot.emd(
                mass(prediction, prediction_idf),
                mass(reference, reference_idf),
                cost,
                numItermax=10_000_000,
            )
            distance = float((plan * cost).sum())
            return 1 / (1 + distance) if self.moverscore_formula == "inverse" else 1 - distance

        scores = embedder.score_pairs(pairs, tokens, "MoverScore", compare)
        return Measurement(
            {"moverscore": corpus.combine(scores)},
            {
                **embedder.settings,
                "case": "lower",
                "idf": "corpus",
                "formula": self.moverscore_formula,
                "refs": corpus.describe_references(),
            },
        )


def _words(embedder: Embedder) -> np.ndarray:
    """Which tokens of the vocabulary carry weight: not marks, `##` pieces or ASCII punctuation."""
    is_word = ~embedder.is_mark
    for piece, index in embedder.tokenizer.get_vocab().items():
        # Other vocabularies than BERT's spell the space before a token as Ġ or ▁.
        if piece.startswith("##") or piece.lstrip("Ġ▁") in _PUNCTUATION:
            is_word[index] = False
    return is_word


def _idf(texts: Sequence[str], tokens: Tokens, vocabulary: int) -> np.ndarray:
    frequency = np.zeros(vocabulary)
    for text in texts:
        frequency[tokens[text]] += 1  # a repeated index adds once
    return np.log((len(texts) + 1) / (frequency + 1))
