"""The chance that a summary states nothing false, as a checker model judges it."""

from __future__ import annotations

from dataclasses import field, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from dialsumm_eval.common.errors import InputError
from dialsumm_eval.common.sharing import Share
from dialsumm_eval.corpus import Corpus, Turns
from dialsumm_eval.faithfulness.verdicts import Verdict
from dialsumm_eval.metrics.metric import Measurement, Metric
from dialsumm_eval.protocols import Protocol

if TYPE_CHECKING:
    from dialsumm_eval.faithfulness.checker import Checker

CHECKER = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
AGREEMENT = (
    "Given a summary that people found true and one that they found false, it ranks the true one "
    "higher 69 to 85 times in 100, on three sets of labelled chats. Chance is 50."
)


class Faithfulness(Metric):
    checker: str | None = field(
        default=None, metadata={"description": f"a Hub name or a folder (default: {CHECKER})"}
    )

    headings: ClassVar = {"faithfulness": "Faithfulness"}
    needs = ("dialogues",)

    def load(self, protocol: Protocol, device: str | None, share: Share) -> Checker:
        from dialsumm_eval.faithfulness.checker import Checker

        if not self.checker and protocol.tokens != "english":
            raise InputError(
                "The default checker reads only English, which this text does not seem to be. Name "
                f"one for its language with --checker or eval.checker; for English, {CHECKER}."
            )
        return Checker(self.checker or CHECKER, device, share)

    def measure(self, corpus: Corpus, checker: Checker) -> Measurement:
        checked = checker.check(corpus.predictions, corpus.dialogues)
        verdicts = list(map(_with_exact_checks, checked, corpus.dialogues))
        rows = np.array([(each.faithfulness, 1) for each in verdicts])
        return Measurement({"faithfulness": rows}, checker.settings, verdicts)


def caveat(signature: str) -> str:
    """How far to trust the scores that have this signature."""
    if f"checker:{PurePath(CHECKER).name}@" not in signature:
        return (
            f"It was judged by another checker than the default, {CHECKER}, so its agreement "
            "with people is not known here."
        )
    return f"It was judged by the default checker, {CHECKER}. {AGREEMENT}"


def _with_exact_checks(verdict: Verdict, turns: Turns) -> Verdict:
    from dialsumm_eval.faithfulness.entities import Inventory

    lacks = Inventory(turns).lacks
    return Verdict(tuple(replace(each, invented=lacks(each.text)) for each in verdict.claims))
