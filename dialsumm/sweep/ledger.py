"""A sweep's trials.json, which its workers share. It needs only locks and renames, as NFS has.

Optuna's storage for NFS, the journal, cannot tell that a trial's worker has died.
"""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from itertools import chain, count
from pathlib import Path

from dialsumm import locks, storage
from dialsumm.config.recipe import is_among
from dialsumm.errors import UserError
from dialsumm.runs.folder import MENDABLE, RunFolder
from dialsumm.runs.records import is_run
from dialsumm.runs.sweep_record import LEDGER, SweepRecord, Trial
from dialsumm.sweep.plan import Plan

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, plan: Plan) -> None:
        """Refuses a folder that holds another sweep's work."""
        self.plan, self.path = plan, plan.folder / LEDGER
        self.identity = json.loads(json.dumps(plan.identity()))
        with self.record():
            pass

    @contextmanager
    def record(self) -> Iterator[SweepRecord]:
        """To read or change, for one worker at a time."""
        self.plan.folder.mkdir(parents=True, exist_ok=True)
        with locks.held(self.plan.folder / ".trials.lock"):
            record = self._read()
            yield record
            record.write(self.path)

    def lock(self, trial: Trial) -> Path:
        """Held by the worker that runs the trial."""
        return self.plan.folder / ".locks" / trial.folder

    def vacant_folder(self, trial: Trial) -> str:
        """For a new trial. What a user or a failed trial has left under its name stays there."""
        return next(name for name in _names(trial.folder) if _is_vacant(self.plan.folder / name))

    def save_plot(self, record: SweepRecord, png: bytes) -> Path:
        """Only over a plot of the sweep's own that is still as it was written."""
        for path in (self.plan.folder / f"{name}.png" for name in _names("scores")):
            if not os.path.lexists(path) or _has_hash(path, record.plots.get(path.name)):
                break
            log.warning("%s is not known to be this sweep's plot, so it is left as it is.", path)
        with storage.atomically(path) as draft:
            draft.write_bytes(png)
        record.plots |= {path.name: sha256(png).hexdigest()}
        return path

    def _read(self) -> SweepRecord:
        now = {"name": self.plan.name, "metric": self.plan.file.metric, "identity": self.identity}
        if not self.path.exists():
            if found := _any_of(self.plan.folder, "run.json", "trial-*"):
                raise self._taken(f"{found.name}, which is no sweep's")
            return SweepRecord.model_validate(now | {"trials": []})
        record = SweepRecord.read(self.path)
        before = record.identity
        if "rewriter" in before.get("model.backbone", ()):  # as format 1 named that system
            del before["model.backbone"]
        # A key that only this version knows is no change. "parameters" speaks for the swept ones.
        fixed = (key for key in before if key == "data" or key not in self.plan.parameters)
        changed = [key for key in fixed if before[key] != self.identity.get(key)]
        if changed and any(trial.state != "failed" for trial in record.trials):
            raise self._taken(f"another sweep. They differ in {', '.join(changed)}")
        # Nothing worked, and this is the mend. Trials keep their checkpoints if a run would.
        if not all(is_among(key, MENDABLE) for key in changed):
            record.trials.clear()
        return record.model_copy(update=now)

    def _taken(self, by: str) -> UserError:
        return UserError(f"{self.plan.folder} holds {by}. Set another output_dir.")


def _names(first: str) -> Iterator[str]:
    return chain([first], (f"{first}-{attempt}" for attempt in count(2)))


def _has_hash(path: Path, expected: str | None) -> bool:
    plain = path.is_file() and not path.is_symlink()
    return bool(expected and plain) and sha256(path.read_bytes()).hexdigest() == expected


def _is_vacant(path: Path) -> bool:
    if is_run(path):
        return not RunFolder(path).has_work()
    return not path.is_file() and not _any_of(path, "[!.]*")


def _any_of(folder: Path, *patterns: str) -> Path | None:
    return next((path for pattern in patterns for path in folder.glob(pattern)), None)
