"""A sweep's trials, as a table and as a plot of score against each parameter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from io import BytesIO
from statistics import fmean
from typing import TYPE_CHECKING, Any

from dialsumm.runs.sweep_record import Trial
from dialsumm.sweep.parameters import Parameter
from dialsumm.sweep.plan import Plan
from dialsumm_eval.common.tables import table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = 3


def shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _ranked(plan: Plan, trials: Sequence[Trial]) -> list[tuple[Trial, float]]:
    """The finished trials with their scores, best first."""
    scored = [(trial, trial.score) for trial in trials if trial.score is not None]
    return sorted(scored, key=lambda each: -plan.file.metric.merit(each[1]))


def render_table(plan: Plan, trials: Sequence[Trial]) -> str:
    keys = _varied(plan)
    results = [(trial, f"{score:.2f}") for trial, score in _ranked(plan, trials)]
    results += [(trial, trial.state) for trial in trials if trial.score is None]
    rows = [
        [trial.folder, *(shown(trial.parameters[key]) for key in keys), result]
        for trial, result in results
    ]
    reasons = [f"{trial.folder}: {trial.error}" for trial in trials if trial.error]
    return "\n".join([table([["trial", *keys, plan.file.metric.name], *rows]), *reasons])


def render_plot(plan: Plan, trials: Sequence[Trial]) -> bytes | None:
    """A PNG, or None if there is nothing to draw."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    finished, keys = _ranked(plan, trials), _varied(plan)
    if not (finished and keys):
        return None
    columns, rows = min(len(keys), COLUMNS), math.ceil(len(keys) / COLUMNS)
    scores, png = [score for _, score in finished], BytesIO()
    with rc_context({"text.parse_math": False}):
        figure = Figure((max(4.2 * columns, 7), 3.6 * rows + 0.6), layout="constrained")
        figure.suptitle(f"{plan.name}: {len(finished)} of {len(trials)} trials finished")
        for place, key in enumerate(keys):
            axes = figure.add_subplot(rows, columns, place + 1)
            values = [trial.parameters[key] for trial, _ in finished]
            _draw(axes, plan.parameters[key], values, scores)
            axes.set(xlabel=key, ylabel="" if place % COLUMNS else plan.file.metric.name)
        legend = {line.get_label(): line for axes in figure.axes for line in axes.lines}
        figure.legend(handles=list(legend.values()), loc="outside lower center", ncols=3)
        figure.savefig(png, format="png", dpi=130)
    return png.getvalue()


def _draw(axes: Axes, parameter: Parameter, values: list[Any], scores: list[float]) -> None:
    """The best trial comes first."""
    numeric = all(type(value) in (int, float) for value in parameter.choices)
    if numeric:
        places, low, high = values, min(parameter.probes()), max(parameter.probes())
        if low > 0 and (
            "log" in parameter.distribution or (parameter.choices and high >= 20 * low)
        ):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter("" if high >= 20 * low else "{x:g}")
    else:
        labels = list(map(str, parameter.choices))
        places = [labels.index(str(value)) for value in values]
        slanted = sum(map(len, labels)) > 30
        axes.set_xticks(range(len(labels)), labels, rotation=35 * slanted)
        axes.set_xlim(-0.5, len(labels) - 0.5)
        for label in axes.get_xticklabels() if slanted else ():
            label.set(horizontalalignment="right", rotation_mode="anchor")
    axes.plot(places, scores, "o", color="C0", alpha=0.6, label="a trial")
    if len(distinct := sorted(set(places))) < len(places):
        both = list(zip(places, scores, strict=True))
        means = [fmean(score for place, score in both if place == each) for each in distinct]
        axes.plot(distinct, means, "_-" if numeric else "_", color="0.3", ms=16, label="the mean")
    axes.plot(places[:1], scores[:1], "*", color="C3", markersize=14, label="the best")
    axes.grid(alpha=0.3)


def _varied(plan: Plan) -> list[str]:
    return [key for key, parameter in plan.parameters.items() if len(parameter.choices) != 1]
