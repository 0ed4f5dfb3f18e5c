"""Scores from per-example statistics, and their uncertainty. Nothing here rescores a text.

Every score is a function of the column sums of its statistics: BLEU of n-gram counts, and each
of the others a ratio of two columns (for a mean, the second is all ones).
"""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from dialsumm_eval.metrics import bleu

Statistics = Mapping[str, np.ndarray]  # score name -> (examples, columns)

BLOCK = 2**20  # weights that are multiplied at once
KEPT = 2**24  # up to this many are drawn only once, as a leaderboard has many systems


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
    found = _sums(statistics, resamples, seed, swaps=False)
    return {name: _resampled(name, sums) for name, sums in found.items()}


def interval(samples: np.ndarray, confidence: float) -> tuple[float, float]:
    low, high = np.quantile(samples, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


def randomization(
    system: Statistics, baseline: Statistics, trials: int, seed: int
) -> dict[str, float]:
    """Two-sided p-values by paired approximate randomization (Riezler and Maxwell, 2005)."""
    system = {name: _swappable(name, rows) for name, rows in system.items()}
    baseline = {name: _swappable(name, rows) for name, rows in baseline.items()}
    changes = {name: baseline[name] - rows for name, rows in system.items()}
    moved = _sums(changes, trials, seed, swaps=True)
    p_values = {}
    for name, shift in moved.items():
        observed = total(name, system[name]) - total(name, baseline[name])
        ours, theirs = system[name].sum(0) + shift, baseline[name].sum(0) - shift
        chance = _resampled(name, ours) - _resampled(name, theirs)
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


def _draw(count: int, draws: int, seed: int, swaps: bool) -> Iterator[np.ndarray]:
    """In blocks, a row for each draw: whether an example is swapped, or how often it is taken."""
    rng, size = np.random.default_rng(seed), max(1, BLOCK // count)
    for start in range(0, draws, size):
        rows = rng.integers(2 if swaps else count, size=(min(size, draws - start), count))
        yield np.array(rows if swaps else [np.bincount(x, minlength=count) for x in rows], np.uint8)


@lru_cache(maxsize=4)
def _kept(count: int, draws: int, seed: int, swaps: bool) -> list[np.ndarray]:
    return list(_draw(count, draws, seed, swaps))


def _sums(statistics: Statistics, draws: int, seed: int, swaps: bool) -> dict[str, np.ndarray]:
    """Column sums under each draw's weighting of the examples."""
    table = np.hstack(list(statistics.values()))
    blocks = (_kept if len(table) * draws <= KEPT else _draw)(len(table), draws, seed, swaps)
    sums = np.vstack([block.astype(float) @ table for block in blocks])
    ends = np.cumsum([rows.shape[1] for rows in statistics.values()])
    return dict(zip(statistics, np.hsplit(sums, ends[:-1]), strict=True))


def _resampled(name: str, sums: np.ndarray) -> np.ndarray:
    """As `_scores`. sacreBLEU takes a row a call, so it gets only those that need smoothing."""
    if name != "bleu" or not (sums := sums.round()).all():
        return _scores(name, sums)
    brevity = np.minimum(0, 1 - sums[:, 1] / sums[:, 0])
    return 100 * np.exp(brevity + np.log(sums[:, 2:6] / sums[:, 6:]).mean(1))


def _scores(name: str, sums: np.ndarray, *, sentence: bool = False) -> np.ndarray:
    """The score, 0 to 100, of each row of sums."""
    if name == "bleu":
        return np.array([bleu.from_counts(row, sentence=sentence) for row in sums.tolist()])
    part, whole = sums.T
    return np.divide(100 * part, whole, out=np.zeros(len(sums)), where=whole > 0)
