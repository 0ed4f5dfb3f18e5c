"""Where a run stands, and what it needs to go on from there, under any strategy.

checkpoints/step-N/              progress.json; weights and optimiser until training ends
checkpoints/best-N.safetensors   the weights at each of the best validations
"""

import re
from pathlib import Path

from safetensors.torch import save_file

from dialsumm import storage
from dialsumm.nn.weights import load_weights, read_tensors, save_weights
from dialsumm.training.curves import Progress
from dialsumm.training.distributed.processes import from_first, wait_for_all
from dialsumm.training.stepping import Stepper

PROGRESS, WEIGHTS, OPTIMIZER = "progress.json", "model.safetensors", "optimizer.safetensors"
OURS = re.compile(r"step-\d+|best-\d+\.safetensors|\.(step|best)-\d+\..*partial")


class Checkpoints:
    """All processes call, and the first writes. A file goes only once its successor is whole."""

    def __init__(self, folder: Path, stepper: Stepper) -> None:
        self.folder, self.stepper, self.accelerator = folder, stepper, stepper.accelerator

    def resume(self) -> Progress:
        """Restore the last checkpoint, if there is one."""
        saved = from_first(self.accelerator, lambda: self._ours("step-*"))
        if not saved:
            return Progress.start()
        last = self._path(max(int(path.name[5:]) for path in saved))
        progress = Progress.read(last / PROGRESS)
        if not self.is_over(progress):
            load_weights(self.stepper.network, last / WEIGHTS)
            if progress.step < self.stepper.steps:
                self.stepper.load_state(read_tensors(last / OPTIMIZER))
        wait_for_all(self.accelerator)
        return progress

    def is_over(self, progress: Progress) -> bool:
        """Whether training is over: its last step is validated, or its patience has run out."""
        stepper = self.stepper
        return (
            progress.validated == stepper.steps or progress.since_best == stepper.settings.patience
        )

    def save(self, progress: Progress) -> None:
        self.stepper.gather()
        state = self.stepper.state() if progress.step < self.stepper.steps else {}

        def write() -> None:
            with storage.atomically(self._path(progress.step)) as draft:
                progress.write(draft / PROGRESS)
                save_weights(self.stepper.network, draft / WEIGHTS)
                if state:
                    save_file(state, draft / OPTIMIZER)
            self._prune(progress)

        from_first(self.accelerator, write)

    def add_validation(self, progress: Progress) -> None:
        """To the checkpoint of its step."""

        def write() -> None:
            if (newest := best_weights(self.folder, progress.step)) in self._best(progress):
                with storage.atomically(newest) as draft:
                    save_weights(self.stepper.network, draft)
            progress.write(self._path(progress.step) / PROGRESS)
            self._prune(progress)
            if self.is_over(progress):
                for name in (WEIGHTS, OPTIMIZER):
                    storage.remove(self._path(progress.step) / name)

        from_first(self.accelerator, write)

    def _prune(self, progress: Progress) -> None:
        kept = {self._path(progress.step), *self._best(progress)}
        for path in self._ours("*") - kept:
            storage.remove(path)

    def _ours(self, pattern: str) -> set[Path]:
        """Not what a user keeps beside them, such as step-500-copy."""
        return {path for path in self.folder.glob(pattern) if OURS.fullmatch(path.name)}

    def _best(self, progress: Progress) -> list[Path]:
        kept = progress.ranked(self.stepper.settings.keep_best)
        return [best_weights(self.folder, entry.step) for entry in kept]

    def _path(self, step: int) -> Path:
        return self.folder / f"step-{step}"


def best_weights(folder: Path, step: int) -> Path:
    return folder / f"best-{step}.safetensors"
