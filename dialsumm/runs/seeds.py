"""The runs that one `train` asks for: one, or one for each seed. It does not wait for torch."""

from collections.abc import Sequence
from pathlib import Path

from dialsumm.config.recipe import Recipe, take_override
from dialsumm.errors import UserError
from dialsumm.runs.folder import INCIDENTAL, PATHS, RunFolder
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.trial import agent_overrides, agent_run


def plan_runs(name: str, overrides: Sequence[str]) -> tuple[Path, list[Recipe]]:
    """The folder that holds them all, and their recipes. `seed=1,2` gives seed-1/ and seed-2/."""
    if trial := agent_run():
        overrides = agent_overrides(trial, overrides)
    recipes, listed = load_seeds(name, overrides)
    if trial and listed:
        raise UserError("A W&B trial is one run. Make seed a parameter of the sweep.")

    home = _folder(recipes[0])
    if not listed and (not home.seed_runs() or home.seed() == recipes[0].seed):
        return home.path, recipes
    if listed and (place := home.path.resolve()).name == f"seed-{home.seed()}":
        home = RunFolder(place.parent)  # more seeds go beside this one
    placed = [_placed(recipe, home) for recipe in recipes]
    _check_newcomers(placed, home)
    return home.path if listed else _folder(placed[0]).path, placed


def load_seeds(name: str, overrides: Sequence[str]) -> tuple[list[Recipe], bool]:
    """A recipe for each seed, all with one output_dir, and whether the seeds were a list."""
    seeds, others = take_override("seed", overrides)
    if not seeds or not ("," in seeds or seeds.startswith("[")):
        return [load_recipe(name, overrides)], False
    listed = seeds.removeprefix("[").removesuffix("]").removesuffix(",").split(",")
    recipes = [load_recipe(name, [*others, f"seed={seed.strip()}"]) for seed in listed]
    return list({recipe.seed: recipe for recipe in recipes}.values()), True


def _placed(recipe: Recipe, home: RunFolder) -> Recipe:
    """A run that began alone stays where it is, as one of the seeds."""
    own = RunFolder(home.path / f"seed-{recipe.seed}")
    folder = home if home.seed() == recipe.seed and not own.has_work() else own
    return recipe.model_copy(update={"output_dir": str(folder.path)})


def _check_newcomers(recipes: Sequence[Recipe], home: RunFolder) -> None:
    """A seed joins only runs of its own recipe. One that resumes is checked by its own folder."""
    if not (new := [recipe for recipe in recipes if not _folder(recipe).has_work()]):
        return
    # Data that has moved can be known only by the hashes of a seed that resumes first.
    free = INCIDENTAL - PATHS if new[0] is recipes[0] else INCIDENTAL
    for run in filter(RunFolder.has_work, [home, *home.seed_runs()]):
        if changes := run.differences(new[0], free | {"seed"}):
            raise UserError(
                f"{run.path} holds a run of another recipe, which seed {new[0].seed} cannot join. "
                f"They differ in {changes}. Set another output_dir."
            )


def _folder(recipe: Recipe) -> RunFolder:
    return RunFolder(Path(recipe.output_dir).expanduser())
