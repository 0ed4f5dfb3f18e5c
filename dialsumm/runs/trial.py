"""A trial is a run that spends time and disk only on what a sweep needs."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dialsumm import storage
from dialsumm.runs.folder import RunFolder

HOME = Path("runs/sweeps")
LEAN = ("eval.metrics=rouge,bleu", "train.keep_best=1")


def trial_overrides(given: Sequence[str], folder: Path) -> list[str]:
    return [*LEAN, *given, f"output_dir={folder}"]


def drop_checkpoints(finished: RunFolder) -> None:
    """But not what a user keeps among them."""
    from dialsumm.training.checkpoints import OURS

    home, models = finished.path / "checkpoints", storage.read_record(finished.metrics)["training"]
    by_role = [home / role for model in models for role in model.get("roles", ())]
    for folder in (*by_role, home, finished.rewriter / "checkpoints"):
        for path in list(folder.glob("*")):
            if OURS.fullmatch(path.name):
                storage.remove(path)
        with suppress(OSError):  # gone, or not empty
            folder.rmdir()
