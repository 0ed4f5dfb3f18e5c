"""A sweep file with the user's overrides, checked before any work."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Any

from dialsumm.config.data import DataSettings
from dialsumm.config.recipe import Recipe, is_among, split_override, take_override
from dialsumm.data.splits import load_splits
from dialsumm.errors import UserError
from dialsumm.rewriting.pairs import published
from dialsumm.runs.fingerprints import fingerprint, role_fingerprint
from dialsumm.runs.folder import INCIDENTAL
from dialsumm.runs.objective import is_final_score, objective_names, overrides_for
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.sweep_record import Point
from dialsumm.runs.trial import HOME, trial_overrides
from dialsumm.sweep.file import SweepFile, locate_sweep, read_sweep
from dialsumm.sweep.parameters import Parameter

log = logging.getLogger(__name__)

LARGEST_GRID = 10_000


@dataclass(frozen=True)
class Plan:
    name: str
    folder: Path
    file: SweepFile
    parameters: dict[str, Parameter]  # the file's, without those that an override has fixed
    launcher: list[str]
    recipe: str | None
    overrides: list[str]

    def arguments(self, point: Point, folder: Path) -> list[str]:
        """For `dialsumm train`, with values written as an agent writes them."""
        swept = [f"{key}={value}" for key, value in point.items()]
        chosen, given = take_override("recipe", [*self.overrides, *swept])
        if not (recipe := chosen or self.recipe):
            raise UserError("The sweep names no recipe. Add one, as in recipe=csds/bart-rac.")
        return [recipe, *trial_overrides(given, folder)]

    @cached_property
    def grid(self) -> list[Point]:
        axes = self._axes
        if endless := [key for key, values in axes.items() if not values]:
            raise UserError(f"A grid cannot cover {endless[0]}. List its values, or use bayes.")
        if prod(map(len, axes.values())) > LARGEST_GRID:
            raise UserError(f"The grid has over {LARGEST_GRID} points. Use random or bayes.")
        return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]

    @cached_property
    def _axes(self) -> dict[str, list[Any]]:
        return {
            key: list(islice(parameter.grid(), LARGEST_GRID + 1))
            for key, parameter in self.parameters.items()
        }

    @property
    def size(self) -> int:
        """The most trials that it will run."""
        if self.file.method == "grid":
            return len(self.grid[: self.file.run_cap])
        if self.file.run_cap is None:
            raise UserError(f"A {self.file.method} sweep needs an end. Add one, as in run_cap=20.")
        return self.file.run_cap

    def identity(self) -> dict[str, Any]:
        """Check the recipes and their data, and give all that decides the trials' scores."""
        recipes = [self._check(point) for point in self._probes()]
        identity: dict[str, Any] = {
            "method": self.file.method,
            "metric": self.file.metric.model_dump(exclude={"target"}),
            "parameters": {
                key: parameter.model_dump(exclude_unset=True)
                for key, parameter in self.parameters.items()
            },
        }
        sources = {recipe.data.model_dump_json(): recipe.data for recipe in recipes}
        texts, roles = zip(*map(_fingerprints, sources.values()), strict=True)
        identity |= {"data": sorted(set(texts)), "turns' roles": sorted(set(roles))}
        free = INCIDENTAL if is_final_score(self.file.metric.name) else {*INCIDENTAL, "eval"}
        for recipe in recipes:
            for key, value in recipe.flat().items():
                if not is_among(key, free) and value not in identity.setdefault(key, []):
                    identity[key].append(value)
        return identity

    def _probes(self) -> Iterator[Point]:
        """Each value to check, once with each recipe."""
        values = {key: parameter.probes() for key, parameter in self.parameters.items()}
        if self.file.method == "grid":  # whose steps are not those of a draw
            for key, axis in self._axes.items():
                values[key] = self.parameters[key].choices or [*axis[:2], axis[-1]]
        usual = {key: each[0] for key, each in values.items()}
        for recipe in values.pop("recipe", [None]):
            base = usual | ({"recipe": recipe} if recipe else {})
            yield base
            yield from (base | {key: value} for key, each in values.items() for value in each[1:])

    def _check(self, point: Point) -> Recipe:
        name, *overrides = self.arguments(point, self.folder)
        recipe = load_recipe(name, overrides)
        if not (known := objective_names(recipe)):
            raise UserError(f"{name} is not trained, so it has no validation score to sweep.")
        if self.file.metric.name not in known:
            raise UserError(
                f"metric.name cannot be {self.file.metric.name}: a sweep optimises a validation "
                f"score. For {name}, use one of {', '.join(known)}. A summarizer's other scores "
                "need eval.split=validation, and their metric in eval.metrics."
            )
        return recipe


def plan_sweep(name: str, overrides: Sequence[str]) -> Plan:
    """Besides a recipe's keys, overrides may set `run_cap`. `output_dir` is the sweep's."""
    path = locate_sweep(name)
    run_cap, overrides = take_override("run_cap", overrides)
    file = read_sweep(path, {"run_cap": run_cap} if run_cap else {})
    if "output_dir" in file.parameters:
        raise UserError("output_dir cannot be a parameter: each trial gets a folder of its own.")
    launcher, recipe, in_command = file.read_command()
    title = file.name or path.stem
    tracked = {"project": file.project, "entity": file.entity, "group": title}
    defaults = json.dumps(
        {key: value for key, value in tracked.items() if value}, ensure_ascii=False
    )
    implied = [f"wandb={defaults}", *overrides_for(file.metric.name)]
    folder, given = take_override("output_dir", [*implied, *in_command, *overrides])
    fixed = dict(map(split_override, overrides))
    parameters = {key: each for key, each in file.parameters.items() if key not in fixed}
    home = Path(folder).expanduser() if folder else HOME / path.stem
    plan = Plan(title, home, file, parameters, launcher, recipe, given)
    log.info("Sweep %s, in %s. Trials: at most %d.", title, home, plan.size)
    return plan


def _fingerprints(data: DataSettings) -> tuple[str, str]:
    """Of the text and of the turns' roles, in the splits that decide a trial's score."""
    splits = published.load_pairs(data) if data.name in published.SOURCES else load_splits(data)
    items = [*splits["train"], *splits["validation"]]
    return fingerprint(items), role_fingerprint(items)
