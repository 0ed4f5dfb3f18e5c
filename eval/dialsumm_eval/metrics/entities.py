"""The numbers, amounts, dates and names in a summary that its dialogue lacks. No model is used."""

from typing import ClassVar

import numpy as np

from dialsumm_eval.corpus import Corpus
from dialsumm_eval.faithfulness.verdicts import sentences
from dialsumm_eval.metrics.metric import Measurement, Metric


class Entities(Metric):
    headings: ClassVar = {"entity_invented": "Entities invented"}
    lower_is_better = ("entity_invented",)
    needs = ("dialogues",)

    def measure(self, corpus: Corpus, loaded: None) -> Measurement:
        from dialsumm_eval.faithfulness.entities import Inventory

        rows = []
        for summary, turns in zip(corpus.predictions, corpus.dialogues, strict=True):
            found: dict[str, bool] = {}
            for each in map(Inventory(turns).entities, sentences(summary)):
                found |= each
            rows.append((len(found) - sum(found.values()), len(found)))
        return Measurement({"entity_invented": np.array(rows)}, {"rules": "english"})
