"""A trial is a run that spends time and disk only on what a sweep needs."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product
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
