"""Which of a run's models are missing, and whether they can be exported again."""

from dialsumm.experiment.folder import RunFolder
from dialsumm.experiment.recipe import Recipe
from dialsumm.models.extractive import EXTRACTORS
from dialsumm.training.checkpoints import best_weights


def missing_models(folder: RunFolder, recipe: Recipe) -> list[list[str]]:
    """Each by its roles. A folder whose weights were deleted holds no model."""
    needed = "*.json" if recipe.model.backbone in EXTRACTORS else "*.safetensors"
    groups = recipe.role_groups
    return [roles for roles in groups if not any(folder.model(recipe, roles).glob(needed))]


def can_export(finished: RunFolder, recipe: Recipe, roles: list[str]) -> bool:
    """Whether the run still has all that this model was made from."""
    if recipe.iur and not (finished.rewriter / "model").exists():
        return False
    best = finished.training(roles).get("best")
    return not best or best_weights(finished.checkpoints(recipe, roles), best[0]["step"]).exists()
