"""The runs that one `train` asks for: one, or one for each seed. It does not wait for torch."""

from collections.abc import Sequence
from pathlib import Path

from dialsumm.config.recipe import Recipe, take_override
from dialsumm.errors import UserError
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.trial import agent_overrides, agent_run


def plan_runs(name: str, overrides: Sequence[str]) -> tuple[Path, list[Recipe]]:
    """The folder that holds them all, and their recipes. `seed=1,2` gives seed-1/ and seed-2/."""
    if trial := agent_run():
        overrides = agent_overrides(trial, overrides)
    seeds, others = take_override("seed", overrides)
    if not seeds or not ("," in seeds or seeds.startswith("[")):
        recipe = load_recipe(name, overrides)
        return Path(recipe.output_dir).expanduser(), [recipe]
    if trial:
        raise UserError("A W&B trial is one run. Make seed a parameter of the sweep.")

    listed = seeds.removeprefix("[").removesuffix("]").removesuffix(",").split(",")
    recipes = [load_recipe(name, [*others, f"seed={seed.strip()}"]) for seed in listed]
    home = Path(recipes[0].output_dir)
    folders = {str(home / f"seed-{recipe.seed}"): recipe for recipe in recipes}
    placed = [recipe.model_copy(update={"output_dir": path}) for path, recipe in folders.items()]
    return home.expanduser(), placed
