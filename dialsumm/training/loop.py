"""The training loop: step, report, save, validate."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor
from tqdm import tqdm

from dialsumm.config.training import TrainSettings
from dialsumm.data.batching import Step
from dialsumm.errors import UserError
from dialsumm.progress import progress_bar
from dialsumm.training.checkpoints import Checkpoints
from dialsumm.training.curves import Loss, Progress, Validation, extend_curves, start_curves
from dialsumm.training.distributed import stopping
from dialsumm.training.stepping import Stepper

log = logging.getLogger(__name__)

MOST_FAILURES = 5  # steps in a row without a finite loss, before the run stops


class Diverged(UserError):
    """The loss is no longer finite."""


def train(
    stepper: Stepper,
    steps: Sequence[Step],
    validate: Callable[[], dict[str, float]],
    folder: Path,
    curves: Path,
    observe: Callable[[Progress], None],
) -> Progress:
    """Train on from the last checkpoint in `folder`. `validate` gives scores to maximise."""
    _advise(steps, stepper.settings, stepper.accelerator.num_processes)
    checkpoints = Checkpoints(folder, stepper)
    progress = checkpoints.resume()
    if progress.step:
        log.info("Resuming after step %d of %d.", progress.step, len(steps))
    if stepper.accelerator.is_main_process:
        start_curves(curves, progress)

    with progress_bar("Training", len(steps), initial=progress.step) as bar:
        loop = _Loop(stepper, steps, checkpoints, progress, curves, observe, bar)
        while not checkpoints.is_over(progress):
            if loop.owes_validation():
                loop.validate(validate)
            else:
                with stopping.deferred():
                    loop.step_to_checkpoint()
    if progress.step < len(steps):
        log.info(
            "Stopped early, at step %d of %d: %d validations in a row brought no better score.",
            *(progress.step, len(steps), progress.since_best),
        )
    stepper.close()
    return progress


@dataclass
class _Loop:
    stepper: Stepper
    steps: Sequence[Step]
    checkpoints: Checkpoints
    progress: Progress
    curves: Path
    observe: Callable[[Progress], None]
    bar: tqdm
    failures: int = 0  # steps in a row without a finite loss

    def owes_validation(self) -> bool:
        done, every = self.progress.step, self.stepper.settings.validate_every
        due = done % every == 0 if every else self.steps[done - 1].ends_epoch
        return done > self.progress.validated and (due or done == len(self.steps))

    def step_to_checkpoint(self) -> None:
        """One is due after `train.checkpoint_minutes`, on a signal, and before a validation."""
        stepper, progress, settings = self.stepper, self.progress, self.stepper.settings
        losses: list[Tensor] = []
        began, seconds, saving = time.monotonic(), progress.seconds, False
        while not saving:
            losses.append(stepper.step(progress.step, self.steps[progress.step].examples))
            progress.step += 1
            self.bar.update()
            saving = stopping.requested(stepper.accelerator) or self.owes_validation()
            if saving or progress.step % settings.log_every == 0:
                # The one wait for the device. It also settles, for all processes, whether to save.
                late = time.monotonic() - began >= 60 * settings.checkpoint_minutes
                shared = torch.stack([*losses, losses[0].new_tensor(late)])
                *recent, overdue = stepper.accelerator.reduce(shared, "sum").tolist()
                progress.seconds = seconds + time.monotonic() - began
                losses.clear()
                self._report(recent)
                saving = saving or (overdue and not self.failures)
        self.checkpoints.save(progress)

    def validate(self, validate: Callable[[], dict[str, float]]) -> None:
        """Its step is saved already, so a signal need not wait for it."""
        self.stepper.gather()
        scores, step = validate(), self.progress.step
        shown = ", ".join(f"{name} {score:.2f}" for name, score in scores.items())
        log.info("Validation at step %d: %s", step, shown)
        with stopping.deferred():
            entry = Validation(step=step, epoch=self.steps[step - 1].epoch, scores=scores)
            self._record(self.progress.validations, entry)
            self.checkpoints.add_validation(self.progress)

    def _report(self, recent: list[float]) -> None:
        step = self.progress.step
        for number, loss in enumerate(recent, step - len(recent) + 1):
            self.failures = 0 if math.isfinite(loss) else self.failures + 1
            if self.failures == min(MOST_FAILURES, len(self.steps)):
                raise Diverged(
                    "Stopped: the loss has not been finite since step "
                    f"{number - self.failures + 1}. Any earlier checkpoint is kept. Lower train.lr "
                    "or set train.precision=fp32, with another output_dir."
                )
        if finite := list(filter(math.isfinite, recent)):
            self._record(self.progress.losses, Loss(step=step, loss=fmean(finite)))
            epoch = self.steps[step - 1].epoch
            self.bar.set_postfix(epoch=epoch, loss=f"{fmean(finite):.3f}", refresh=False)
        if len(finite) < len(recent):
            log.warning("Skipped %d steps with no finite loss.", len(recent) - len(finite))

    def _record[T: (Loss, Validation)](self, curve: list[T], entry: T) -> None:
        curve.append(entry)
        if self.stepper.accelerator.is_main_process:
            extend_curves(self.curves, entry)
        if not self.owes_validation():  # a step's records are observed together
            self.observe(self.progress)


def _advise(steps: Sequence[Step], settings: TrainSettings, ranks: int) -> None:
    if short := sum(len(step.examples) < ranks for step in steps):
        key = "train.batch_size" if settings.batch_size else "train.batch_tokens"
        log.warning(
            "%d of %d steps have fewer examples than the %d processes, and leave some idle. "
            "A larger %s would use them.",
            *(short, len(steps), ranks, key),
        )
    if settings.warmup_steps >= len(steps):
        log.warning(
            "The run's %d steps end within the warm-up. Lower train.warmup_steps from %d.",
            *(len(steps), settings.warmup_steps),
        )
