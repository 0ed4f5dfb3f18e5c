"""A worker takes a sweep's trials one by one, until none is left to take."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from dialsumm import locks
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.objective import objectives
from dialsumm.runs.sweep_record import Trial
from dialsumm.runs.trial import drop_checkpoints
from dialsumm.sweep.ledger import Ledger
from dialsumm.sweep.report import shown
from dialsumm.sweep.sampling import next_trial

log = logging.getLogger(__name__)

TrialRunner = Callable[[list[str], Path], str | None]  # from a command and folder, why it failed


def work(ledger: Ledger, run: TrialRunner, retry: bool = False) -> None:
    with ledger.record() as record:
        if retry or all(trial.state == "failed" for trial in record.trials):
            for trial in record.trials:
                if trial.state == "failed":
                    trial.state, trial.error = "running", None
    while True:
        with ExitStack() as held:
            if not (claimed := _claim(ledger, held)):
                return
            _run(ledger, claimed, run)


def _claim(ledger: Ledger, held: ExitStack) -> Trial | None:
    """A trial whose worker is gone, or else a new one."""
    while True:
        with ledger.record() as record:
            running = {ledger.lock(x): x.number for x in record.trials if x.state == "running"}
        free = held.enter_context(locks.first_free(running))  # slow, so the ledger is let go
        with ledger.record() as record:
            if not free:
                if new := next_trial(ledger.plan, record.trials):
                    new.folder = ledger.vacant_folder(new)
                    held.enter_context(locks.held(ledger.lock(new)))
                    record.trials.append(new)
                return new
            if (trial := record.trials[running[free]]).state == "running":
                return trial
        held.close()  # its worker had just ended it


def _run(ledger: Ledger, trial: Trial, run: TrialRunner) -> None:
    plan = ledger.plan
    folder = RunFolder(plan.folder / trial.folder)
    point = " ".join(f"{key}={shown(value)}" for key, value in trial.parameters.items())
    log.info("%s (%d of %d): %s", trial.folder, trial.number + 1, plan.size, point)
    trial.error = run(["train", *plan.arguments(trial.parameters, folder.path)], folder.path)
    if trial.error is None and not folder.metrics.exists():
        trial.error = "It ended with no scores."
    if trial.error:
        trial.state = "failed"
        log.warning("%s failed: %s", trial.folder, trial.error)
    else:
        trial.state = "finished"
        trial.score = objectives(folder.read_metrics())[plan.file.metric.name]
        drop_checkpoints(folder)
        log.info("%s: %s %.2f", trial.folder, plan.file.metric.name, trial.score)
    with ledger.record() as record:
        record.trials[trial.number] = trial
