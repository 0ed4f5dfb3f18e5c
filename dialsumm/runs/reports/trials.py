"""Sweeps for a leaderboard: from their trials.json, or from runs that stand side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from dialsumm.runs.objective import MEAN
from dialsumm.runs.reports.finished import FinishedRun
from dialsumm.runs.sweep_record import LEDGER, SweepRecord
from dialsumm_eval.leaderboard import Sweep


def read_sweep(path: Path, note: Callable[[str], None]) -> Sweep:
    """`note` hears of the trials that failed."""
    record = SweepRecord.read(path)
    if failed := [trial.folder for trial in record.trials if trial.state == "failed"]:
        note(f"{path.parent} has trials that failed: {', '.join(failed)}.")
    scored = [(trial.parameters, trial.score) for trial in record.trials if trial.score is not None]
    return Sweep(record.name, record.metric.name, scored)


def sweeps_among(runs: Iterable[FinishedRun]) -> list[Sweep]:
    """Runs of one recipe in one folder, as a W&B agent leaves them."""
    found = defaultdict(list)
    for run in runs:
        home = run.folder.path.parent
        if run.objective is not None and not (home / LEDGER).exists():
            found[home, run.recipe.name, run.validation].append((run.settings, run.objective))
    return [Sweep(f"{name} in {home.name}", MEAN, each) for (home, name, _), each in found.items()]
