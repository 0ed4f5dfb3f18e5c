"""Where a run stands, and what it needs to go on from there.

checkpoints/step-N/              progress.json; weights and optimiser until training ends
checkpoints/best-N.safetensors   the weights at each of the best validations
"""

import logging
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from accelerate import Accelerator
from safetensors.torch import load_model, save_model
from torch import nn

from dialsumm import storage
from dialsumm.errors import UserError, first_line

# Accelerate warns at every save that tied weights are stored once.
logging.getLogger("accelerate.utils.other").addFilter(
    lambda record: "Removed shared tensor" not in record.getMessage()
)


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0  # spent on steps, without validation and saving
    losses: list[dict[str, Any]] = field(default_factory=list)  # step, loss
    validations: list[dict[str, Any]] = field(default_factory=list)  # step, epoch, scores

    def best(self, count: int) -> list[dict[str, Any]]:
        """The validations with the highest mean score; of equals, the later."""
        ranked = sorted(self.validations, key=lambda entry: fmean(entry["scores"].values()))
        return ranked[::-1][:count]


class Checkpoints:
    def __init__(self, folder: Path, accelerator: Accelerator, keep_best: int) -> None:
        self.folder, self.accelerator, self.keep_best = folder, accelerator, keep_best

    def resume(self, steps: int) -> Progress:
        """Restore the last checkpoint, if there is one, of a run of so many steps."""
        saved = sorted(self.folder.glob("step-*"), key=lambda path: int(path.name[5:]))
        if not saved:
            return Progress()
        progress = Progress(**storage.read_record(saved[-1] / "progress.json"))
        if progress.step < steps:
            try:
                self.accelerator.load_state(str(saved[-1]))
            except Exception as error:  # torch and safetensors each have their own
                raise UserError(f"{saved[-1]} is damaged ({first_line(error)}).") from error
        return progress

    def save(self, progress: Progress, network: nn.Module, last: bool) -> None:
        """Older files go only once the checkpoint that replaces them is whole."""
        if self.accelerator.is_main_process:
            best = [self._best(entry["step"]) for entry in progress.best(self.keep_best)]
            if self._best(progress.step) in best:
                with storage.atomically(self._best(progress.step)) as draft:
                    save_model(network, str(draft))

            current = self.folder / f"step-{progress.step}"
            with storage.atomically(current) as draft:
                if not last:
                    self.accelerator.save_state(str(draft))
                storage.write_record(draft / "progress.json", asdict(progress))

            for pattern in ("step-*", "best-*", ".*.partial"):
                for path in set(self.folder.glob(pattern)) - {current, *best}:
                    storage.remove(path)
        self.accelerator.wait_for_everyone()

    def load_best(self, network: nn.Module, step: int) -> None:
        load_model(network, self._best(step))

    def _best(self, step: int) -> Path:
        return self.folder / f"best-{step}.safetensors"
