"""What `evaluate` is asked for, as a recipe: the model's own settings, on the data given."""

from collections.abc import Sequence
from pathlib import Path

from dialsumm.config.data import DataSettings
from dialsumm.config.recipe import Recipe, Tree, allow_only, split_override, take_override
from dialsumm.config.system import SystemSettings
from dialsumm.data.splits import NAMED
from dialsumm.errors import UserError
from dialsumm.io.holdout import split_named
from dialsumm.models.card import Card
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.loading import model_names
from dialsumm.runs.recipes import checked_recipe
from dialsumm.runs.records import is_run
from dialsumm.runs.stages.evaluation_job import Subject
from dialsumm.systems.saved import card_of, fetch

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
    source, name = (str(path), path.name) if path.is_dir() else (model, model)

    tree = _settings_of(list(cards.values()), trained, source)
    whole = bool(trained and _is_whole_of(trained.data, data))
    if not whole:
        if not (trained and _is_part_of(trained.data, data)):
            tree["data"] = {key: tree["data"][key] for key in tree["data"].keys() & OF_THE_MODEL}
        tree["data"] = _pointed_at(data, tree["data"])
    folder, others = take_override("output_dir", overrides)
    recipe = checked_recipe(f"that evaluates {model}", {"name": name} | tree, others)

    home = run.path if run else path
    seed = home.name if home.name == f"seed-{recipe.seed}" else ""
    folder = folder or str(HOME / recipe.name / recipe.data.name / seed)
    if _place(folder).is_relative_to(home):
        raise UserError(f"{home} is left as it is. Set output_dir to a folder outside it.")
    subject = Subject(source, cards, run, whole and recipe.data.path == tree["data"]["path"])
    return recipe.model_copy(update={"output_dir": folder}), subject


def _run_of(path: Path) -> RunFolder | None:
    """The run that this is, or whose model/ or model/ROLE/."""
    homes = [path, *(each.parent for each in (path, path.parent) if each.name == "model")]
    return next((RunFolder(home) for home in homes if is_run(home)), None)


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


def _is_whole_of(own: DataSettings, data: str) -> bool:
    """Whether a run took its test set out of this, and perhaps drew it by chance."""
    source = own.path or own.train
    return not own.test and (_place(source) == _place(data) if source else own.name == data)


def _is_part_of(own: DataSettings, data: str) -> bool:
    sources = filter(None, [own.path, *own.files.values()])
    return any(_place(data).is_relative_to(_place(source)) for source in sources)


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
