"""A recipe: everything that decides an experiment, checked before any work."""

import io
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, Self, get_args

from pydantic import BaseModel, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from dialsumm.config.bundle import RECIPES
from dialsumm.config.data import DataSettings
from dialsumm.config.decoding import DecodeSettings, TuneSettings
from dialsumm.config.evaluation import EvalSettings
from dialsumm.config.system import (
    ABSTRACTIVE,
    WITHOUT_BACKBONE,
    SystemSettings,
    backbone_of,
    with_system,
)
from dialsumm.config.tracking import WandbSettings
from dialsumm.config.training import TrainSettings
from dialsumm.dialogue import AGENT, FINAL, SPEAKERS, USER
from dialsumm.errors import Problem, UserError, explain, suggestion
from dialsumm.text import read_text

Tree = dict[str, Any]


class Recipe(SystemSettings):
    name: str
    output_dir: str
    seed: int = Field(default=42, ge=0, lt=2**32)
    data: DataSettings = DataSettings()
    train: TrainSettings = TrainSettings()
    tune: TuneSettings | None = None
    eval: EvalSettings = EvalSettings()
    wandb: WandbSettings = WandbSettings()

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if self.rewriter and (self.iur or self.coref):
            raise ValueError("a rewriter's recipe takes no iur or coref")
        if self.rewriter and (self.tune or self.eval.renamed):
            raise ValueError("tune and eval.renamed are for summarizers, not for a rewriter")
        if self.tune and max(self.tune.min_tokens or [0]) >= self.decode.max_tokens:
            raise ValueError("tune.min_tokens must be below decode.max_tokens")
        copier = self.system if self.rewriter else self.pgn and "pgn"
        if copier and (self.train.label_smoothing or self.train.r_drop):
            raise ValueError(
                f"train.label_smoothing and train.r_drop need a fixed vocabulary, which {copier} "
                "lacks"
            )
        if SPEAKERS in self.data.roles and not self.rac:
            raise ValueError(f"the role {SPEAKERS} needs role prompts: set rac.lambda")
        if self.both and not {FINAL, USER, AGENT}.issuperset(self.data.roles):
            raise ValueError("with both, data.roles can hold only final, user and agent")
        return self

    @property
    def role_groups(self) -> list[list[str]]:
        """The roles of each model. A plain network learns one role, so each gets its own."""
        if self.rac or self.both or self.system in WITHOUT_BACKBONE:
            return [self.data.roles]
        return [[role] for role in self.data.roles]

    def to_yaml(self, exclude: set[str] | None = None) -> str:
        tree, text = self.model_dump(exclude=exclude), io.StringIO()
        first = {key: tree[key] for key in ("name", "output_dir", "seed", "data") if key in tree}
        YAML().dump(first | tree, text)
        return text.getvalue()

    def flat(self) -> Tree:
        return dict(_flatten(self.model_dump()))


def bundled_names() -> list[str]:
    paths = RECIPES.glob("*/*.yaml")
    return sorted(path.relative_to(RECIPES).with_suffix("").as_posix() for path in paths)


def parse_recipe(name: str, tree: Tree, overrides: Sequence[str] = ()) -> Recipe:
    """By the schema alone. `name` is for messages."""
    tree = _overlay(tree, _parse_overrides(overrides))
    tree.setdefault("output_dir", f"runs/{tree.get('name')}")
    return checked(Recipe, tree, f"the recipe {name}", _with_its_mend)


def change_decoding(decode: DecodeSettings, overrides: Sequence[str]) -> DecodeSettings:
    """For a model that is trained already, and so takes no other keys."""
    allow_only(["decode"], overrides)
    tree = _merge({"decode": decode.model_dump()}, _parse_overrides(overrides))
    return checked(SystemSettings, tree, "the search settings", _with_its_mend).decode


def keys_set(overrides: Sequence[str]) -> list[str]:
    """Dotted, however they were written."""
    return [key for key, _ in _flatten(_parse_overrides(overrides))]


def allow_only(sections: Sequence[str], overrides: Sequence[str]) -> None:
    for key in keys_set(overrides):
        if not is_among(key, sections):
            hint = suggestion(key, (each for each in _keys(Recipe) if is_among(each, sections)))
            raise UserError(f"Only {', '.join(sections)} keys can be set here, not {key}.{hint}")


def is_among(key: str, names: Container[str]) -> bool:
    """A dotted key, or its whole section."""
    return key in names or key.partition(".")[0] in names


def split_override(override: str) -> tuple[str, str]:
    key, equals, text = override.removeprefix("--").partition("=")
    if not equals:
        raise UserError(f"Cannot read {override}: write overrides as KEY=VALUE, with no spaces.")
    return key, text


