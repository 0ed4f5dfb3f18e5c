"""A run's configuration, curves and scores, sent to Weights & Biases by the first process."""

from __future__ import annotations

import logging
import math
import os
import secrets
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dialsumm import storage
from dialsumm.config.recipe import Recipe
from dialsumm.errors import first_line
from dialsumm.runs.folder import RunFolder, stage_label
from dialsumm.runs.objective import objectives
from dialsumm.runs.records import Metrics, RunRecord
from dialsumm.runs.trial import agent_run
from dialsumm.training.curves import Loss, Progress, Validation
from dialsumm.training.distributed import stopping

if TYPE_CHECKING:
    import wandb

log = logging.getLogger(__name__)

# Left alone, the client waits 90 seconds at the start, and for ever at the end.
PATIENCE = {"init_timeout": 15, "login_timeout": 30, "finish_timeout": 30}

# Left alone, it uploads the console, code, git state, packages and facts about the machine.
PRIVATE = {
    "console": "off",
    "host": "",
    "program": "dialsumm",
    "save_code": False,
    "disable_git": True,
    "x_disable_meta": True,
    "x_disable_machine_info": True,
    "x_disable_stats": True,
    "x_save_requirements": False,
}


class Tracker:
    """Tells nobody."""

    def observe(self, label: str, progress: Progress) -> None:
        """After each record of a loss or a validation. `label` is its `stage_label`."""

    def finish(self, metrics: Metrics) -> None:
        """Once the run is finished."""


@contextmanager
def tracking(recipe: Recipe, folder: RunFolder, first: bool) -> Iterator[Tracker]:
    if not (first and recipe.wandb.enabled):
        yield Tracker()
        return
    tracker = WandbTracker(recipe, folder)
    tracker.open()
    try:
        with stopping.on_preemption(tracker.mark_preempted):
            yield tracker
    except BaseException as error:
        tracker.close(error)
        raise
    tracker.close()


class WandbTracker(Tracker):
    """Sends what the W&B run lacks, so that a later start makes up for an outage."""

    def __init__(self, recipe: Recipe, folder: RunFolder) -> None:
        self.recipe, self.folder = recipe, folder
        self.run: wandb.Run | None = None
        self.preempted = False
        self.sent: dict[str, int] = {}  # the last step on each model's axis

    def open(self) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ.pop("WANDB_SERVICE", None)  # an agent's, which we could not restart
        config, settings = self.recipe.flat(), self._settings()
        with self._despite_outage():
            import wandb

            self.run = wandb.init(
                dir=self.folder.path,
                config=config,
                resume="allow",
                settings=wandb.Settings(**settings),
            )

    def observe(self, label: str, progress: Progress) -> None:
        if not self.run:
            return
        prefix = f"{label}/" if label else ""
        axis = f"{prefix}step"
        if axis not in self.sent:
            with self._despite_outage():
                for curves in ("train", "validation"):
                    self.run.define_metric(f"{prefix}{curves}/*", step_metric=axis)
                self.sent[axis] = self.run.summary.get(axis, 0)
        last = self.sent.get(axis, math.inf)  # nothing is sent until W&B has said what it has
        rows: dict[int, dict[str, float]] = defaultdict(dict)
        for loss in _after(last, progress.losses):
            rows[loss.step][f"{prefix}train/loss"] = loss.loss
        for validation in _after(last, progress.validations):
            rows[validation.step] |= _named(f"{prefix}validation/", validation.scores)
        with self._despite_outage():
            for step in sorted(rows):
                self.run.log({axis: step, **rows[step]})
                self.sent[axis] = step

    def finish(self, metrics: Metrics) -> None:
        if not self.run:  # it may be back by now
            self.close()
            self.open()
        for each in (stage for model in metrics.training for stage in model.stages):
            self.observe(stage_label(self.recipe, each.roles, each.stage), each)
        if self.run:
            final = objectives(metrics)
            for role, scores in metrics.scores.items():
                final |= _named(f"{metrics.split}/{role}/", scores)
            with self._despite_outage():
                self.run.log(final)
                if self.recipe.wandb.predictions:
                    self.run.save(self.folder.predictions / "*", self.folder.path, policy="now")

    def mark_preempted(self) -> None:
        """Or W&B takes the run for failed, and a sweep does not hand it out again."""
        self.preempted = True
        if self.run:
            with self._despite_outage():
                self.run.mark_preempting()

    def close(self, error: BaseException | None = None) -> None:
        if not self._end(error) and error and self.preempted:
            # A SIGTERM to the whole job ends the client's service too, which reports a failure.
            self._end(error)
            self.open()
            self.mark_preempted()
            self._end(error)

    def _end(self, error: BaseException | None) -> bool:
        """The run or, if none is open, the client. Gives whether that went well."""
        run, self.run = self.run, None
        with self._despite_outage():
            import wandb

            if run:
                run.finish(exit_code=int(error is not None))
            else:
                wandb.teardown()  # or what is left of a failed start keeps the run's id
            return True
        return False

    def _settings(self) -> dict[str, Any]:
        asked = self.recipe.wandb
        settings = {"save_code": True} if asked.environment else dict[str, Any](PRIVATE)
        settings |= {"finish_timeout_raises": True, "quiet": True, "run_group": asked.group}
        settings |= {
            name: seconds
            for name, seconds in PATIENCE.items()
            if f"WANDB_{name.upper()}" not in os.environ
        }
        run_id = self._run_id
        if not agent_run():  # an agent has chosen these
            settings |= {
                "project": asked.project or os.environ.get("WANDB_PROJECT", "dialsumm"),
                "entity": asked.entity,
                "run_name": os.environ.get("WANDB_NAME", self.recipe.name),
                "run_id": run_id,
            }
        return {name: value for name, value in settings.items() if value is not None}

    @cached_property
    def _run_id(self) -> str:
        """Kept, unless training begins afresh: then even the recipe may be another."""
        folder, path = self.folder, self.folder.path / "wandb.json"
        if not path.exists() or not (
            folder.metrics.exists() or RunRecord.read(folder.record).starts[1:]
        ):
            storage.write_record(path, {"id": agent_run() or secrets.token_hex(6)})
        return storage.read_record(path)["id"]

    @contextmanager
    def _despite_outage(self) -> Iterator[None]:
        """Around the client's calls alone, so that it hides no bug of ours."""
        try:
            yield
        except Exception as error:  # its mailbox's and service's errors have no narrower base
            log.warning(
                "W&B could not be told (%s). Nothing is lost: once the run is over, "
                "`dialsumm train %s` sends what is missing.",
                *(first_line(error), self.folder.recipe),
            )


def _after[T: (Loss, Validation)](step: float, curve: list[T]) -> list[T]:
    return curve[bisect(curve, step, key=lambda point: point.step) :]


def _named(prefix: str, values: dict[str, float]) -> dict[str, float]:
    return {prefix + name: value for name, value in values.items()}
