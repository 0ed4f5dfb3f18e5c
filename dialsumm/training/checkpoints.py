"""Where a run stands, and what it needs to go on from there.

checkpoints/step-N/              progress.json; weights and optimiser until training ends
checkpoints/best-N.safetensors   the weights at each of the best validations
"""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from dialsumm import storage
from dialsumm.errors import UserError
from dialsumm.training.stepping import Stepper
from dialsumm.weights import load_weights, save_weights
from dialsumm_eval.errors import first_line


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
    def __init__(self, folder: Path, stepper: Stepper) -> None:
        self.folder, self.stepper = folder, stepper
        scaler = stepper.accelerator.scaler
        self._states = {"optimizer": stepper.optimizer, **({"scaler": scaler} if scaler else {})}

    def resume(self) -> Progress:
        """Restore the last checkpoint, if there is one."""
        saved = sorted(self.folder.glob("step-*"), key=lambda path: int(path.name[5:]))
        if not saved:
            return Progress()
        progress = Progress(**storage.read_record(saved[-1] / "progress.json"))
        if progress.step < self.stepper.steps:
            load_weights(self.stepper.network, saved[-1] / "model.safetensors")
            try:
                states = torch.load(saved[-1] / "optimizer.pt", "cpu", weights_only=True)
                for name, part in self._states.items():
                    part.load_state_dict(states[name])
            except Exception as error:  # of the archive, or of what is in it
                raise UserError(f"{saved[-1]} is damaged ({first_line(error)}).") from error
        return progress

    def save(self, progress: Progress) -> None:
        """Older files go only once the checkpoint that replaces them is whole."""
        stepper = self.stepper
        if stepper.accelerator.is_main_process:
            kept = progress.best(stepper.settings.keep_best)
            best = [best_weights(self.folder, entry["step"]) for entry in kept]
            if (newest := best_weights(self.folder, progress.step)) in best:
                with storage.atomically(newest) as draft:
                    save_weights(stepper.network, draft)

            current = self.folder / f"step-{progress.step}"
            with storage.atomically(current) as draft:
                storage.write_record(draft / "progress.json", asdict(progress))
                if progress.step < stepper.steps:
                    save_weights(stepper.network, draft / "model.safetensors")
                    states = {name: part.state_dict() for name, part in self._states.items()}
                    torch.save(states, draft / "optimizer.pt")

            for pattern in ("step-*", "best-*", ".*.partial"):
                for path in set(self.folder.glob(pattern)) - {current, *best}:
                    storage.remove(path)
        stepper.accelerator.wait_for_everyone()


def best_weights(folder: Path, step: int) -> Path:
    return folder / f"best-{step}.safetensors"
