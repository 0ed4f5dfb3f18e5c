"""A metric is per-example statistics and a signature. `resampling` aggregates the statistics."""

from dataclasses import dataclass

import numpy as np

VERSION = 1  # raise it with any change that moves a score


@dataclass(frozen=True)
class Measurement:
    """One metric's result. Statistics have a row an example, and rows can be added up."""

    statistics: dict[str, np.ndarray]  # by the name of the score
    settings: dict[str, object]

    @property
    def signature(self) -> str:
        fields = {**self.settings, "version": VERSION}
        return "|".join(f"{key}:{value}" for key, value in fields.items())
