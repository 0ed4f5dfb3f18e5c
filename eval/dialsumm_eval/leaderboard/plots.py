"""What is plotted, and where on its axes. The page draws it, in the reader's fonts and colours."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from dialsumm_eval.leaderboard import wording
from dialsumm_eval.leaderboard.boards import Board
from dialsumm_eval.leaderboard.entries import Checkpoint, Sweep
from dialsumm_eval.leaderboard.rows import Row

MOST_LINES = 4  # in a sweep's plot, for the values of the other parameters

Coordinates = tuple[float, float]
Curve = Sequence[Checkpoint]


class Series(NamedTuple):
    label: str
    colour: int
    points: Sequence[Coordinates]

    @property
    def means(self) -> list[Coordinates]:
        """One for each x, from left to right."""
        by_x = defaultdict(list)
        for x, y in self.points:
            by_x[x].append(y)
        return [(x, fmean(ys)) for x, ys in sorted(by_x.items())]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Mapping[float, str]
    logarithmic: bool = False

    @classmethod
    def around(cls, values: Iterable[float], logarithmic: bool = False) -> "Axis":
        """With ticks at round numbers."""
        values = list(values)
        low, high = min(values), max(values)
        if logarithmic:
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            ticks = [10.0**power for power in powers]
            return cls(ticks[0], ticks[-1], {tick: f"{tick:g}" for tick in ticks}, True)
        if math.isclose(low, high, rel_tol=1e-4):
            low, high = low - 1, high + 1
        rough = (high - low) / 5
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough)
        step = max(step, 1) if all(isinstance(value, int) for value in values) else step
        ticks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
        return cls(ticks[0], ticks[-1], {tick: f"{tick:g}" for tick in ticks})

    @classmethod
    def of_kinds(cls, labels: Sequence[str]) -> "Axis":
        return cls(-0.5, len(labels) - 0.5, dict(enumerate(labels)))

    def share(self, value: float) -> float:
        """How far along a value lies, from 0 to 1."""
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Plot:
    title: str
    note: str
    x_label: str
    x: Axis
    series: Sequence[Series]
    joined: bool = True  # whether lines run through the means

    @cached_property
    def y(self) -> Axis:
        return Axis.around(y for each in self.series for _, y in each.points)


class Ranking(NamedTuple):
    axis: Axis
    bars: Sequence[tuple[Row, int]]  # each with its colour


def ranking(board: Board) -> Ranking | None:
    """The leading score and its interval, if there are several to compare."""
    score = board.leading
    bars = [(row, colour) for row, colour in _coloured(board) if score in row.intervals]
    ends = [end for row, _ in bars for end in (*row.intervals[score], row.scores[score])]
    return Ranking(Axis.around(ends), bars) if bars[1:] else None


def _coloured(board: Board) -> list[tuple[Row, int]]:
    """By name and not by rank, so that a system has one colour in all roles."""
    by_name = sorted(board.featured, key=lambda row: row.label)
    return [(row, by_name.index(row)) for row in board.featured]


def board_plots(board: Board) -> list[Plot]:
    return [*_convergence(board), *_by_speakers(board)]


def _convergence(board: Board) -> Iterable[Plot]:
    """As RAC's Figure 3, but on the validation set. Curves share a plot if they share that set."""
    curves: dict[tuple[str, str], dict[tuple[str, int], list[Curve]]] = defaultdict(dict)
    for row, colour in _coloured(board):
        for training in (entry.training for entry in row.entries):
            if training and training.curve:
                curves[training.validation].setdefault((row.label, colour), []).append(
                    training.curve
                )
    for (roles, _), by_row in curves.items():
        every = [curve for seeds in by_row.values() for curve in seeds]
        if max(map(len, every)) < 2:
            continue
        by_epoch = all(len({point.epoch for point in curve}) == len(curve) for curve in every)
        series = []
        for (label, colour), seeds in by_row.items():
            points = [(p.epoch if by_epoch else p.step, p.rouge1) for c in seeds for p in c]
            series.append(Series(label, colour, points))
        x = Axis.around(x for each in series for x, _ in each.points)
        note = f"Validation ROUGE-1, mean over {roles}" if "," in roles else "Validation ROUGE-1"
        yield Plot("Convergence", note, "epoch" if by_epoch else "step", x, series)


def _by_speakers(board: Board) -> Iterable[Plot]:
    """As ReWriteSum's Figure 3."""
    score = "rougeL" if "rougeL" in board.columns else board.leading
    places: dict[str, int] = {}
    series = []
    for row, colour in _coloured(board):
        points = []
        for entry in row.entries if score in row.scores else ():
            for size, group in entry.breakdowns.get("speakers", {}).items():
                place = places.setdefault(f"{size} ({group['count']})", len(places))
                points.append((place, group["scores"][score]))
        if points:
            series.append(Series(row.label, colour, points))
    if len(places) > 1:
        note = f"{board.first.split.title()} {board.headings[score]}"
        x = Axis.of_kinds(list(places))
        yield Plot("By number of speakers", note, "speakers (examples)", x, series)


def sweep_plots(sweep: Sweep) -> list[Plot]:
    """Score against each parameter."""
    keys = sweep.parameters
    return [_against(sweep, key, [other for other in keys if other != key]) for key in keys]


def _against(sweep: Sweep, key: str, others: Sequence[str]) -> Plot:
    values: list[Any] = [settings.get(key) for settings, _ in sweep.trials]
    if numeric := all(type(value) in (int, float) for value in values):
        x = Axis.around(values, logarithmic=0 < 50 * min(values) <= max(values))
    else:
        labels = sorted(set(map(wording.setting, values)))
        x, values = Axis.of_kinds(labels), [labels.index(wording.setting(v)) for v in values]

    lines = defaultdict(list)
    for value, (settings, score) in zip(values, sweep.trials, strict=True):
        rest = ", ".join(f"{other}={wording.setting(settings.get(other))}" for other in others)
        lines[rest].append((value, score))
    joined = numeric
    if len(lines) > MOST_LINES:
        joined = numeric and 2 * len(set(values)) <= len(values)  # or it would trace the others
        lines = defaultdict(list, {"": [point for points in lines.values() for point in points]})
    series = [Series(label, n, points) for n, (label, points) in enumerate(sorted(lines.items()))]
    return Plot(f"Score against {key}", sweep.metric, key, x, series, joined)
