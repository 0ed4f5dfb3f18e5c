"""A sweep's trials.json, which its workers share. It needs only locks and renames, as NFS has."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from dialsumm import locks
from dialsumm.errors import UserError
from dialsumm.runs.folder import MENDABLE, RunFolder
from dialsumm.runs.records import is_run
from dialsumm.runs.sweep_record import LEDGER, SweepRecord, Trial
from dialsumm.sweep.plan import Plan

PLOT = "scores.png"


class Ledger:
    def __init__(self, plan: Plan) -> None:
        """Refuses a folder that holds another sweep's work."""
        self.plan, self.path = plan, plan.folder / LEDGER
        self.identity = json.loads(json.dumps(plan.identity()))
        with self.trials() as trials:
            if (plan.folder / PLOT).exists() and all(trial.score is None for trial in trials):
                raise self._taken(f"{PLOT}, which is no sweep's")

    @contextmanager
    def trials(self) -> Iterator[list[Trial]]:
        """To read or change, for one worker at a time."""
        self.plan.folder.mkdir(parents=True, exist_ok=True)
        with locks.held(self.plan.folder / ".trials.lock"):
            trials = self._read()
            yield trials
            self._write(trials)

    def lock(self, trial: Trial) -> Path:
        """Held by the worker that runs the trial."""
        return self.plan.folder / ".locks" / trial.folder

    def vacant_folder(self, trial: Trial) -> str:
        """For a new trial. What a user or a failed trial has left under its name stays there."""
        names = chain([trial.folder], (f"{trial.folder}-{attempt}" for attempt in count(2)))
        return next(name for name in names if _is_vacant(self.plan.folder / name))

    def _read(self) -> list[Trial]:
        if not self.path.exists():
            if found := _any_of(self.plan.folder, "run.json", "trial-*"):
                raise self._taken(f"{found.name}, which is no sweep's")
            return []
        record = SweepRecord.read(self.path)
        trials, before = record.trials, record.identity
        if "rewriter" in before.get("model.backbone", ()):  # as format 1 named that system
            del before["model.backbone"]
        # A key that only this version knows is no change. "parameters" speaks for the swept ones.
        fixed = (key for key in before if key == "data" or key not in self.plan.parameters)
        changed = [key for key in fixed if before[key] != self.identity.get(key)]
        if changed and any(trial.state != "failed" for trial in trials):
            raise self._taken(f"another sweep. They differ in {', '.join(changed)}")
        # Nothing worked, and this is the mend. Trials keep their checkpoints if a run would.
        return trials if all({key, key.partition(".")[0]} & MENDABLE for key in changed) else []

    def _write(self, trials: list[Trial]) -> None:
        name, metric = self.plan.name, self.plan.file.metric
        SweepRecord(name=name, metric=metric, trials=trials, identity=self.identity).write(
            self.path
        )

    def _taken(self, by: str) -> UserError:
        return UserError(f"{self.plan.folder} holds {by}. Set another output_dir.")


def _is_vacant(path: Path) -> bool:
    if is_run(path):
        return not RunFolder(path).has_work()
    return not path.is_file() and not _any_of(path, "[!.]*")


def _any_of(folder: Path, *patterns: str) -> Path | None:
    return next((path for pattern in patterns for path in folder.glob(pattern)), None)
