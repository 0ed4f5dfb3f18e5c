"""What a leaderboard is made from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from dialsumm_eval.corpus import Turns
from dialsumm_eval.metrics import own_legend
from dialsumm_eval.metrics.metric import Label
from dialsumm_eval.report import Report

Settings = Mapping[str, Any]  # by dotted key


@dataclass(frozen=True)
class ShownExample:
    """A test example, and what one system made of its dialogue."""

    id: str
    references: Sequence[str]
    turns: Turns = ()
    rewritten: Mapping[int, str] = field(default_factory=dict)  # by the turn's index
    weights: Mapping[str, Sequence[float]] = field(default_factory=dict)  # by role; none once cut
    speaker: str = ""  # whom the summary is about, where each speaker has one


class Texts(NamedTuple):
    """In the test set's order. Either is empty where it was not kept."""

    summaries: Sequence[str] = ()
    examples: Sequence[ShownExample] = ()


class Checkpoint(NamedTuple):
    epoch: int
    step: int  # of all the run's models together
    rouge1: float  # on the validation set, as the mean over the run's roles


@dataclass(frozen=True)
class Training:
    steps: int
    seconds: float
    hardware: str = ""
    roles: int = 1  # that share this cost
    curve: Sequence[Checkpoint] = ()
    validation: tuple[str, str] = ("", "")  # the curve's roles, and a digest of its examples


@dataclass(frozen=True, eq=False)
class Entry:
    """The results of one run, or one file of predictions, for one role."""

    system: str
    source: str  # the folder or the file
    dataset: str
    role: str
    test_set: str  # a digest of the references, or else of the dialogues
    count: int
    scores: Mapping[str, float]
    signatures: Mapping[str, str]  # by metric
    intervals: Mapping[str, Sequence[float]]
    legend: Mapping[str, Label] = field(default_factory=dict)  # by score; format 1 kept none
    split: str = "test"  # or validation, while settings are being chosen
    breakdowns: Mapping[str, Any] = field(default_factory=dict)  # as a report has them
    report: Report | None = None  # without it there is no paired test
    texts: Callable[[], Texts] = Texts  # called only for the systems whose examples are shown
    dialogues: str | None = None  # a digest, where they are known
    checkpoints: int = 1  # that `scores` is the mean of; all else is the best one's
    overlap: int | None = None  # examples whose dialogue it was trained on, where that is known
    seed: int | None = None
    settings: Settings = field(default_factory=dict)  # all that decides the summaries but the seed
    search: Settings = field(default_factory=dict)  # as it was used, after any tuning
    family: str = ""  # what a system and its baseline share: the network and its training data
    additions: Sequence[str] = ()  # the sections of the settings that a baseline lacks
    training: Training | None = None  # none for an outside system

    @classmethod
    def of(cls, report: Report, **known: Any) -> Self:
        known |= {**report.to_dict(), "legend": report.legend}
        return cls(**known, report=report)

    def label(self, score: str) -> Label:
        return self.legend.get(score) or own_legend().get(score) or Label("", score)


@dataclass(frozen=True)
class Sweep:
    """Validation scores under different settings."""

    name: str
    metric: str
    trials: Sequence[tuple[Settings, float]]

    @property
    def parameters(self) -> list[str]:
        return differing(settings for settings, _ in self.trials) if self.trials else []


def differing(settings: Iterable[Settings]) -> list[str]:
    """The keys that do not have one value in all."""
    first, *others = settings
    keys = dict.fromkeys(key for each in (first, *others) for key in each)
    return [key for key in keys if any(each.get(key) != first.get(key) for each in others)]
