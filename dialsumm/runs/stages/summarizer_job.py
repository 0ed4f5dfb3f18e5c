"""The stages that any summarizer goes through once it is trained: tune, summarize, score."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial

from dialsumm import storage
from dialsumm.data.splits import Splits
from dialsumm.data.tasks import check_roles, tasks_for
from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.editor import Editor
from dialsumm.runs.fingerprints import Fingerprints, TrainingSet
from dialsumm.runs.records import ExampleFile, Metrics, Renaming, TrainingRecord
from dialsumm.runs.stages import predicting
from dialsumm.runs.stages.editing import edit_splits
from dialsumm.runs.stages.examples import collect_examples
from dialsumm.runs.stages.job import Job
from dialsumm.runs.stages.predicting import Predictions
from dialsumm.runs.stages.robustness import effect_of_renaming
from dialsumm.runs.stages.tuning import tune_search
from dialsumm.systems.base import System
from dialsumm.training.curves import Scores
from dialsumm.training.distributed.processes import from_first
from dialsumm_eval import Report, Scorer

log = logging.getLogger(__name__)


class SummarizerJob(Job):
    editor: Editor
    inputs: Splits  # what the model reads: the splits, after any rewriting
    examples: ExampleFile

    def take(self, splits: Splits, trained_on: Sequence[Dialogue] | None) -> None:
        self.splits, self.hashes = splits, Fingerprints.of(splits)
        check_roles(splits, self.recipe.data.roles)
        self._scorer()  # refuses a wrong option before a folder is made
        self.seen = TrainingSet(trained_on) if trained_on else None
        self.overlap = self.seen.overlaps(splits, "dialogues") if self.seen else {}
        self.training: list[TrainingRecord] = []  # for each model
        self.predictions: dict[str, list[Predictions]] = {}  # by role, best first
        self.reports: dict[str, list[Report]] = {}  # of those
        self.renamed: dict[str, Renaming] = {}  # by role: what other names do to the best
        self.validated: dict[str, dict[str, Predictions]] = {}  # by card, for the present weights

    @abstractmethod
    def open_editor(self) -> Editor:
        """What rewrites the dialogues for its models."""

    @abstractmethod
    def run_model(self, roles: list[str]) -> TrainingRecord:
        """Get the system for these roles, and `test` it."""

    def work(self) -> None:
        from_first(self.accelerator, self._check_metrics)
        self.edit()
        for roles in self.recipe.role_groups:
            self.validated.clear()
            self.training.append(self.run_model(roles))

        log.info("Scoring: %s.", ", ".join(self.recipe.eval.metrics))
        best = {entry: each[0] for entry, each in self.predictions.items()}
        store = partial(predicting.store_predictions, self.folder.predictions, self.split, best)
        from_first(self.accelerator, store)
        scorer = self._scorer()
        for entry, predictions in self.predictions.items():
            self.reports[entry] = [each.score(scorer) for each in predictions]

    def score(self) -> Metrics:
        scores, details = {}, {}
        for entry, reports in self.reports.items():
            with storage.atomically(self.folder.report(self.split, entry)) as draft:
                reports[0].save(draft)
            best = self.predictions[entry][0]
            scores[entry] = predicting.mean_scores(reports)
            details[entry] = predicting.describe(entry, best, reports, self.seen)
            if entry in self.renamed:
                details[entry].renamed = self.renamed[entry]
        self.examples.write(self.folder.examples, indent=None)
        found = {self.split: scores, "overlap": self.overlap, "editing": self.editing}
        given = {key: value for key, value in found.items() if value}
        return Metrics.model_validate(given | {"details": details, "training": self.training})

    def edit(self) -> None:
        self.editor = self.open_editor()
        self.inputs, self.editing = edit_splits(self.accelerator, self.editor, self.splits)

    def validate(self, system: System, roles: list[str]) -> Scores:
        found = self._predict(system, roles, "validation")
        self.validated[system.card.model_dump_json()] = found
        return predicting.validation_scores(found)

    def tune(self, system: System, training: TrainingRecord, known: Scores | None = None) -> None:
        """`known` are the validation scores of its present search."""
        if self.recipe.tune:
            validate = partial(self.validate, system, training.roles)
            training.tuning = tune_search(system, self.recipe.tune, validate, known or validate())

    def test(self, system: System, roles: list[str], best: bool = True) -> None:
        accelerator, recipe, dialogues = self.accelerator, self.recipe, self.splits[self.split]
        found = self._predict(system, roles, self.split)
        for entry, each in found.items():
            self.predictions.setdefault(entry, []).append(each)
        if best:
            shown = recipe.data.roles, dialogues, self.inputs[self.split]
            self.examples = collect_examples(accelerator, system, *shown)
        if best and recipe.eval.renamed:
            options = recipe.eval.model_dump(include={"protocol", "multi_reference"})
            given = Scorer(["rouge"], **options), self.editor, dialogues, found
            self.renamed |= effect_of_renaming(accelerator, system, *given)

    def _check_metrics(self) -> None:
        """A metric that cannot run should fail now, not after training."""
        scorer = self._scorer()
        for entry in self.recipe.data.roles:
            scorer.load([task.references for task in tasks_for(self.splits[self.split], entry)])

    def _predict(self, system: System, roles: list[str], split: str) -> dict[str, Predictions]:
        if split == "validation" and (known := self.validated.get(system.card.model_dump_json())):
            return known
        dialogues, title = (self.splits[split], self.inputs[split]), f"Summarizing the {split} set"
        return predicting.predict(self.accelerator, system, roles, *dialogues, title)

    def _scorer(self) -> Scorer:
        return self.recipe.eval.scorer(device=str(self.accelerator.device), share=self.share)
