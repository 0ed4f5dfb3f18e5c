"""A finished run, read as entries of a leaderboard. Only its recipe and scores must be there."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from statistics import fmean
from typing import Any, Self

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, ValidationError, model_validator

from dialsumm import storage
from dialsumm.config.recipe import Recipe
from dialsumm.errors import UserError
from dialsumm.runs.example_file import FILE, ExampleFile
from dialsumm.runs.fingerprints import digest
from dialsumm.runs.folder import INCIDENTAL, RunFolder, scored_split
from dialsumm.runs.objective import MEAN, objectives
from dialsumm.runs.record import RunRecord
from dialsumm_eval import InputError, Report
from dialsumm_eval.common.errors import first_line
from dialsumm_eval.leaderboard import Entry, Texts, Training
from dialsumm_eval.leaderboard.entries import Checkpoint

log = logging.getLogger(__name__)

METHODS = "rac", "both", "iur", "coref", "salience"
NO_SETTINGS = INCIDENTAL | {"name", "seed", "eval"}

_UNKNOWN = RunRecord(data={}, starts=[])

Scores = dict[str, FiniteFloat]


class _Group(BaseModel):
    count: int
    scores: Scores


class _Renamed(BaseModel):
    count: int
    change: Scores = {}
    p_value: Scores = {}
    mean_absolute_change: Scores = {}

    def __str__(self) -> str:
        if not self.count:
            return "no speaker has a name that can be changed"
        change, size = self.change["rouge1"], self.mean_absolute_change["rouge1"]
        return (
            f"ROUGE-1 {change:+.2f} (p={self.p_value['rouge1']:.3f}) on {self.count} examples, "
            f"which move by {size:.2f} on average"
        )


class _Details(BaseModel):
    count: int
    test_set: str
    dialogues: str
    signatures: dict[str, str]
    intervals: dict[str, tuple[FiniteFloat, FiniteFloat]]
    breakdowns: dict[str, dict[str, _Group]]
    checkpoint_scores: list[Scores]
    overlap: int | None = None  # format 1 did not count it
    renamed: _Renamed | None = None


class _Validation(BaseModel):
    step: int
    epoch: int
    scores: Scores


class _Search(BaseModel):
    decode: dict[str, Any]
    scores: Scores


class _Model(BaseModel):
    roles: list[str]
    step: int
    seconds: FiniteFloat
    validations: list[_Validation]
    best: list[_Validation] = []
    tuning: list[_Search] = []


class _Metrics(BaseModel):
    """The parts of metrics.json that are shown. Damage is met here, not halfway through a page."""

    scores: dict[str, Scores] = Field(
        min_length=1, validation_alias=AliasChoices("test", "validation")
    )
    details: dict[str, _Details]
    training: list[_Model]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for role, scores in self.scores.items():
            breakdowns = self.details[role].breakdowns.values()
            groups = (group.scores for each in breakdowns for group in each.values())
            if not scores or any(each.keys() != scores.keys() for each in groups):
                raise ValueError(f"scores of {role} are missing")
        return self


class FinishedRun:
    def __init__(
        self, folder: RunFolder, name: str, note: Callable[[str], None] = log.warning
    ) -> None:
        """`name` tells the folder from those beside it. `note` hears of parts that are damaged."""
        if not folder.metrics.exists():
            raise UserError(f"{folder.path} is not finished.")
        self.folder, self.name, self.note = folder, name, note
        self.record = RunRecord.read(folder.record) if folder.record.exists() else _UNKNOWN
        self.recipe = recipe = folder.stored_recipe()
        if recipe.rewriter:
            raise UserError(f"{folder.path} holds a rewriter, which writes no summaries.")
        self.settings = _settings(recipe)
        used = (f"{each.processes} × {each.hardware}" for each in self.record.starts)
        self.hardware = " and ".join(dict.fromkeys(each.removeprefix("1 × ") for each in used))
        metrics = storage.read_record(folder.metrics)
        self.split = scored_split(metrics)
        try:
            self.metrics = _Metrics.model_validate(metrics)
            self.objective = objectives(self.metrics.model_dump(include={"training"})).get(MEAN)
            self.entries = list(map(self._entry, self.metrics.scores))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise UserError(f"{folder.metrics} is damaged ({_gist(error)}).") from error

    @property
    def validation(self) -> tuple[str, str]:
        """What its validation scores are of."""
        data, hashes = self.recipe.data, self.record.data
        return ", ".join(data.roles), hashes.get("validation", f"{data.name} {data.max_eval}")

    def remarks(self) -> Iterator[str]:
        """On what a table of scores does not show."""
        for model in self.metrics.training:
            if model.tuning[1:]:
                chosen = " ".join(f"decode.{k}={x}" for k, x in model.tuning[0].decode.items())
                yield f"Chosen on validation ({', '.join(model.roles)}): {chosen}"
        for role, details in self.metrics.details.items():
            if details.renamed:
                yield f"With the speakers renamed ({role}): {details.renamed}"

    def _entry(self, role: str) -> Entry:
        recipe, details = self.recipe, self.metrics.details[role]
        [model] = [each for each in self.metrics.training if role in each.roles]
        network = recipe.system, recipe.model.backbone, recipe.model.pretrained
        return Entry(
            **details.model_dump(exclude={"checkpoint_scores", "overlap", "renamed"}),
            overlap=details.overlap if model.step else None,
            system=recipe.name,
            source=self.name,
            dataset=recipe.data.name,
            split=self.split,
            role=role,
            scores=self.metrics.scores[role],
            report=self._report(role, details),
            texts=partial(self._texts, role, details.count),
            checkpoints=len(details.checkpoint_scores),
            seed=recipe.seed,
            settings=self.settings,
            search=self._search(model),
            family=repr((*network, recipe.data.max_train, self.record.data.get("train"))),
            additions=[name for name in METHODS if getattr(recipe, name)],
            training=Training(
                *(model.step, model.seconds, self.hardware, len(model.roles)),
                *(self._curve, self.validation),
            ),
        )

    def _search(self, model: _Model) -> dict[str, Any]:
        used = self.recipe.decode.model_dump(exclude={"batch_tokens"})
        if self.record.starts:
            used["precision"] = self.record.starts[-1].decode_precision
        used |= model.tuning[0].decode if model.tuning else {}
        return {f"decode.{key}": value for key, value in used.items()}

    @cached_property
    def _curve(self) -> list[Checkpoint]:
        """A model of all roles is validated on their mean, so models of one role are joined."""
        return [
            Checkpoint(
                together[0].epoch,
                sum(each.step for each in together),
                fmean(each.scores["rouge1"] for each in together),
            )
            for together in zip(*(each.validations for each in self.metrics.training), strict=False)
        ]

    def _report(self, role: str, details: _Details) -> Report | None:
        path = self.folder.predictions / f"{self.split}.{role}.report.json"
        if not path.exists():
            return None
        try:
            report, scores = Report.load(path), details.checkpoint_scores[0]
            fits = report.test_set == details.test_set and report.scores.keys() == scores.keys()
            if fits and all(abs(report.scores[name] - scores[name]) < 1e-6 for name in scores):
                return report
        except (InputError, LookupError, TypeError, ValueError, AttributeError):
            pass
        self.note(
            f"{path} is damaged or another run's, so the run has no paired tests or examples."
        )
        return None

    def _texts(self, role: str, count: int) -> Texts:
        path, summaries = self.folder.predictions / f"{self.split}.{role}.txt", []
        try:
            if path.exists():
                summaries = path.read_bytes().decode().split("\n")[:-1]
        except (OSError, ValueError) as error:
            self.note(f"{path} is damaged ({first_line(error)}).")
        examples = self._stored.examples(role) if self._stored else []
        if {len(summaries), len(examples)} <= {0, count}:
            return Texts(summaries, examples)
        self.note(f"{path.parent} lacks some of its {count} {role} examples, so none is shown.")
        return Texts()

    @cached_property
    def _stored(self) -> ExampleFile | None:
        path = self.folder.predictions / FILE
        try:
            return ExampleFile.read(path) if path.exists() else None
        except UserError as error:
            self.note(str(error))
            return None


def tell_roles_apart(runs: Iterable[FinishedRun]) -> None:
    """Where runs gave the turns of the same text other roles, that becomes one of their settings.

    They still share a table. A run of format 1 has no record of its roles, and so no say.
    """
    alike = defaultdict(list)
    for run in runs:
        if run.record.roles:
            alike[tuple(run.record.data.values())].append(run)
    for group in alike.values():
        digests = [digest(run.record.roles.values())[:6] for run in group]
        if len(set(digests)) > 1:
            for run, each in zip(group, digests, strict=True):
                run.settings["turns' roles"] = each


def _settings(recipe: Recipe) -> dict[str, Any]:
    """What decides a run's scores. A `decode` key that `tune` tries anyway does not."""
    tried = {
        f"decode.{key}"
        for key, values in recipe.tune or ()
        if values and getattr(recipe.decode, key) in values
    }
    return {
        key: value
        for key, value in recipe.flat().items()
        if value is not None and not {key, key.partition(".")[0]} & (NO_SETTINGS | tried)
    }


def _gist(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return first_line(error)
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
