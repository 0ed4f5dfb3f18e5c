"""A network's losses and validation scores: in progress.json, and a line each in its curves."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from pydantic import BaseModel, FiniteFloat

from dialsumm import storage

Scores = dict[str, FiniteFloat]


class Loss(BaseModel):
    step: int
    loss: float


class Validation(BaseModel):
    step: int
    epoch: int
    scores: Scores

    @property
    def mean(self) -> float:
        return fmean(self.scores.values())


class Progress(storage.Record):
    step: int
    seconds: FiniteFloat  # spent on steps, without validation and saving
    losses: list[Loss]
    validations: list[Validation]

    @classmethod
    def start(cls, **more: Any) -> Self:
        return cls(step=0, seconds=0.0, losses=[], validations=[], **more)

    @property
    def validated(self) -> int:
        """The last step that was."""
        return self.validations[-1].step if self.validations else 0

    @property
    def since_best(self) -> int:
        """How many validations have failed to beat the best one before them, in a row."""
        means = [entry.mean for entry in self.validations]
        return len(means) - 1 - means.index(max(means)) if means else 0

    def ranked(self, count: int) -> list[Validation]:
        """The validations with the highest mean score; of equals, the later."""
        return sorted(self.validations, key=lambda entry: entry.mean)[::-1][:count]


def start_curves(path: Path, progress: Progress) -> None:
    """As of the checkpoint, so that no step that is taken again stands twice."""
    entries: list[Loss | Validation] = [*progress.losses, *progress.validations]
    storage.write_text(path, "".join(map(_line, sorted(entries, key=lambda entry: entry.step))))


def extend_curves(path: Path, entry: Loss | Validation) -> None:
    with path.open("a", encoding="utf-8", newline="\n") as file:
        file.write(_line(entry))


def _line(entry: Loss | Validation) -> str:
    return json.dumps({"format": storage.FORMAT, **entry.model_dump()}) + "\n"
