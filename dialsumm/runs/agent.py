"""A run that a W&B agent started. Every process reads the same from its environment."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from dialsumm.config.recipe import split_override, take_override
from dialsumm.errors import UserError
from dialsumm.runs.trial import HOME, trial_overrides

VARIABLE = "DIALSUMM_OVERRIDES"


def agent_run() -> str | None:
    """The id of the W&B run."""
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
