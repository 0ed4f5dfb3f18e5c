"""A finished run, read as entries of a leaderboard. Only its recipe and scores must be there."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from statistics import fmean
from typing import Any

from dialsumm.config.recipe import Recipe, is_among
from dialsumm.config.system import ADDITIONS
from dialsumm.errors import UserError, first_line
from dialsumm.runs.fingerprints import digest
from dialsumm.runs.folder import INCIDENTAL, RunFolder
from dialsumm.runs.objective import MEAN, objectives
from dialsumm.runs.records import Details, ExampleFile, Renaming, RunRecord, TrainingRecord
from dialsumm_eval import Report, leaderboard
from dialsumm_eval.leaderboard import Entry, ShownExample, Texts
from dialsumm_eval.leaderboard.entries import Checkpoint

log = logging.getLogger(__name__)

REPORTED = {"count", "test_set", "dialogues", "signatures", "intervals", "breakdowns"}
NO_SETTINGS = INCIDENTAL | {"name", "seed", "eval"}

_UNKNOWN = RunRecord(data={}, starts=[])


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
        if evaluated := self.record.evaluated:
            self.settings["evaluation"] = True  # or it would pass for one more seed of its run
            for key, values in evaluated.tuned.items():  # of which each seed has its own choice
                self.settings.pop(f"decode.{key}", None)
                self.settings.setdefault(f"tune.{key}", values)
        used = (f"{each.processes} × {each.hardware}" for each in self.record.starts)
        self.hardware = " and ".join(dict.fromkeys(each.removeprefix("1 × ") for each in used))
        self.metrics = folder.read_metrics()
        self.split = self.metrics.split
        try:
            self.objective = objectives(self.metrics).get(MEAN)
            self.entries = list(map(self._entry, self.metrics.scores))
        except (LookupError, ValueError) as error:  # a score is missing from one of its lists
            raise UserError(f"{folder.metrics} is damaged ({first_line(error)}).") from error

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
                yield f"With the speakers renamed ({role}): {_in_words(details.renamed)}"

    def _entry(self, role: str) -> Entry:
        recipe, details = self.recipe, self.metrics.details[role]
        model = self.metrics.training_of(role)
        network = recipe.system, recipe.model.backbone, recipe.model.pretrained
        return Entry(
            **details.model_dump(include=REPORTED),
            legend=details.legend,
            overlap=details.overlap if model.step or self.record.evaluated else None,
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
            additions=[name for name in ADDITIONS if getattr(recipe, name)],
            training=None if self.record.evaluated else self._cost(model),
        )

    def _cost(self, model: TrainingRecord) -> leaderboard.Training:
        return leaderboard.Training(
            sum(stage.step for stage in model.stages),
            sum(stage.seconds for stage in model.stages),
            *(self.hardware, len(model.roles), self._curve, self.validation),
        )

    def _search(self, model: TrainingRecord) -> dict[str, Any]:
        used = self.recipe.decode.model_dump(exclude={"batch_tokens"})
        if self.record.starts:
            used["precision"] = self.record.starts[-1].decode_precision
        return {f"decode.{key}": value for key, value in (used | model.search).items()}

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
            if "rouge1" in together[0].scores  # a system may validate by scores of its own
        ]

    def _report(self, role: str, details: Details) -> Report | None:
        path = self.folder.report(self.split, role)
        if not path.exists():
            return None
        try:
            report, scores = Report.load(path), details.checkpoint_scores[0]
            fits = report.test_set == details.test_set and report.scores.keys() == scores.keys()
            if fits and all(abs(report.scores[name] - scores[name]) < 1e-6 for name in scores):
                return report
        except (UserError, LookupError, TypeError, ValueError, AttributeError):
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
        examples = list(shown_examples(self._stored, role)) if self._stored else []
        if {len(summaries), len(examples)} <= {0, count}:
            return Texts(summaries, examples)
        self.note(f"{path.parent} lacks some of its {count} {role} examples, so none is shown.")
        return Texts()

    @cached_property
    def _stored(self) -> ExampleFile | None:
        path = self.folder.examples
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
        if value is not None and not is_among(key, NO_SETTINGS | tried)
    }


def _in_words(renamed: Renaming) -> str:
    if not renamed.count:
        return "no speaker has a name that can be changed"
    change, size = renamed.change["rouge1"], renamed.mean_absolute_change["rouge1"]
    return (
        f"ROUGE-1 {change:+.2f} (p={renamed.p_value['rouge1']:.3f}) on {renamed.count} examples, "
        f"which move by {size:.2f} on average"
    )


def shown_examples(stored: ExampleFile, entry: str) -> Iterator[ShownExample]:
    for number, role in stored.order.get(entry, []):
        each = stored.dialogues[number]
        shown = each.summaries[role], each.turns, each.rewritten, each.weights
        yield ShownExample(each.id, *shown, speaker=role * (role != entry))
