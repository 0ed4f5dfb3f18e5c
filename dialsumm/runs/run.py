"""A run: started, resumed or found finished."""

import logging
import sys
import threading
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from dialsumm import hardware
from dialsumm.config.recipe import Recipe
from dialsumm.errors import UserError
from dialsumm.runs.exports import can_export, missing_models
from dialsumm.runs.folder import PATHS, RunFolder
from dialsumm.runs.reports.model_card import write_model_card
from dialsumm.runs.stages.evaluation_job import EvaluationJob, Subject
from dialsumm.runs.stages.job import Job
from dialsumm.runs.stages.rewriter_job import RewriterJob
from dialsumm.runs.stages.training_job import TrainingJob
from dialsumm.runs.tracking import tracking
from dialsumm.training.distributed import launcher, stopping, strategies
from dialsumm.training.distributed.processes import (
    from_each,
    from_first,
    start_accelerator,
    wait_for_all,
)

log = logging.getLogger(__name__)


def run_recipe(recipe: Recipe, subject: Subject | None = None) -> RunFolder | None:
    """A `subject` is evaluated, in place of training. The first process gets the folder."""
    if launcher.is_spare():
        return None
    hardware.refuse_unusable_gpus()
    folder = RunFolder(Path(recipe.output_dir).expanduser())
    accelerator = start_accelerator("fp32" if subject else recipe.train.precision)
    # What is held is let go last, so that the other processes need not wait to hear of a failure.
    with stopping.on_signals(), ExitStack() as held, stopping.ending_together(accelerator):
        if threading.current_thread() is threading.main_thread():  # or it takes the host's output
            held.enter_context(redirect_stdout(sys.stderr))  # where DeepSpeed would log
        from_first(accelerator, lambda: folder.check_recipe(recipe))
        kind = RewriterJob if recipe.rewriter else TrainingJob
        given = accelerator, recipe, folder
        _run(EvaluationJob(*given, subject) if subject else kind(*given), held)
    return folder if accelerator.is_main_process else None


def _run(job: Job, held: ExitStack) -> None:
    accelerator, recipe, folder = job.accelerator, job.recipe, job.folder
    first = accelerator.is_main_process
    from_first(accelerator, lambda: folder.check_data(recipe, job.hashes))
    if first and not folder.knows_roles():
        log.warning(
            "%s was begun before turns' roles were recorded. If you have changed them since, set "
            "another output_dir.",
            folder.path,
        )

    if from_first(accelerator, lambda: folder.is_finished(recipe)):
        log.info("%s is finished already.", folder.path)
        if job.trains:
            _export_again(job, held)
        tracker = held.enter_context(tracking(recipe, folder, first))
        from_first(accelerator, lambda: tracker.finish(folder.read_metrics()))
        return

    precisions = {
        f"{name}_precision": hardware.resolve_precision(section.precision, accelerator.device)
        for name, section in (("train", recipe.train), ("decode", recipe.decode))
        if job.trains or name == "decode"
    }
    setting = _setting(accelerator) | precisions
    _check_alike(accelerator, recipe.flat() | precisions | {"their data": job.hashes})
    if first:
        held.enter_context(folder.claimed(recipe, job.hashes))
    # A run that was scored on validation stays that run until it has its test scores.
    scored = folder.metrics.exists()
    if first and not scored:
        folder.note_start(recipe, job.hashes, setting)
    wait_for_all(accelerator)
    if not all(from_each(accelerator, folder.record.exists())):
        raise UserError(f"Not every node sees {folder.path}. Set output_dir to a shared folder.")

    job.tracker = held.enter_context(tracking(recipe, folder, first))
    shown = setting | {"precision": next(iter(precisions.values()))}
    log.info("Running on %(processes)d x %(hardware)s (%(strategy)s), in %(precision)s.", shown)
    job.work()
    if first:
        metrics = job.score()
        if scored:
            folder.note_start(recipe, job.hashes, setting)
        for roles in recipe.role_groups if job.trains else []:
            write_model_card(folder, recipe, roles, metrics)
        metrics.write(folder.metrics)
        job.tracker.finish(metrics)
    wait_for_all(accelerator)


def _export_again(job: Job, held: ExitStack) -> None:
    """The models of a finished run that have been deleted. Its scores stay as they are."""
    recipe, folder = job.recipe, job.folder

    def deleted() -> list[list[str]]:
        missing = missing_models(folder, recipe)
        possible = [roles for roles in missing if can_export(folder, recipe, roles)]
        if possible != missing:
            log.warning("Its model is gone, and so are the files to export it from.")
        if possible:
            held.enter_context(folder.claimed(recipe, job.hashes))
        return possible

    for roles in from_first(job.accelerator, deleted):
        job.export_again(roles)
        if job.accelerator.is_main_process:
            write_model_card(folder, recipe, roles, folder.read_metrics())
        log.info("Exported %s again.", folder.model(recipe, roles))


def _setting(accelerator: Accelerator) -> dict[str, Any]:
    return {
        "hardware": hardware.describe(accelerator.device),
        "processes": accelerator.num_processes,
        "strategy": strategies.describe(accelerator),
    }


def _check_alike(accelerator: Accelerator, facts: dict[str, Any]) -> None:
    """Each node is started by a command of its own, and may read its own copy of the data."""
    first, *others = from_each(accelerator, facts | dict.fromkeys(PATHS))
    for other in others:
        if keys := [key for key in first | other if first.get(key) != other.get(key)]:
            raise UserError(
                f"The processes differ in {', '.join(keys)}. Give every node the same command and "
                "data and, if their hardware differs, name the precisions."
            )
