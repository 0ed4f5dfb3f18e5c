"""Sweeps for a leaderboard: from their trials.json, or from runs that stand side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat, ValidationError

from dialsumm import storage
from dialsumm.errors import UserError
from dialsumm.runs.objective import MEAN
from dialsumm.runs.reports.finished import FinishedRun
from dialsumm_eval.leaderboard import Sweep

LEDGER = "trials.json"


class _Trial(BaseModel):
    parameters: dict[str, Any]
    folder: str
    state: str
    score: FiniteFloat | None


class _Metric(BaseModel):
    name: str


class _Ledger(BaseModel):
    name: str
    metric: _Metric
    trials: list[_Trial]


def read_sweep(path: Path, note: Callable[[str], None]) -> Sweep:
    """`note` hears of the trials that failed."""
    try:
        ledger = _Ledger.model_validate(storage.read_record(path))
    except ValidationError as error:
        raise UserError(f"{path} is damaged ({error.errors()[0]['msg']}).") from error
    if failed := [trial.folder for trial in ledger.trials if trial.state == "failed"]:
        note(f"{path.parent} has trials that failed: {', '.join(failed)}.")
    scored = [(trial.parameters, trial.score) for trial in ledger.trials if trial.score is not None]
    return Sweep(ledger.name, ledger.metric.name, scored)


def sweeps_among(runs: Iterable[FinishedRun]) -> list[Sweep]:
    """Runs of one recipe in one folder, as a W&B agent leaves them."""
    found = defaultdict(list)
    for run in runs:
        home = run.folder.path.parent
        if run.objective is not None and not (home / LEDGER).exists():
            found[home, run.recipe.name, run.validation].append((run.settings, run.objective))
    return [Sweep(f"{name} in {home.name}", MEAN, each) for (home, name, _), each in found.items()]
