"""A system's mean over seeds, and its gain over another."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

import numpy as np

from dialsumm_eval import resampling
from dialsumm_eval.leaderboard import wording
from dialsumm_eval.leaderboard.entries import Entry, Settings, differing

LEVEL = 0.05
DRAWS = 1000, 0  # how many, and their seed: the defaults of `Report`, so that the figures agree


@dataclass(frozen=True)
class Gain:
    difference: float
    better: bool
    p_value: float | None  # could other test examples undo it?
    seed_p_value: float | None  # could other seeds?
    clear: bool  # neither test puts it down to chance

    @property
    def tests(self) -> str:
        tests = {"": self.p_value, "seeds ": self.seed_p_value}
        return ", ".join(name + wording.p_value(p) for name, p in tests.items() if p is not None)


@dataclass(eq=False)
class Row:
    """Entries that differ only in their seed."""

    entries: list[Entry]
    variant: str = ""  # what tells it from the rows of the same name
    baseline: "Row | None" = None

    @property
    def first(self) -> Entry:
        return self.entries[0]

    @property
    def label(self) -> str:
        return f"{self.first.system} ({self.variant})" if self.variant else self.first.system

    @property
    def notes(self) -> list[str]:
        counts = {"seeds": len(self.entries), "checkpoints": self.first.checkpoints}
        means = [f"mean of {count} {what}" for what, count in counts.items() if count > 1]
        return means + [f"trained on {self.overlap} of these examples"] * bool(self.overlap)

    @property
    def overlap(self) -> int | None:
        """Seeds share their training set, so any that counted speaks for all."""
        return next((each.overlap for each in self.entries if each.overlap is not None), None)

    @cached_property
    def scores(self) -> dict[str, float]:
        return {name: fmean(self._by_seed(name)) for name in self.first.scores}

    @cached_property
    def deviations(self) -> dict[str, float]:
        """Over seeds, if there are several."""
        return {name: stdev(self._by_seed(name)) for name in self.scores if self.entries[1:]}

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """Every seed is scored on the same resamples of the test set."""
        if len(self.entries) == 1:
            return {name: (low, high) for name, (low, high) in self.first.intervals.items()}
        samples = [resampling.bootstrap(each, *DRAWS) for each in self._statistics]
        means = {name: np.mean([s[name] for s in samples], 0) for name in self.scores if samples}
        return {name: tuple(np.quantile(mean, [0.025, 0.975])) for name, mean in means.items()}

    @property
    def cost(self) -> tuple[float, float] | None:
        """The steps and the seconds of one seed's training."""
        spent = [entry.training for entry in self.entries if entry.training]
        if not spent:
            return None
        return fmean(each.steps for each in spent), fmean(each.seconds for each in spent)

    @property
    def hardware(self) -> str:
        used = (entry.training.hardware for entry in self.entries if entry.training)
        return " and ".join(dict.fromkeys(filter(None, used)))

    @cached_property
    def gains(self) -> dict[str, Gain]:
        return self.gains_over(self.baseline) if self.baseline else {}

    @property
    def confounds(self) -> list[str]:
        """What differs from the baseline's settings besides the method."""
        if not (self.baseline and self.first.family == self.baseline.first.family):
            return []
        return self.differences(self.baseline)

    def differences(self, other: "Row") -> list[str]:
        keys = differing([self._used, other._used])
        methods = {*self.first.additions, *other.first.additions}
        return [key for key in keys if key.partition(".")[0] not in methods]

    def gains_over(self, other: "Row") -> dict[str, Gain]:
        names = [name for name in self.scores if name in other.scores]
        ours, theirs = self._pooled(names), other._pooled(names)
        paired = resampling.randomization(ours, theirs, *DRAWS) if ours and theirs else {}
        gains = {}
        for name in names:
            difference, p = self.scores[name] - other.scores[name], paired.get(name)
            seed_p = self._over_seeds(other, name)
            clear = p is not None and max(p, seed_p or 0) < LEVEL
            if clear and max(self.first.checkpoints, other.first.checkpoints) > 1:
                # The test was of the best checkpoints, which may stand the other way round.
                tested = resampling.total(name, ours[name]) - resampling.total(name, theirs[name])
                clear = tested * difference > 0
            gains[name] = Gain(
                difference, self.first.label(name).merit(difference) > 0, p, seed_p, clear
            )
        return gains

    @cached_property
    def _used(self) -> Settings:
        """With the searches that its seeds used, in place of how they were to be chosen."""
        used = {k: x for k, x in self.first.settings.items() if not k.startswith("tune.")}
        return used | {k: {each.search.get(k) for each in self.entries} for k in self.first.search}

    def _by_seed(self, name: str) -> list[float]:
        return [entry.scores[name] for entry in self.entries]

    @property
    def _statistics(self) -> list[resampling.Statistics]:
        """Of every seed, or of none."""
        found = [entry.report.statistics for entry in self.entries if entry.report]
        return list(found) if len(found) == len(self.entries) else []

    def _pooled(self, names: list[str]) -> dict[str, np.ndarray]:
        """Each example's statistics, as the mean over seeds: seeds add no examples."""
        seeds = self._statistics
        return {name: np.mean([each[name] for each in seeds], 0) for name in names if seeds}

    def _over_seeds(self, other: "Row", name: str) -> float | None:
        """Welch's t-test. A system with one seed is taken to vary as much as the other does."""
        sides = [(r.scores[name], r.deviations.get(name, 0), len(r.entries)) for r in (self, other)]
        if not any(deviation for _, deviation, _ in sides):
            return None
        from scipy.stats import ttest_ind_from_stats

        one_seed = not (self.deviations and other.deviations)
        return float(ttest_ind_from_stats(*sides[0], *sides[1], equal_var=one_seed).pvalue)
