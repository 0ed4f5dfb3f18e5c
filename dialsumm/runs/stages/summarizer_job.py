"""The stages of a summarizer's run: edit, train, tune the search, summarize, score."""

import logging
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from accelerate.utils import set_seed

from dialsumm import storage
from dialsumm.config.recipe import Recipe
from dialsumm.config.system import SystemSettings
from dialsumm.data.batching import plan_steps
from dialsumm.data.splits import Splits, load_splits
from dialsumm.data.tasks import check_roles, tasks_for
from dialsumm.models.card import Card
from dialsumm.models.transformer import Transformer
from dialsumm.nn.weights import load_weights
from dialsumm.rewriting.editor import Editor
from dialsumm.runs.example_file import FILE, ExampleFile
from dialsumm.runs.fingerprints import Fingerprints, TrainingSet
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.stages import evaluation
from dialsumm.runs.stages.editing import edit_splits, open_editor
from dialsumm.runs.stages.evaluation import Outputs
from dialsumm.runs.stages.examples import collect_examples
from dialsumm.runs.stages.robustness import effect_of_renaming
from dialsumm.runs.stages.tasks import training_choices
from dialsumm.runs.stages.tuning import tune_search
from dialsumm.runs.tracking import Tracker
from dialsumm.systems.model import Abstractive, Model, create
from dialsumm.training.checkpoints import Progress, best_weights
from dialsumm.training.distributed.processes import from_first, map_shared
from dialsumm.training.distributed.strategies import make_stepper
from dialsumm.training.loop import train
from dialsumm_eval import Report, Scorer

log = logging.getLogger(__name__)


