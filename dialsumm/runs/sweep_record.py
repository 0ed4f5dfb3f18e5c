"""A sweep's trials.json, as its workers write it and a leaderboard reads it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field, FiniteFloat

from dialsumm import storage
from dialsumm.config.section import Section

LEDGER = "trials.json"

Point = dict[str, Any]  # a value for each parameter


class Objective(Section):
    """What a sweep's file calls its `metric`."""

    name: str
    goal: Literal["maximize", "minimize"]  # no default: W&B's would seek the worst summaries
    target: float | None = None

    def merit(self, score: float) -> float:
        """Higher is better."""
        return score if self.goal == "maximize" else -score


@dataclass
class Trial:
    number: int
    parameters: Point
    folder: str  # within the sweep's
    draw: dict[str, int | float] = field(default_factory=dict)  # what the sampler chose
    state: Literal["running", "finished", "failed"] = "running"  # also if it was interrupted
    score: FiniteFloat | None = None
    error: str | None = None


class SweepRecord(storage.Record):
    name: str
    metric: Objective
    trials: list[Trial]
    identity: dict[str, Any]  # all that decides the trials' scores
    plots: dict[str, str] = Field(default={})  # by file, a hash of what the sweep wrote there
