"""A summarizer's run: train each of its systems, stage by stage, and export the best."""

from functools import partial

from accelerate import Accelerator
from accelerate.utils import set_seed

from dialsumm import storage
from dialsumm.config.recipe import Recipe
from dialsumm.config.system import SystemSettings
from dialsumm.data.splits import load_splits
from dialsumm.models.card import Card
from dialsumm.rewriting.editor import Editor
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.records import TrainingRecord
from dialsumm.runs.stages.editing import open_editor
from dialsumm.runs.stages.summarizer_job import SummarizerJob
from dialsumm.systems import SYSTEMS
from dialsumm.systems.base import System
from dialsumm.training.curves import Scores


class TrainingJob(SummarizerJob):
    def __init__(self, accelerator: Accelerator, recipe: Recipe, folder: RunFolder) -> None:
        super().__init__(accelerator, recipe, folder)
        splits = load_splits(recipe.data)
        self.take(splits, splits["train"])

    def open_editor(self) -> Editor:
        return open_editor(self.accelerator, self.recipe, self.splits, self.folder.rewriter)

    def run_model(self, roles: list[str]) -> TrainingRecord:
        system, stages = self._create(roles), []
        for stage in system.train(self.recipe, self.inputs["train"]):
            self.validated.clear()
            validate = stage.validate or partial(self._validate_afresh, system, roles)
            stages.append(self.fit(stage, roles, validate))
            self.load_best(stage, stages[-1])

        training = stages.pop() if stages else TrainingRecord.start(roles=roles)
        if stages:
            training.earlier = stages
        if training.best:
            if training.best[0].step != training.step:
                self.validated.clear()
            self.tune(system, training, None if stage.validate else training.best[0].scores)
        self._export(system)
        self.test(system, roles)
        for place in range(1, len(training.best)):
            self.load_best(stage, training, place)
            self.validated.clear()
            self.test(system, roles, best=False)
        return training

    def export_again(self, roles: list[str]) -> None:
        self.edit()
        system, training = self._create(roles), self.folder.read_metrics().training_of(roles[0])
        stages = system.train(self.recipe, self.inputs["train"])
        for stage, record in zip(stages, training.stages, strict=False):
            self.load_best(stage, record)
        system.search_with(training.search)
        self._export(system)

    def _create(self, roles: list[str]) -> System:
        set_seed(self.recipe.seed)
        card = card_for(self.recipe, roles)
        return SYSTEMS[card.system].create(card, self.inputs["train"])

    def _validate_afresh(self, system: System, roles: list[str]) -> Scores:
        self.validated.clear()
        return self.validate(system, roles)

    def _export(self, system: System) -> None:
        if self.accelerator.is_main_process:
            with storage.atomically(self.folder.model(self.recipe, system.card.roles)) as draft:
                system.save(draft)
                self.editor.save(draft)


def card_for(recipe: Recipe, roles: list[str]) -> Card:
    system = recipe.model_dump(include=set(SystemSettings.model_fields))
    data = recipe.data.model_dump(include={"language", "max_source_tokens"})
    return Card(**system, **data, roles=tuple(roles))