class SummarizerJob:
    accelerator: Accelerator
    tracker: Tracker
    editor: Editor
    inputs: Splits  # what the model reads: the splits, after any rewriting
    examples: ExampleFile

    def __init__(self, recipe: Recipe, folder: RunFolder) -> None:
        self.recipe, self.folder, self.splits = recipe, folder, load_splits(recipe.data)
        self.split = recipe.eval.split  # the one that the run is scored on
        check_roles(self.splits, recipe.data.roles)
        self.hashes = Fingerprints.of(self.splits)
        self.seen = TrainingSet(self.splits["train"])
        self.overlap = self.seen.overlaps(self.splits, "dialogues")
        self.editing: dict[str, Any] = {}  # counts of what was rewritten
        self.training: list[dict[str, Any]] = []  # for each model
        self.outputs: dict[str, list[Outputs]] = {}  # by role, best first
        self.reports: dict[str, list[Report]] = {}  # of those
        self.renamed: dict[str, dict[str, Any]] = {}  # by role: what other names do to the best
        self.validated: dict[str, dict[str, Outputs]] = {}  # by card, for the present weights

    def work(self, accelerator: Accelerator, tracker: Tracker) -> None:
        """On all processes."""
        self.accelerator, self.tracker = accelerator, tracker
        from_first(accelerator, self._check_metrics)
        self._edit()
        for roles in self.recipe.role_groups:
            self._train_and_test(roles)

        log.info("Scoring: %s.", ", ".join(self.recipe.eval.metrics))
        from_first(accelerator, self._store_predictions)
        scorer = self._scorer()
        for entry, outputs in self.outputs.items():
            self.reports[entry] = [each.score(scorer) for each in outputs]

    def export_again(self, accelerator: Accelerator, roles: list[str]) -> None:
        """A finished run's model, with the weights and the search that it was scored with."""
        self.accelerator = accelerator
        self._edit()
        model, record = self._create(roles), self.folder.training(roles)
        if isinstance(model, Abstractive):
            saved = self.folder.checkpoints(self.recipe, roles)
            load_weights(model.network, best_weights(saved, record["best"][0]["step"]))
            model.search_with(record["tuning"][0]["decode"] if "tuning" in record else {})
        self._export(model)

    def _edit(self) -> None:
        self.editor = open_editor(self.accelerator, self.recipe, self.splits, self.folder.rewriter)
        self.inputs, self.editing = edit_splits(self.accelerator, self.editor, self.splits)

    def _create(self, roles: list[str]) -> Model:
        set_seed(self.recipe.seed)
        return create(card_for(self.recipe, roles), self.inputs["train"])

    def _check_metrics(self) -> None:
        """A metric that cannot run should fail now, not after training."""
        scorer = self._scorer()
        for entry in self.recipe.data.roles:
            scorer.load([task.references for task in tasks_for(self.splits[self.split], entry)])

    def _train_and_test(self, roles: list[str]) -> None:
        model = self._create(roles)
        if not isinstance(model, Abstractive):
            self.training.append({"roles": roles, **asdict(Progress())})
            self._test(model, best=True)
            return

        saved = self.folder.checkpoints(self.recipe, roles)
        record = self._train(model, saved, self.folder.curves(self.recipe, roles))
        self.training.append({"roles": roles, **record})
        for place, validation in enumerate(record["best"]):
            load_weights(model.network, best_weights(saved, validation["step"]))
            if place or validation["step"] != record["step"]:
                self.validated.clear()
            if place == 0 and (tune := self.recipe.tune):
                validate = partial(self._validate, model)
                self.training[-1]["tuning"] = tune_search(
                    model, tune, validate, validation["scores"]
                )
            self._test(model, best=place == 0)

    def score(self) -> dict[str, Any]:
        """On the first process."""
        scores, details = {}, {}
        for entry, reports in self.reports.items():
            path = self.folder.predictions / f"{self.split}.{entry}.report.json"
            with storage.atomically(path) as draft:
                reports[0].save(draft)
            scores[entry] = evaluation.mean_scores(reports)
            details[entry] = evaluation.describe(entry, self.outputs[entry][0], reports, self.seen)
            if entry in self.renamed:
                details[entry]["renamed"] = self.renamed[entry]
        storage.write_text(self.folder.predictions / FILE, self.examples.model_dump_json())

        metrics = {
            self.split: scores,
            "details": details,
            "overlap": self.overlap,
            "training": self.training,
        }
        return metrics | ({"editing": self.editing} if self.editing else {})

    def _store_predictions(self) -> None:
        best = {entry: outputs[0] for entry, outputs in self.outputs.items()}
        evaluation.store_predictions(self.folder.predictions, self.split, best)

    def _train(self, model: Abstractive, checkpoints: Path, curves: Path) -> dict[str, Any]:
        recipe, network = self.recipe, model.network
        network.objective = recipe.train
        dialogues, limit = self.inputs["train"], recipe.data.max_target_tokens
        share = partial(map_shared, self.accelerator)
        choices, counts = training_choices(network, dialogues, limit, share)
        steps = plan_steps(choices, recipe.train, recipe.seed)
        roles = ", ".join(model.card.roles)
        log.info("%s (%s): %d examples, %d steps.", recipe.name, roles, len(choices), len(steps))

        stepper = make_stepper(
            *(self.accelerator, network, recipe.train, len(steps), recipe.seed),
            new_weights=network.new_weights(),
            lockstep=isinstance(network, Transformer),
        )

        def validate() -> dict[str, float]:
            self.validated.clear()
            return self._validate(model)

        observe = partial(self.tracker.observe, roles if len(recipe.role_groups) > 1 else "")
        progress = train(stepper, steps, validate, checkpoints, curves, observe)
        return {**counts, "best": progress.best(recipe.train.keep_best), **asdict(progress)}

    def _validate(self, model: Model) -> dict[str, float]:
        outputs = self._predict(model, "validation")
        self.validated[model.card.model_dump_json()] = outputs
        return evaluation.validation_scores(outputs)

    def _test(self, model: Model, best: bool) -> None:
        if best:
            self._export(model)
            dialogues = self.splits[self.split], self.inputs[self.split]
            self.examples = collect_examples(
                self.accelerator, model, self.recipe.data.roles, *dialogues
            )
        outputs = self._predict(model, self.split)
        for entry, each in outputs.items():
            self.outputs.setdefault(entry, []).append(each)
        if best and self.recipe.eval.renamed:
            options = self.recipe.eval.model_dump(include={"protocol", "multi_reference"})
            given = Scorer(["rouge"], **options), self.editor, self.splits[self.split], outputs
            self.renamed |= effect_of_renaming(self.accelerator, model, *given)

    def _export(self, model: Model) -> None:
        if self.accelerator.is_main_process:
            folder = self.folder.model(self.recipe, list(model.card.roles))
            with storage.atomically(folder) as draft:
                model.save(draft)
                self.editor.save(draft)

    def _predict(self, model: Model, split: str) -> dict[str, Outputs]:
        if split == "validation" and (known := self.validated.get(model.card.model_dump_json())):
            return known
        title = f"Summarizing the {split} set"
        dialogues = self.splits[split], self.inputs[split]
        return evaluation.predict(self.accelerator, model, *dialogues, title)

    def _scorer(self) -> Scorer:
        device, share = str(self.accelerator.device), partial(map_shared, self.accelerator)
        return self.recipe.eval.scorer(device=device, share=share)


def card_for(recipe: Recipe, roles: list[str]) -> Card:
    system = recipe.model_dump(include=set(SystemSettings.model_fields))
    data = recipe.data.model_dump(include={"language", "max_source_tokens"})
    return Card(**system, **data, roles=tuple(roles))
