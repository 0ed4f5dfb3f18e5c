"""What `evaluate` is asked for, as a recipe: the model's own settings, on the data given."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path

from dialsumm.config.data import DataSettings
from dialsumm.config.reading import OPTIONS
from dialsumm.config.recipe import Recipe, Tree, allow_only, keys_set, split_override, take_override
from dialsumm.config.system import SystemSettings
from dialsumm.data.splits import NAMED
from dialsumm.errors import UserError
from dialsumm.io.holdout import split_named
from dialsumm.models.card import Card
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.loading import model_names
from dialsumm.runs.own_data import begins_as_a_split, is_whole
from dialsumm.runs.recipes import checked_recipe
from dialsumm.runs.records import RunRecord, is_run
from dialsumm.runs.stages.evaluation_job import Subject
from dialsumm.systems.saved import card_of, fetch
from dialsumm_eval import REGISTRY

HOME = Path("runs/evaluations")
KEYS = ("output_dir", "name", "data", "decode", "tune", "eval")
# The keys of `data` that describe a model, whatever it is tested on.
OF_THE_MODEL = {"roles", "language", "max_train", "max_source_tokens", "max_target_tokens"}


def plan_evaluation(model: str, data: str, overrides: Sequence[str]) -> tuple[Recipe, Subject]:
    allow_only(KEYS, overrides)
    path = _place(model)
    run = _run_of(path)
    trained = run.stored_recipe() if run else None
    if trained and trained.rewriter:
        raise UserError(f"{model} holds a rewriter, which writes no summaries.")
    searches = [each for each in overrides if split_override(each)[0].startswith("decode")]
    cards = {name: card_of(name, searches) for name in map(fetch, model_names(model))}
    source, name = (str(path), _name_of(path)) if path.is_dir() else (model, model)

    folder, others = take_override("output_dir", overrides)
    check = partial(checked_recipe, f"that evaluates {model}", overrides=others)
    tree: Tree = {"name": name} | _settings_of(list(cards.values()), trained, source)
    asked = check(tree)
    tree["data"], whole = _data_of(data, tree["data"], asked.data, run)
    inherited = tree.get("eval", {}).get("options", {})
    for key in inherited.keys() - _options_of(asked.eval.metrics):  # of a metric that is dropped
        del inherited[key]
    recipe = check(tree)

    home = run.path if run else path
    seed = home.name if home.name == f"seed-{recipe.seed}" else ""
    folder = folder or str(HOME / recipe.name / recipe.data.name / seed)
    if _place(folder).is_relative_to(home):
        raise UserError(f"{home} is left as it is. Set output_dir to a folder outside it.")
    whole = whole and recipe.data.path == tree["data"]["path"]
    subject = Subject(source, cards, run, whole, _tuned(trained, overrides))
    return recipe.model_copy(update={"output_dir": folder}), subject


def _run_of(path: Path) -> RunFolder | None:
    """The run that this is, or whose model/ or model/ROLE/."""
    homes = [path, *(each.parent for each in (path, path.parent) if each.name == "model")]
    return next((RunFolder(home) for home in homes if is_run(home)), None)


def _name_of(folder: Path) -> str:
    """Every export is called model, so the folder above it tells more."""
    if folder.parent.name == "model":  # one role's
        return f"{_name_of(folder.parent)}/{folder.name}"
    return (folder.name == "model" and folder.parent.name) or folder.name


def _settings_of(cards: Sequence[Card], trained: Recipe | None, source: str) -> Tree:
    """Those of its run, or else what its cards tell. The search is as any tuning left it."""
    if trained:
        tree = trained.model_dump(exclude={"tune": True, "wandb": True, "eval": {"split"}})
    else:
        tree = cards[0].model_dump(include=set(SystemSettings.model_fields))
        tree["model"]["pretrained"] = source
        tree["data"] = cards[0].model_dump(include=OF_THE_MODEL)
    tree["data"]["roles"] = [role for card in cards for role in card.roles]
    return tree | {"decode": cards[0].decode.model_dump()}


def _tuned(trained: Recipe | None, overrides: Sequence[str]) -> dict[str, list[float]]:
    """What its run tried for each key of the search, unless that is set now."""
    if not (trained and trained.tune):
        return {}
    return {
        key: sorted({*values, getattr(trained.decode, key)})
        for key, values in trained.tune
        if values and f"decode.{key}" not in keys_set(overrides)
    }


def _options_of(metrics: Sequence[str]) -> set[str]:
    kinds: list[object] = [REGISTRY[name] for name in metrics]
    return {field.name for kind in kinds if is_dataclass(kind) for field in fields(kind)}


def _data_of(data: str, own: Tree, asked: DataSettings, run: RunFolder | None) -> tuple[Tree, bool]:
    """How to read it, and whether the run took its test set out of it."""
    kept = OF_THE_MODEL
    if run:
        hashes = RunRecord.read(run.record).data
        whole = _pointed_at(data, own) | {key: own[key] for key in ("validation", "split_seed")}
        # As the run read it, but with any option that a copy needs.
        options = {**asked.options, "split_seed": own["split_seed"]}
        as_then = DataSettings.model_validate(whole | options)
        if is_whole(as_then, hashes):
            return whole, True
        if begins_as_a_split(as_then, hashes):
            kept = kept | OPTIONS.keys()
    return _pointed_at(data, {key: own[key] for key in own.keys() & kept}), False


def _pointed_at(data: str, inherited: Tree) -> Tree:
    """A data set by its name, or a source that is called as its file or its folder is."""
    tree = inherited | dict.fromkeys(["path", "train", "validation", "test", "split_seed"])
    if data in NAMED and not Path(data).exists():
        return tree | {"name": data}
    place = _place(data)
    name = place.parent.name if split_named(place.stem) else place.stem
    return {"name": name or "custom"} | tree | {"path": data}


def _place(source: str) -> Path:
    return Path(source).expanduser().resolve()
