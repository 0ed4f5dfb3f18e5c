"""A run's exported models: where they are, and what can be done about one that is not."""

from pathlib import Path

from dialsumm.config.recipe import Recipe
from dialsumm.errors import UserError
from dialsumm.runs.folder import RunFolder, stage_label
from dialsumm.runs.records import RunRecord
from dialsumm.systems import learns
from dialsumm.training.checkpoints import best_weights


def model_folders(run: RunFolder) -> list[Path]:
    if evaluated := RunRecord.read(run.record).evaluated:
        raise UserError(f"{run.path} holds an evaluation. Its model is {evaluated.model}.")
    recipe, command = run.stored_recipe(), f"dialsumm train {run.recipe}"
    if not (missing := missing_models(run, recipe)):
        return [run.model(recipe, roles) for roles in recipe.role_groups]
    if not run.metrics.exists():
        raise UserError(f"{run.path} has no model yet. Finish it: {command}")
    if all(can_export(run, recipe, roles) for roles in missing):
        raise UserError(f"{run.path} has lost its model. Export it again: {command}")
    raise UserError(
        f"{run.path} has lost its model, and the files to export it from. "
        f"Train it anew: {command} output_dir=NEW_FOLDER"
    )


def missing_models(folder: RunFolder, recipe: Recipe) -> list[list[str]]:
    """Each by its roles. A folder whose weights were deleted holds no model."""
    needed = "*.safetensors" if learns(recipe.system) else "*.json"
    groups = recipe.role_groups
    return [roles for roles in groups if not any(folder.model(recipe, roles).glob(needed))]


def can_export(finished: RunFolder, recipe: Recipe, roles: list[str]) -> bool:
    """Whether the run still has all that this model was made from."""
    if recipe.iur and not (finished.rewriter / "model").exists():
        return False
    return all(
        best_weights(finished.checkpoints(stage_label(recipe, roles, each.stage)), x.step).exists()
        for each in finished.read_metrics().training_of(roles[0]).stages
        for x in each.best[:1]
    )
