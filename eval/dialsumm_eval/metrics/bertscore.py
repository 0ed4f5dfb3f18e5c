"""BERTScore F1 (Zhang et al., 2020), with no IDF weights and no rescaling."""

from __future__ import annotations

from dataclasses import field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from dialsumm_eval.common.sharing import Share
from dialsumm_eval.corpus import Corpus
from dialsumm_eval.metrics.metric import Measurement, Metric
from dialsumm_eval.protocols import Protocol

if TYPE_CHECKING:
    from torch import Tensor

    from dialsumm_eval.metrics.embedder import Embedder

# The layers that the metric's authors tuned, by the last part of the model's name.
TUNED_LAYERS = {
    "bart-base": 6,
    "bart-large": 10,
    "bart-large-mnli": 11,
    "bert-base-chinese": 8,
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "bert-large-uncased": 18,
    "deberta-base-mnli": 9,
    "deberta-large-mnli": 18,
    "deberta-xlarge-mnli": 40,
    "distilbert-base-multilingual-cased": 5,
    "distilbert-base-uncased": 5,
    "distilroberta-base": 5,
    "roberta-base": 10,
    "roberta-large": 17,
    "roberta-large-mnli": 19,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}


class BertScore(Metric):
    bertscore_model: str | None = field(
        default=None, metadata={"description": "a Hub name or a folder (default: by the protocol)"}
    )
    bertscore_layer: int | None = field(
        default=None,
        metadata={
            "gt": 0,
            "description": "default: the model's tuned layer if known, else its last",
        },
    )

    headings: ClassVar = {"bertscore": "BERTScore"}

    def load(self, protocol: Protocol, device: str | None, share: Share) -> Embedder:
        from dialsumm_eval.metrics.embedder import Embedder

        model = self.bertscore_model or protocol.bertscore_model
        layer = self.bertscore_layer or TUNED_LAYERS.get(Path(model).name)
        return Embedder(model, layer, device, share)

    def measure(self, corpus: Corpus, embedder: Embedder) -> Measurement:
        pairs = corpus.pairs()
        tokens = embedder.tokenize(chain.from_iterable(pairs))

        def compare(prediction: str, reference: str, predicted: Tensor, expected: Tensor) -> float:
            similarity = (predicted @ expected.T).numpy()  # (prediction tokens, reference tokens)
            # As in the authors' code, [CLS] and [SEP] can be matched but are not averaged over.
            rows, columns = (~embedder.is_mark[tokens[text]] for text in (prediction, reference))
            precision = float(similarity.max(axis=1)[rows].mean())
            recall = float(similarity.max(axis=0)[columns].mean())
            if precision > 0 and recall > 0:
                return min(2 * precision * recall / (precision + recall), 1.0)
            return 0.0

        scores = embedder.score_pairs(pairs, tokens, "BERTScore", compare)
        return Measurement(
            {"bertscore": corpus.combine(scores)},
            {
                **embedder.settings,
                "idf": "no",
                "rescale": "no",
                "refs": corpus.describe_references(),
            },
        )
