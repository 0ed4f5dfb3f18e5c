"""How far a signal agrees with people's labels. A true label says that a summary has no error."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from dialsumm_eval.resampling import interval


def auc(signal: ArrayLike, labels: ArrayLike) -> float:
    """The chance that a true summary outscores a false one. A tie counts half."""
    true = np.asarray(labels, bool)
    ranks = rankdata(signal)
    return float((ranks[true].mean() - (true.sum() + 1) / 2) / (~true).sum())


def auc_interval(
    signal: ArrayLike, labels: ArrayLike, dialogues: ArrayLike, resamples: int = 1000
) -> tuple[float, float]:
    """At 95%. Dialogues are resampled whole, since the summaries of one err together."""
    values, true = np.asarray(signal), np.asarray(labels, bool)
    owners = np.unique(dialogues, return_inverse=True)[1]
    generator, count, found = np.random.default_rng(0), owners.max() + 1, []
    for _ in range(resamples):
        times = np.bincount(generator.integers(count, size=count), minlength=count)
        drawn = np.arange(len(true)).repeat(times[owners])
        if 0 < true[drawn].sum() < len(drawn):
            found.append(auc(values[drawn], true[drawn]))
    return interval(np.array(found), 0.95)


def balanced_accuracy(signal: ArrayLike, labels: ArrayLike, threshold: float) -> float:
    """From 0 to 100, where a summary above the threshold is taken for true."""
    true, passed = np.asarray(labels, bool), np.asarray(signal) > threshold
    return 50 * float(passed[true].mean() + (~passed[~true]).mean())


def best_threshold(signal: ArrayLike, labels: ArrayLike) -> float:
    values = np.unique(signal)
    between = (values[1:] + values[:-1]) / 2
    return float(
        max(between, key=lambda each: balanced_accuracy(signal, labels, each), default=values[0])
    )
