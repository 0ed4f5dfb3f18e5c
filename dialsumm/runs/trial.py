"""A trial is a run that spends time and disk only on what a sweep needs."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from dialsumm import storage
from dialsumm.config.recipe import split_override, take_override
from dialsumm.errors import UserError
from dialsumm.runs.folder import RunFolder

HOME = Path("runs/sweeps")
LEAN = ("eval.metrics=rouge,bleu", "train.keep_best=1")
VARIABLE = "DIALSUMM_OVERRIDES"


def trial_overrides(given: Sequence[str], folder: Path) -> list[str]:
    return [*LEAN, *given, f"output_dir={folder}"]


def agent_run() -> str | None:
    """Its id, if a W&B agent started this run. Every process reads the same."""
    return os.environ.get("WANDB_RUN_ID") if os.environ.get("WANDB_SWEEP_ID") else None


def agent_overrides(run: str, passed: Sequence[str]) -> list[str]:
    """The user's overrides and those that the agent passed, with a folder for the trial."""
    try:
        own = shlex.split(os.environ.get(VARIABLE, ""))
    except ValueError as error:
        raise UserError(f"Cannot read {VARIABLE}: {error}.") from error
    if both := dict(map(split_override, own)).keys() & dict(map(split_override, passed)):
        raise UserError(f"The sweep sets {', '.join(sorted(both))}. Take it out of {VARIABLE}.")
    tracked = ["wandb.enabled=true"]  # so that the trial's own recipe leads to its W&B run
    for key in ("project", "entity"):
        if name := os.environ.get(f"WANDB_{key.upper()}"):
            tracked.append(f"wandb.{key}={name}")
    home, given = take_override("output_dir", [*tracked, *own, *passed])
    return trial_overrides(given, Path(home or HOME / os.environ["WANDB_SWEEP_ID"]) / run)


def drop_checkpoints(finished: RunFolder) -> None:
    """But not what a user keeps among them."""
    from dialsumm.training.checkpoints import OURS

    homes = {finished.rewriter / "checkpoints"}
    for each in (stage for model in finished.read_metrics().training for stage in model.stages):
        places = product(["", *each.roles[:1]], ["", each.stage])
        homes |= {finished.checkpoints(role) / stage for role, stage in places}
    for folder in sorted(homes, reverse=True):  # the deepest first
        for path in list(folder.glob("*")):
            if OURS.fullmatch(path.name):
                storage.remove(path)
        with suppress(OSError):  # gone, or not empty
            folder.rmdir()
