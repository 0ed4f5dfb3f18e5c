"""A recipe that a user names, checked against what is installed. It does not wait for torch."""

from collections.abc import Sequence
from pathlib import Path

from dialsumm.config.bundle import RECIPES
from dialsumm.config.recipe import Recipe, Tree, locate, parse_recipe, read_tree, take_override
from dialsumm.config.system import REWRITER
from dialsumm.errors import UserError
from dialsumm.models import BACKBONES
from dialsumm.rewriting.pairs.published import SOURCES
from dialsumm.runs.records import is_run
from dialsumm.systems import SYSTEMS
from dialsumm_eval import REGISTRY


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """`name` is a path or a bundled name. Overrides are `KEY=VALUE` or `--KEY=VALUE`.

    The override `recipe=NAME` takes the place of `name`, so that a sweep can vary it.
    """
    chosen, overrides = take_override("recipe", overrides)
    name = chosen or name
    path = locate(name, Path())
    tree = {"name": name if path == RECIPES / f"{name}.yaml" else path.stem} | read_tree(path)
    if path.name == "recipe.yaml" and is_run(path.parent):
        tree["output_dir"] = str(path.parent)  # a run's own recipe, wherever the run is now
    return checked_recipe(name, tree, overrides)


def checked_recipe(name: str, tree: Tree, overrides: Sequence[str]) -> Recipe:
    recipe = parse_recipe(name, tree, overrides)
    if problem := _problem(recipe):
        raise UserError(f"In the recipe {name}: {problem}.")
    return recipe


def _problem(recipe: Recipe) -> str | None:
    if recipe.system not in (systems := [*SYSTEMS.names(), REWRITER]):
        return f"system cannot be {recipe.system}. Use one of {', '.join(systems)}"
    if recipe.model.backbone not in BACKBONES:
        known = ", ".join(BACKBONES.names())
        return f"model.backbone cannot be {recipe.model.backbone}. Use one of {known}"
    if unknown := [name for name in recipe.eval.metrics if name not in REGISTRY]:
        return f"eval.metrics cannot be {unknown[0]!r}. Use any of {', '.join(REGISTRY.names())}"
    if recipe.rewriter and recipe.data.files and recipe.data.name in SOURCES:
        key = f"data.{min(recipe.data.files)}"
        return f"{key} is for dialogues. Give a rewriter's pairs as data.path"
    return None
