"""The next point to try. It depends on the recorded trials alone, so any worker can choose it."""

import json
import math
from collections.abc import Iterator, Sequence
from itertools import islice

from dialsumm.runs.sweep_record import Point, Trial
from dialsumm.sweep.plan import Plan

DRAWS = 1000  # at a point that is new, before a small space counts as exhausted
RANDOM_TRIALS = 5  # before bayes starts to model the scores

Draw = dict[str, float]  # for each parameter, the index of a choice or else a quantile


def next_trial(plan: Plan, trials: Sequence[Trial]) -> Trial | None:
    """None, if the sweep is complete."""
    number, metric = len(trials), plan.file.metric
    merits = [metric.merit(trial.score) for trial in trials if trial.score is not None]
    reached = metric.target is not None and any(m >= metric.merit(metric.target) for m in merits)
    if reached or number >= (plan.file.run_cap or math.inf):
        return None
    folder = f"trial-{number:03}"
    if plan.file.method == "grid":
        done = {json.dumps(trial.parameters) for trial in trials}
        points = (point for point in plan.grid if json.dumps(point) not in done)
        return next((Trial(number, point, folder) for point in points), None)
    tried = [trial.parameters for trial in trials]
    for draw in islice(_draws(plan, trials), DRAWS):
        if (point := _point(plan, draw)) not in tried:
            return Trial(number, point, folder, draw)
    return None


def _draws(plan: Plan, trials: Sequence[Trial]) -> Iterator[Draw]:
    import optuna
    from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
    from optuna.trial import TrialState

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space: dict[str, BaseDistribution] = {
        key: CategoricalDistribution(range(len(parameter.choices)))
        if parameter.distribution == "categorical"
        else FloatDistribution(0, 1)
        for key, parameter in plan.parameters.items()
    }
    if plan.file.method == "bayes":
        sampler = optuna.samplers.TPESampler(
            seed=len(trials), n_startup_trials=RANDOM_TRIALS, constant_liar=True
        )
        study = optuna.create_study(sampler=sampler, direction=plan.file.metric.goal)
        # The sampler counts a pruned trial among the worst, and keeps away from a running one.
        states = {"finished": "COMPLETE", "failed": "PRUNED", "running": "RUNNING"}
        for trial in trials:
            state = TrialState[states[trial.state]]
            study.add_trial(
                optuna.create_trial(
                    state=state, value=trial.score, params=trial.draw, distributions=space
                )
            )
        yield study.ask(space).params
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=len(trials)))
    while True:
        yield study.ask(space).params


def _point(plan: Plan, draw: Draw) -> Point:
    return {
        key: parameter.choices[int(draw[key])]
        if parameter.distribution == "categorical"
        else parameter.at(draw[key])
        for key, parameter in plan.parameters.items()
    }
