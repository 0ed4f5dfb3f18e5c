"""A W&B sweep file, as far as it can be honoured with no server."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field, PositiveInt, field_validator

from dialsumm.config.bundle import SWEEPS
from dialsumm.config.recipe import checked, parse_yaml
from dialsumm.config.section import Section
from dialsumm.errors import Problem, UserError, suggestion
from dialsumm.runs.objective import MEAN
from dialsumm.runs.sweep_record import Objective
from dialsumm.sweep.parameters import Parameter
from dialsumm.text import read_text

ARGUMENTS = {"${args}", "${args_no_hyphens}"}
EXAMPLE = '[accelerate, launch, -m, dialsumm, train, csds/bart-rac, "${args}"]'


class Command(NamedTuple):
    launcher: list[str]  # what comes before `train`; empty for one plain process
    recipe: str | None
    overrides: list[str]


class SweepFile(Section):
    method: Literal["grid", "random", "bayes"]
    parameters: dict[str, Parameter] = Field(min_length=1)
    metric: Objective = Objective(name=MEAN, goal="maximize")
    run_cap: PositiveInt | None = None
    program: Literal["dialsumm"] = "dialsumm"
    command: list[str] | None = None
    name: str | None = None
    description: str | None = None
    project: str | None = None
    entity: str | None = None

    @field_validator("parameters", mode="before")
    @classmethod
    def _give_nested_ones_dotted_names(cls, given: Any) -> Any:
        return dict(_unnested(given)) if isinstance(given, dict) else given

    def read_command(self) -> Command:
        if self.command is None:
            return Command([], None, [])
        words = [self._expand(word) for word in self.command if word not in {"${env}", *ARGUMENTS}]
        if macros := [word for word in words if word.startswith("${")]:
            raise UserError(f"A local sweep cannot honour {macros[0]} in command. Use {EXAMPLE}.")
        start = words.index("train") if "train" in words else 0
        launcher, arguments = words[:start], words[start + 1 :]
        if not (ARGUMENTS & set(self.command) and launcher and launcher[-1].endswith("dialsumm")):
            raise UserError(f"A sweep's command must run dialsumm train, as in {EXAMPLE}.")
        recipe = arguments.pop(0) if arguments and "=" not in arguments[0] else None
        bare = [[], [sys.executable, "-m"], ["accelerate", "launch", "-m"]]
        return Command([] if launcher[:-1] in bare else launcher, recipe, arguments)

    def _expand(self, word: str) -> str:
        word = {"${program}": self.program, "${interpreter}": sys.executable}.get(word, word)
        return re.sub(r"\$\{envvar:(\w+)\}", lambda name: os.environ.get(name[1], name[1]), word)


def locate_sweep(name: str) -> Path:
    bundled = {path.stem: path for path in sorted(SWEEPS.glob("*.yaml"))}
    if (path := Path(name).expanduser()).is_file():
        return path
    if (short := name.removeprefix("sweeps/").removesuffix(".yaml")) in bundled:
        return bundled[short]
    raise UserError(f"There is no sweep {name}. Give a YAML file, or one of {', '.join(bundled)}.")


def read_sweep(path: Path, changes: Mapping[str, Any]) -> SweepFile:
    tree = parse_yaml(read_text(path), str(path))
    if not isinstance(tree, dict):
        raise UserError(f"{path} is not a sweep: it should hold method and parameters.")
    return checked(SweepFile, tree | dict(changes), f"the sweep {path}", _with_its_mend)


def _unnested(parameters: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
    for name, given in parameters.items():
        inner = given.get("parameters") if isinstance(given, dict) and len(given) == 1 else None
        if isinstance(inner, dict):
            yield from ((f"{name}.{key}", leaf) for key, leaf in _unnested(inner))
        else:
            yield str(name), given


def _with_its_mend(key: str, problem: Problem) -> str | None:
    if problem["type"] == "extra_forbidden":
        known = [*SweepFile.model_fields, *Objective.model_fields, *Parameter.model_fields]
        mend = suggestion(str(problem["loc"][-1]), known, 0.75) or " Remove it, or use W&B."
        return f"a local sweep cannot honour {key}.{mend}"
    if problem["type"] == "value_error":  # a parameter does not know its own name
        reason = str(problem["ctx"]["error"])
        return f"{key}: {reason}{'' if reason.endswith(('.', '?')) else '.'}"
    return None
