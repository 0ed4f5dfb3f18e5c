"""What a run stores as JSON. Each file is written from, and read into, one of these."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from dialsumm import storage
from dialsumm.errors import UserError
from dialsumm.training.curves import Progress, Scores, Validation
from dialsumm_eval import Label

RECORD = "run.json"


class Start(BaseModel):
    versions: dict[str, str | None]
    hardware: str
    processes: int
    strategy: str
    train_precision: str | None = None
    decode_precision: str


class Evaluated(BaseModel):
    model: str  # its folder, or its name on the Hub
    hash: str  # of its files and its search
    # By key of `decode`, the values among which its run chose the one that is used.
    tuned: dict[str, list[int | float]] = Field(default={})


class RunRecord(storage.Record):
    """run.json: the data that the run read, and where it ran."""

    data: dict[str, str]  # by split, a hash of the text
    roles: dict[str, str] = Field(default={})  # and one of the turns' roles, which format 1 lacks
    evaluated: Evaluated | None = None  # none, where the run trained its own model
    starts: list[Start]


def is_run(folder: Path) -> bool:
    """Other programs write a run.json too. One of a later format is refused."""
    try:
        RunRecord.read(folder / RECORD)
    except storage.LaterFormatError:
        raise
    except UserError:
        return False
    return True


class Search(BaseModel):
    decode: dict[str, Any]
    scores: Scores


class TrainingRecord(Progress):
    """Of one model's last stage."""

    roles: list[str] = Field(default=[])  # a rewriter has none
    stage: str = ""
    earlier: list["TrainingRecord"] = Field(default=[])  # the stages before it
    pairs: int | None = None  # that a rewriter's examples were taken from
    examples: int | None = None
    cut_dialogues: int | None = None
    cut_references: int | None = None
    best: list[Validation] = Field(default=[])
    tuning: list[Search] = Field(default=[])  # best first
    decode: dict[str, Any] = Field(default={})  # where an evaluated model's is not the recipe's
    threshold: float | None = None  # a rewriter's

    @property
    def stages(self) -> list["TrainingRecord"]:
        return [*self.earlier, self]

    @property
    def search(self) -> dict[str, Any]:
        """The `decode` settings that took the place of the recipe's."""
        return self.decode | (self.tuning[0].decode if self.tuning else {})


class Subset(BaseModel):
    count: int
    scores: Scores


class Renaming(BaseModel):
    """What other names for the speakers do to the scores."""

    count: int
    change: Scores = {}
    p_value: Scores = {}
    mean_absolute_change: Scores = {}


class Details(Subset):
    """The best checkpoint's report for one role, each kept one's scores, and what was cut."""

    signatures: dict[str, str]
    legend: dict[str, Label] = Field(default={})  # format 1 has none
    test_set: str
    intervals: dict[str, tuple[FiniteFloat, FiniteFloat]]
    breakdowns: dict[str, dict[str, Subset]]
    dialogues: str
    overlap: int | None = None  # unknown in format 1, and without the training set
    checkpoint_scores: list[Scores]
    cut_dialogues: int
    cut_summaries: int
    renamed: Renaming | None = None


class Metrics(storage.Record):
    """metrics.json. Scores are by role or, for a rewriter, by kind of pair."""

    test: dict[str, Scores] = Field(default={})
    validation: dict[str, Scores] = Field(default={})  # in place of `test`
    unchanged: dict[str, Scores] = Field(default={})  # the scores of leaving each turn as it is
    details: dict[str, Details] = Field(default={})
    overlap: dict[str, int] = Field(default={})
    training: list[TrainingRecord]
    editing: dict[str, dict[str, int]] = Field(default={})

    @property
    def split(self) -> str:
        return "validation" if self.validation else "test"

    @property
    def scores(self) -> dict[str, Scores]:
        return self.validation or self.test

    def training_of(self, role: str) -> TrainingRecord:
        return next(each for each in self.training if role in each.roles or not each.roles)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        """So that damage is met here, and not halfway through a page."""
        if not self.scores:
            raise ValueError("it has no scores")
        trained = {role for each in self.training for role in each.roles}
        for role, scores in {} if self.unchanged else self.scores.items():
            if not (scores and role in self.details and role in trained):
                raise ValueError(f"parts of {role} are missing")
            subsets = (x for each in self.details[role].breakdowns.values() for x in each.values())
            if any(each.scores.keys() != scores.keys() for each in subsets):
                raise ValueError(f"scores of {role} are missing")
        return self


class ShownDialogue(BaseModel):
    id: str
    turns: list[tuple[str, str]]  # speaker and text
    summaries: dict[str, list[str]]
    rewritten: dict[int, str]  # the turns that the model read in other words, by index
    weights: dict[str, list[float]]  # RAC's, by role, on each turn that the model read


class ExampleFile(storage.Record):
    """predictions/examples.json: the test dialogues and references, for showing."""

    dialogues: list[ShownDialogue]
    order: dict[str, list[tuple[int, str]]]  # by entry of data.roles: each dialogue and role

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for number, role in (pair for pairs in self.order.values() for pair in pairs):
            if not (0 <= number < len(self.dialogues) and role in self.dialogues[number].summaries):
                raise ValueError("an example has no reference")
        return self
