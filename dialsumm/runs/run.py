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


def run_recipe(recipe: Recipe) -> RunFolder | None:
    """The first process gets the run's folder."""
    if launcher.is_spare():
        return None
    hardware.refuse_unusable_gpus()
    folder = RunFolder(Path(recipe.output_dir).expanduser())
    accelerator = start_accelerator(recipe.train.precision)
    # What is held is let go last, so that the other processes need not wait to hear of a failure.
    with stopping.on_signals(), ExitStack() as held, stopping.ending_together(accelerator):
        if threading.current_thread() is threading.main_thread():  # or it takes the host's output
            held.enter_context(redirect_stdout(sys.stderr))  # where DeepSpeed would log
        _run(accelerator, recipe, folder, held)
    return folder if accelerator.is_main_process else None


def _run(accelerator: Accelerator, recipe: Recipe, folder: RunFolder, held: ExitStack) -> None:
    first = accelerator.is_main_process
    from_first(accelerator, lambda: folder.check_recipe(recipe))
    job = (RewriterJob if recipe.rewriter else TrainingJob)(accelerator, recipe, folder)
    from_first(accelerator, lambda: folder.check_data(recipe, job.hashes))
    if first and not folder.knows_roles():
        log.warning(
            "%s was begun before turns' roles were recorded. If you have changed them since, set "
            "another output_dir.",
            folder.path,
        )

    if from_first(accelerator, lambda: folder.is_finished(recipe)):
        log.info("%s is finished already.", folder.path)
        _export_again(job, held)
        tracker = held.enter_context(tracking(recipe, folder, first))
        from_first(accelerator, lambda: tracker.finish(folder.read_metrics()))
        return

    setting = _setting(accelerator, recipe)
    precisions = {key: setting[key] for key in ("train_precision", "decode_precision")}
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
    log.info(
        "Running on %(processes)d x %(hardware)s (%(strategy)s), in %(train_precision)s.", setting
    )
    job.work()
    if first:
        metrics = job.score()
        if scored:
            folder.note_start(recipe, job.hashes, setting)
        for roles in recipe.role_groups:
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


def _setting(accelerator: Accelerator, recipe: Recipe) -> dict[str, Any]:
    device = accelerator.device
    return {
        "hardware": hardware.describe(device),
        "processes": accelerator.num_processes,
        "strategy": strategies.describe(accelerator),
        "train_precision": hardware.resolve_precision(recipe.train.precision, device),
        "decode_precision": hardware.resolve_precision(recipe.decode.precision, device),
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
