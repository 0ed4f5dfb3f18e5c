"""A metric is per-example statistics and a signature. `resampling` aggregates the statistics."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dialsumm_eval.common.sharing import Share
from dialsumm_eval.corpus import Corpus
from dialsumm_eval.faithfulness.verdicts import Verdict
from dialsumm_eval.protocols import Protocol


class Measurement(NamedTuple):
    statistics: Mapping[str, np.ndarray]  # by score: (part, whole) an example, for 100 part / whole
    settings: Mapping[str, object] = {}  # all that moves the scores, for the signature
    verdicts: Sequence[Verdict] = ()  # of `faithfulness`, which the report keeps


@dataclass(frozen=True)
class Label:
    """How to show a score. It is stored with results, which outlive a metric's package."""

    metric: str
    heading: str
    lower_is_better: bool = False

    def merit(self, value: float) -> float:
        return -value if self.lower_is_better else value


class Metric(ABC):
    """A subclass is a dataclass, whose fields are its options."""

    headings: ClassVar[Mapping[str, str]]  # for each of its scores
    lower_is_better: ClassVar[Collection[str]] = ()
    needs: ClassVar[Collection[str]] = ("references",)  # or "dialogues", or both
    version: ClassVar[int] = 1  # raise it with any change that moves a score

    def __init_subclass__(cls) -> None:
        dataclass(kw_only=True, eq=False)(cls)

    def load(self, protocol: Protocol, device: str | None, share: Share) -> Any:
        """What is slow to make, such as a model. A scorer keeps it, and hands it to `measure`."""
        return None

    @abstractmethod
    def measure(self, corpus: Corpus, loaded: Any) -> Measurement: ...


def legend(metrics: Mapping[str, Metric | type[Metric]]) -> dict[str, Label]:
    return {
        score: Label(name, heading, score in metric.lower_is_better)
        for name, metric in metrics.items()
        for score, heading in metric.headings.items()
    }
