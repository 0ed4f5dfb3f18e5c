"""A run's work, and the one way in which it trains a network."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

from accelerate import Accelerator
from accelerate.utils import set_seed

from dialsumm.config.recipe import Recipe
from dialsumm.data.batching import plan_steps
from dialsumm.nn.weights import load_weights
from dialsumm.runs.fingerprints import Fingerprints
from dialsumm.runs.folder import RunFolder, stage_label
from dialsumm.runs.records import Metrics, TrainingRecord
from dialsumm.runs.tracking import Tracker
from dialsumm.systems.base import TrainingStage
from dialsumm.training.checkpoints import best_weights
from dialsumm.training.curves import Scores
from dialsumm.training.distributed.processes import map_shared
from dialsumm.training.distributed.strategies import make_stepper
from dialsumm.training.loop import train

log = logging.getLogger(__name__)


class Job(ABC):
    """It reads its data as it is made, and writes nothing until it is told to work."""

    hashes: Fingerprints
    trains = True  # and so leaves a model in the folder

    def __init__(self, accelerator: Accelerator, recipe: Recipe, folder: RunFolder) -> None:
        self.accelerator, self.recipe, self.folder = accelerator, recipe, folder
        self.split = recipe.eval.split  # the one that the run is scored on
        self.share = partial(map_shared, accelerator)
        self.tracker = Tracker()

    @abstractmethod
    def work(self) -> None:
        """On all processes."""

    @abstractmethod
    def score(self) -> Metrics:
        """Then, on the first process."""

    def export_again(self, roles: list[str]) -> None:
        """A finished run's model, as it was scored."""
        raise NotImplementedError

    def fit(
        self, stage: TrainingStage, roles: list[str], validate: Callable[[], Scores]
    ) -> TrainingRecord:
        """On from the stage's last checkpoint. One that is over is not trained again."""
        recipe, settings = self.recipe, stage.settings
        choices, counts = stage.examples(self.share)
        steps = plan_steps(choices, settings, recipe.seed)
        title = ", ".join(filter(None, [*roles, stage.name])) or recipe.system
        log.info("%s (%s): %d examples, %d steps.", recipe.name, title, len(choices), len(steps))

        stepper = make_stepper(
            *(self.accelerator, stage.network, settings, len(steps), recipe.seed),
            new_weights=stage.new_weights,
            lockstep=stage.lockstep,
        )
        label = stage_label(recipe, roles, stage.name)
        files = self.folder.checkpoints(label), self.folder.curves(label)
        progress = train(stepper, steps, validate, *files, partial(self.tracker.observe, label))
        known = {"examples": len(choices), **counts, **dict(progress)}
        known |= {key: value for key, value in (("roles", roles), ("stage", stage.name)) if value}
        return TrainingRecord(**known, best=progress.ranked(settings.keep_best))

    def load_best(self, stage: TrainingStage, training: TrainingRecord, place: int = 0) -> None:
        saved = self.folder.checkpoints(stage_label(self.recipe, training.roles, stage.name))
        load_weights(stage.network, best_weights(saved, training.best[place].step))
        set_seed(self.recipe.seed)  # what is made next is the same, whether or not the run resumed
