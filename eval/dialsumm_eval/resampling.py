"""Scores from per-example statistics, and their uncertainty. Nothing here rescores a text.

Every score is a function of the column sums of its statistics: BLEU of n-gram counts, and each
of the others a ratio of two columns (for a mean, the second is all ones).
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np

Statistics = Mapping[str, np.ndarray]  # score name -> (examples, columns)


def total(name: str, rows: np.ndarray) -> float:
    """The score of some examples. Sums are exact, so their order changes nothing."""
    return float(_scores(name, np.array([[math.fsum(column) for column in rows.T.tolist()]]))[0])


def each(name: str, rows: np.ndarray) -> list[float | None]:
    """Each example's own score; None where it has nothing to count."""
    values = _scores(name, rows, sentence=True).tolist()
    if name == "bleu":
        return list(values)
    return [value if size else None for value, size in zip(values, rows[:, 1], strict=True)]


def bootstrap(statistics: Statistics, resamples: int, seed: int) -> dict[str, np.ndarray]:
    """Each score on resamples of the examples. A seed draws the same ones for any system."""
    rng, count = np.random.default_rng(seed), _count(statistics)
    weights = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(resamples)
    )
    return {name: _scores(name, sums) for name, sums in _sums(statistics, weights).items()}


def randomization(
    system: Statistics, baseline: Statistics, trials: int, seed: int
) -> dict[str, float]:
    """Two-sided p-values by paired approximate randomization (Riezler and Maxwell, 2005)."""
    system = {name: _swappable(name, rows) for name, rows in system.items()}
    baseline = {name: _swappable(name, rows) for name, rows in baseline.items()}
    rng, count = np.random.default_rng(seed), _count(system)
    swaps = (rng.integers(2, size=count) for _ in range(trials))
    moved = _sums({name: baseline[name] - rows for name, rows in system.items()}, swaps)
    p_values = {}
    for name, shift in moved.items():
        observed = total(name, system[name]) - total(name, baseline[name])
        ours, theirs = system[name].sum(0) + shift, baseline[name].sum(0) - shift
        chance = _scores(name, ours) - _scores(name, theirs)
        as_large = int(np.sum(np.abs(chance) >= abs(observed) - 1e-9))  # rounding breaks no tie
        p_values[name] = (as_large + 1) / (trials + 1)
    return p_values


def _swappable(name: str, rows: np.ndarray) -> np.ndarray:
    """Restate a ratio as a mean of its examples' influence; a mean stays as it is.

    Swapping denominators too would call any rare event significant for the terser system.
    """
    if name == "bleu":
        return rows
    part, whole = rows.T
    ratio = total(name, rows) / 100
    influence = (part - ratio * whole) / (whole.mean() or 1)
    return np.column_stack([ratio + influence, np.ones(len(rows))])


def _count(statistics: Statistics) -> int:
    return len(next(iter(statistics.values())))


def _sums(statistics: Statistics, weights: Iterator[np.ndarray]) -> dict[str, np.ndarray]:
    """Column sums under each weighting of the examples, one weighting in memory at a time."""
    table = np.hstack(list(statistics.values()))
    sums = np.array([weight.astype(float) @ table for weight in weights])
    ends = np.cumsum([rows.shape[1] for rows in statistics.values()])
    return dict(zip(statistics, np.hsplit(sums, ends[:-1]), strict=True))


def _scores(name: str, sums: np.ndarray, *, sentence: bool = False) -> np.ndarray:
    """The score, 0 to 100, of each row of sums."""
    if name == "bleu":
        from dialsumm_eval.metrics import bleu

        return np.array([bleu.from_counts(row, sentence=sentence) for row in sums.tolist()])
    part, whole = sums.T
    return np.divide(100 * part, whole, out=np.zeros(len(sums)), where=whole > 0)