def take_override(key: str, overrides: Sequence[str]) -> tuple[str | None, list[str]]:
    """The last value given for `key`, and the other overrides."""
    others = [override for override in overrides if split_override(override)[0] != key]
    return dict(map(split_override, overrides)).get(key), others


def locate(name: str, beside: Path) -> Path:
    if (path := beside / Path(name).expanduser()).is_file():
        return path
    if name in bundled_names():
        return RECIPES / f"{name}.yaml"
    raise UserError(
        f"There is no recipe {name}.{suggestion(name, bundled_names())} "
        "Give a YAML file, or a name from `dialsumm recipes list`."
    )


def read_tree(path: Path, seen: tuple[Path, ...] = ()) -> Tree:
    """A recipe's file, laid over the one that it extends."""
    if path.resolve() in seen:
        raise UserError(f"{path} extends itself, directly or through another recipe.")
    tree = parse_yaml(read_text(path), str(path))
    if not isinstance(tree, dict):
        raise UserError(f"{path} is not a recipe: it should hold keys such as data and model.")
    base: Tree = {}
    if (parent := tree.pop("extends", None)) is not None:
        if not isinstance(parent, str):
            raise UserError(f"{path}: extends takes one recipe's name or path.")
        base = read_tree(locate(parent, path.parent), (*seen, path.resolve()))
        base = {key: value for key, value in base.items() if key not in ("name", "output_dir")}
    return _overlay(base, tree)


def checked[T: BaseModel](
    schema: type[T], tree: Tree, where: str, reword: Callable[[str, Problem], str | None]
) -> T:
    try:
        return schema.model_validate(tree)
    except ValidationError as error:
        raise UserError(f"In {where}: {' '.join(explain(error, reword))}") from error


def _parse_overrides(overrides: Sequence[str]) -> Tree:
    return reduce(_merge, map(_parse_override, overrides), {})


def _parse_override(override: str) -> Tree:
    """Values stay text for the schema to convert, so `3e-05` and `False` mean what Python meant."""
    key, text = split_override(override)
    if text in ("None", "null"):
        return {key: None}
    return {key: parse_yaml(text, override) if text.startswith(("[", "{")) else text}


def parse_yaml(text: str, origin: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", error)
        raise UserError(f"{origin}{where} is not valid YAML: {problem}.") from error


def _overlay(base: Tree, layer: Mapping[Any, Any]) -> Tree:
    """Lay a file's or a command line's settings over inherited ones."""
    layer = with_system(_merge({}, layer))
    if backbone_of(layer) and base.get("system") in WITHOUT_BACKBONE:
        layer.setdefault("system", ABSTRACTIVE)
    if isinstance(layer.get("train"), dict):
        layer["train"] = _without_rivals(layer["train"])
    return _merge(base, layer)


def _merge(base: Tree, changes: Mapping[Any, Any]) -> Tree:
    """Sections merge key by key; a dotted key reaches into one."""
    merged = dict(base)
    for key, value in changes.items():
        key, dot, inner = str(key).partition(".")
        value = {inner: value} if dot else value
        if isinstance(value, Mapping):
            value = _merge(merged[key] if isinstance(merged.get(key), dict) else {}, value)
        merged[key] = value
    return merged


def _without_rivals(train: Mapping[str, Any]) -> Tree:
    """A batch and a run each have two measures. Setting one clears the other, if inherited."""
    rivals = [
        ("batch_size", "batch_tokens"),
        ("batch_tokens", "batch_size"),
        ("epochs", "max_steps"),
    ]
    return {rival: None for key, rival in rivals if train.get(key)} | dict(train)


def _with_its_mend(key: str, problem: Problem) -> str | None:
    if problem["type"] == "extra_forbidden":
        key = next(_flatten({key: problem["input"] or None}))[0]
        known = list(_keys(Recipe))
        namesakes = [name for name in known if name.endswith("." + key.rpartition(".")[2])]
        return f"unknown key {key}.{suggestion(key, namesakes, 0) or suggestion(key, known)}"
    if problem["type"] == "model_type":
        example = next(name for name in _keys(Recipe) if name.startswith(f"{key}."))
        return f"{key} is a section: set its keys, such as {example}."
    return None


def _keys(section: type[BaseModel]) -> Iterator[str]:
    for name, field in section.model_fields.items():
        kind = (*get_args(field.annotation), field.annotation)[0]
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from (f"{name}.{key}" for key in _keys(kind))
        else:
            yield field.alias or name


def _flatten(tree: Tree) -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict) and value:
            yield from ((f"{key}.{inner}", leaf) for inner, leaf in _flatten(value))
        else:
            yield key, value
