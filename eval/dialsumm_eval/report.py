"""What an evaluation gives: scores, how they were made, and the statistics behind them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dialsumm_eval import resampling
from dialsumm_eval.common.errors import InputError
from dialsumm_eval.faithfulness.verdicts import Verdict
from dialsumm_eval.groups import Groups
from dialsumm_eval.metrics.metric import Label

_FORMAT = 1


@dataclass(frozen=True)
class Comparison:
    """One score of a system against a baseline's on the same examples."""

    baseline: float
    difference: float  # system minus baseline
    interval: tuple[float, float]  # of the difference
    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Scores, and how they were made. Intervals, tests and breakdowns all reuse `statistics`."""

    statistics: dict[str, np.ndarray]  # score name -> a row an example
    signatures: dict[str, str]  # by metric name
    test_set: str  # a digest of the references
    groups: Groups
    legend: dict[str, Label] = field(default_factory=dict)  # by score name; older files have none
    verdicts: Sequence[Verdict] = ()  # for each example, if `faithfulness` was measured

    def __repr__(self) -> str:
        scores = ", ".join(f"{name}={value:.2f}" for name, value in self.scores.items())
        return f"Report(count={self.count}, {scores})"

    @property
    def count(self) -> int:
        return len(next(iter(self.statistics.values())))

    @cached_property
    def scores(self) -> dict[str, float]:
        return self._scores_of(slice(None))

    @cached_property
    def per_example(self) -> dict[str, list[float | None]]:
        """Each score for each example, in order. BLEU here is sentence BLEU."""
        return {name: resampling.each(name, rows) for name, rows in self.statistics.items()}

    @cached_property
    def breakdowns(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Such as `["speakers"]["2"] == {"count": ..., "scores": ...}`. Needs the dialogues."""
        return {
            kind: {
                label: {"count": len(members), "scores": self._scores_of(members)}
                for label, members in groups.items()
            }
            for kind, groups in self.groups.items()
        }

    def intervals(
        self, *, confidence: float = 0.95, resamples: int = 1000, seed: int = 0
    ) -> dict[str, tuple[float, float]]:
        """A percentile bootstrap interval for each score."""
        _check_resampling(confidence, resamples, seed)
        samples = resampling.bootstrap(self.statistics, resamples, seed)
        return {name: resampling.interval(values, confidence) for name, values in samples.items()}

    def compare(
        self, baseline: "Report", *, confidence: float = 0.95, resamples: int = 1000, seed: int = 0
    ) -> dict[str, Comparison]:
        """A paired test of each score that both reports have."""
        _check_resampling(confidence, resamples, seed)
        self._check_comparable(baseline)
        ours = {name: rows for name, rows in self.statistics.items() if name in baseline.statistics}
        theirs = {name: baseline.statistics[name] for name in ours}
        samples = resampling.bootstrap(ours, resamples, seed)
        baseline_samples = resampling.bootstrap(theirs, resamples, seed)
        return {
            name: Comparison(
                baseline.scores[name],
                self.scores[name] - baseline.scores[name],
                resampling.interval(samples[name] - baseline_samples[name], confidence),
                p_value,
            )
            for name, p_value in resampling.randomization(ours, theirs, resamples, seed).items()
        }

    def to_dict(self) -> dict[str, Any]:
        """The results as plain JSON values, without the per-example statistics."""
        return {
            "count": self.count,
            "scores": dict(self.scores),
            **self._method(),
            "intervals": {name: list(ends) for name, ends in self.intervals().items()},
            "breakdowns": self.breakdowns,
        }

    def save(self, path: str | Path) -> None:
        """Write the whole report as JSON, so that it can be compared later without rescoring."""
        content = {
            "format": _FORMAT,
            **self._method(),
            "groups": self.groups,
            "statistics": {name: rows.tolist() for name, rows in self.statistics.items()},
        }
        if self.verdicts:
            content["verdicts"] = [each.to_json() for each in self.verdicts]
        Path(path).write_text(json.dumps(content, separators=(",", ":")), encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> "Report":
        """Read what `save` wrote."""
        try:
            saved = json.loads(Path(path).read_bytes())
            if saved["format"] != _FORMAT:
                raise ValueError(f"format {saved['format']}, not {_FORMAT}")
            statistics = {name: np.array(rows, float) for name, rows in saved["statistics"].items()}
            legend = {name: Label(**label) for name, label in saved.get("legend", {}).items()}
            verdicts = list(map(Verdict.from_json, saved.get("verdicts", ())))
            if verdicts and len(verdicts) != len(statistics["faithfulness"]):
                raise ValueError("some verdicts are missing")
            known = saved["signatures"], saved["test_set"], saved["groups"]
            return cls(statistics, *known, legend, verdicts)
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"Cannot read {path} as a saved report ({error}). Score the predictions again."
            ) from error

    def _method(self) -> dict[str, Any]:
        legend = {name: asdict(label) for name, label in self.legend.items()}
        return {"signatures": dict(self.signatures), "legend": legend, "test_set": self.test_set}

    def _scores_of(self, members: Sequence[int] | slice) -> dict[str, float]:
        return {
            name: resampling.total(name, rows[members]) for name, rows in self.statistics.items()
        }

    def _check_comparable(self, other: "Report") -> None:
        if self.test_set != other.test_set:
            raise InputError(
                "The two reports have different references. "
                "Score both systems on the same examples, in the same order."
            )
        shared = [metric for metric in self.signatures if metric in other.signatures]
        if not shared:
            raise InputError("The two reports share no metric. Score both with the same metrics.")
        for metric in shared:
            if self.signatures[metric] != other.signatures[metric]:
                raise InputError(
                    f"The two reports measure {metric} differently ({self.signatures[metric]} "
                    f"and {other.signatures[metric]}). Score both with the same options."
                )


def pooled_scores(reports: Sequence[Report]) -> dict[str, float]:
    """The scores of several reports' examples taken together, such as those of all roles."""
    return {
        name: resampling.total(name, np.vstack([report.statistics[name] for report in reports]))
        for name in reports[0].statistics
    }


def _check_resampling(confidence: float, resamples: int, seed: int) -> None:
    if not 0 < confidence < 1:
        raise InputError(f"The confidence is {confidence}; give a fraction such as 0.95.")
    if resamples < 1:
        raise InputError(f"The number of resamples is {resamples}; give 1 or more.")
    if seed < 0:
        raise InputError(f"The seed is {seed}; give 0 or more.")
