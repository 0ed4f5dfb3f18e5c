"""Runs as Python functions, inside a notebook or another program that goes on afterwards."""

import logging
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from accelerate.state import AcceleratorState

from dialsumm import hardware
from dialsumm.config.overrides import as_overrides
from dialsumm.config.recipe import Recipe
from dialsumm.logs import log_as_guest
from dialsumm.runs.evaluation import plan_evaluation
from dialsumm.runs.loading import as_name
from dialsumm.runs.reports.outcome import Outcome
from dialsumm.runs.run import run_recipe
from dialsumm.runs.seeds import plan_runs
from dialsumm.runs.trial import agent_run, drop_checkpoints
from dialsumm.training.distributed.stopping import Stopped

log = logging.getLogger(__name__)

_one_at_a_time = threading.RLock()  # torch's random state, and Accelerate's, are the process's


def train(recipe: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> Outcome:
    """As `dialsumm train`, with overrides such as `{"train.lr": 1e-4, "seed": [1, 2, 3]}`."""
    name = as_name(recipe, "the recipe as a YAML file or a bundled name")
    home, recipes = plan_runs(name, as_overrides(overrides))
    with as_guest():
        run_each(recipes)
    return Outcome.of(home, recipes)


def evaluate(
    model: str | os.PathLike[str],
    data: str | os.PathLike[str],
    overrides: Mapping[str, Any] | None = None,
) -> Outcome:
    """As `dialsumm evaluate`, with overrides such as `{"decode.beams": 1}`."""
    names = as_name(model), as_name(data, "the data as a file, a folder or a data set's name")
    with as_guest():
        recipe, subject = plan_evaluation(*names, as_overrides(overrides))
        run_recipe(recipe, subject)
    return Outcome.of(Path(recipe.output_dir).expanduser(), [recipe])


def run_each(recipes: Sequence[Recipe]) -> bool:
    """In turn. Gives whether this process is the first, which reports."""
    for number, recipe in enumerate(recipes, 1):
        if len(recipes) > 1:
            log.info("Seed %d (%d of %d).", recipe.seed, number, len(recipes))
        folder = run_recipe(recipe)
        if folder and agent_run():
            drop_checkpoints(folder)
    return folder is not None


@contextmanager
def as_guest() -> Iterator[None]:
    """Gives a run what the command would, and then gives the host its own state back."""
    hardware.use_huge_pages()
    with _one_at_a_time, _own_precision(), log_as_guest(), torch.enable_grad():
        try:
            yield
        except Stopped as stop:
            if stop.code == 128 + signal.SIGINT:  # which must not end an interpreter
                raise KeyboardInterrupt from None
            raise


@contextmanager
def _own_precision() -> Iterator[None]:
    """Accelerate holds a process to the first one that it hears of, and has no public reset."""
    state = AcceleratorState._shared_state
    before = dict(state)
    state.clear()
    try:
        yield
    finally:
        state.clear()
        state.update(before)
