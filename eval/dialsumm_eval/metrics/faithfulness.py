"""The chance that a summary states nothing false, as a checker model judges it."""

from __future__ import annotations

from dataclasses import field
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from dialsumm_eval.common.sharing import Share
from dialsumm_eval.corpus import Corpus
from dialsumm_eval.metrics.metric import Measurement, Metric
from dialsumm_eval.protocols import Protocol

if TYPE_CHECKING:
    from dialsumm_eval.faithfulness.checker import Checker

CHECKER = "google/flan-t5-large"


class Faithfulness(Metric):
    checker: str | None = field(
        default=None, metadata={"description": f"a Hub name or a folder (default: {CHECKER})"}
    )

    headings: ClassVar = {"faithfulness": "Faithfulness"}
    needs = ("dialogues",)

    def load(self, protocol: Protocol, device: str | None, share: Share) -> Checker:
        from dialsumm_eval.faithfulness.checker import Checker

        return Checker(self.checker or CHECKER, device, share)

    def measure(self, corpus: Corpus, checker: Checker) -> Measurement:
        verdicts = checker.check(corpus.predictions, corpus.dialogues)
        rows = np.array([(each.faithfulness, 1) for each in verdicts])
        return Measurement({"faithfulness": rows}, checker.settings)
