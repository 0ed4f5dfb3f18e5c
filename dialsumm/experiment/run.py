"""The stages of a run: read, check, train, summarize the test set, score."""

import logging
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from accelerate import Accelerator

from dialsumm import hardware, storage
from dialsumm.data.batching import plan_steps
from dialsumm.data.splits import Splits, fingerprint, load_splits
from dialsumm.experiment import evaluation
from dialsumm.experiment.evaluation import Outputs
from dialsumm.experiment.folder import RunFolder
from dialsumm.experiment.recipe import Recipe
from dialsumm.experiment.tasks import check_roles, tasks_for, training_choices
from dialsumm.models.model import Card, Model
from dialsumm.training.checkpoints import Checkpoints
from dialsumm.training.loop import train
from dialsumm.training.processes import start_accelerator
from dialsumm_eval import Scorer

log = logging.getLogger(__name__)


def run_recipe(recipe: Recipe) -> RunFolder | None:
    """Start the run, resume it, or find it finished. The first process gets its folder."""
    folder = RunFolder(Path(recipe.output_dir).expanduser())
    folder.check_recipe(recipe)
    splits = load_splits(recipe.data)
    check_roles(splits, recipe.data.roles)
    hashes = {split: fingerprint(dialogues) for split, dialogues in splits.items()}
    folder.check_data(hashes)

    accelerator = start_accelerator(recipe.train.precision)
    first, device = accelerator.is_main_process, accelerator.device
    if folder.metrics.exists():
        log.info("%s is finished already.", folder.path)
        accelerator.end_training()
        return folder if first else None

    job = Job(recipe, folder, splits, accelerator)
    setting = {
        "hardware": hardware.describe(device),
        "processes": accelerator.num_processes,
        "train_precision": hardware.resolve_precision(recipe.train.precision, device),
        "decode_precision": hardware.resolve_precision(recipe.decode.precision, device),
    }
    with folder.claimed(recipe, hashes, **setting) if first else nullcontext():
        if first:
            job.check_metrics()
        accelerator.wait_for_everyone()
        log.info("Running on %(processes)d x %(hardware)s, in %(train_precision)s.", setting)
        for roles in recipe.role_groups:
            job.train_and_test(roles)
        accelerator.end_training()
        if first:
            job.score()
    return folder if first else None


@dataclass
class Job:
    recipe: Recipe
    folder: RunFolder
    splits: Splits
    accelerator: Accelerator
    training: list[dict[str, Any]] = field(default_factory=list)  # for each model
    outputs: dict[str, list[Outputs]] = field(default_factory=dict)  # by role, best first

    def check_metrics(self) -> None:
        """A metric that cannot run should fail now, not after training."""
        scorer = self._scorer()
        for entry in self.recipe.data.roles:
            scorer.load([task.references for task in tasks_for(self.splits["test"], entry)])

    def train_and_test(self, roles: list[str]) -> None:
        recipe, accelerator = self.recipe, self.accelerator
        model = self._new_model(roles)
        tasks = [task for entry in roles for task in tasks_for(self.splits["train"], entry)]
        choices, counts = training_choices(model, tasks, recipe.data.max_target_tokens)
        steps = plan_steps(choices, recipe.train, recipe.seed)
        log.info(
            "%s (%s): %d examples, %d steps.", recipe.name, ", ".join(roles), len(tasks), len(steps)
        )

        def predict(split: str) -> dict[str, Outputs]:
            title = f"Summarizing the {split} set"
            return evaluation.predict(accelerator, model, self.splits[split], title)

        def validate() -> dict[str, float]:
            return evaluation.validation_scores(predict("validation"))

        saved = self.folder.checkpoints(recipe, roles)
        checkpoints = Checkpoints(saved, accelerator, recipe.train.keep_best)
        progress = train(
            accelerator, model.network, steps, validate, checkpoints, recipe.train, recipe.seed
        )
        best = progress.best(recipe.train.keep_best)
        self.training.append({"roles": roles, **counts, "best": best, **asdict(progress)})

        for validation in best:
            checkpoints.load_best(model.network, validation["step"])
            if validation is best[0] and accelerator.is_main_process:
                model.save(self.folder.model(recipe, roles))
            for entry, outputs in predict("test").items():
                self.outputs.setdefault(entry, []).append(outputs)

    def score(self) -> None:
        best = {entry: outputs[0] for entry, outputs in self.outputs.items()}
        evaluation.store_predictions(self.folder.predictions, best)

        log.info("Scoring: %s.", ", ".join(self.recipe.eval.metrics))
        scorer, scores, details = self._scorer(), {}, {}
        for entry, outputs in self.outputs.items():
            reports = [each.score(scorer) for each in outputs]
            with storage.atomically(self.folder.predictions / f"test.{entry}.report.json") as draft:
                reports[0].save(draft)
            scores[entry] = evaluation.mean_scores(reports)
            details[entry] = evaluation.describe(entry, best[entry], reports)

        metrics = {"test": scores, "details": details, "training": self.training}
        storage.write_record(self.folder.metrics, metrics)

    def _new_model(self, roles: list[str]) -> Model:
        recipe = self.recipe
        card = Card(
            backbone=recipe.model.backbone,
            roles=tuple(roles),
            language=recipe.data.language,
            max_source_tokens=recipe.data.max_source_tokens,
            rac=recipe.rac,
            decode=recipe.decode,
        )
        return Model.load(
            recipe.model.pretrained, card, recipe.model.dropout, recipe.train.label_smoothing
        )

    def _scorer(self) -> Scorer:
        return Scorer(**self.recipe.eval.model_dump())
