"""Open what a user names: a run, a model's folder or a Hub name."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from dialsumm import hardware
from dialsumm.config.overrides import as_overrides
from dialsumm.config.rewriting import CorefSettings
from dialsumm.errors import UserError
from dialsumm.models.card import CARD_FILE, Card
from dialsumm.rewriting.coreference.resolver import Resolver
from dialsumm.rewriting.editor import Editor, Rewriting
from dialsumm.rewriting.rewriter.model import find_rewriter
from dialsumm.runs.exports import model_folders
from dialsumm.runs.folder import RunFolder
from dialsumm.systems.saved import fetch, restore
from dialsumm.systems.summarizer import Summarizer

MODEL = "the model as a run's folder, a model's folder or a Hub name"


def load(
    model: str | PathLike[str],
    precision: str | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
) -> Summarizer:
    """Open a run's folder, a model's folder or a Hub name, on a GPU if there is one.

    `precision` is auto, fp32, bf16, fp16 or int8; by default, the recipe's `decode.precision`.
    `overrides` change the search, as in `{"decode.beams": 1}`.
    """
    return open_summarizer(model, precision, as_overrides(overrides))


def open_summarizer(
    model: str | PathLike[str], precision: str | None, overrides: Sequence[str]
) -> Summarizer:
    hardware.use_huge_pages()
    device = hardware.default_device()
    hardware.resolve_precision(precision or "auto", device)
    names = list(map(fetch, model_names(as_name(model))))
    models = [restore(name, overrides).frozen(device, precision) for name in names]
    return Summarizer(models, Editor.load(Path(names[0]), models[0].card, device, precision))


def load_editor(
    model: str | None, threshold: float | None, resolver: str | None, coref_model: str | None
) -> Editor:
    """Every part that is named, or that the model has, set to edit one copy of a dialogue."""
    device, editor, coref = hardware.default_device(), Editor(), CorefSettings(resolver="structure")
    if model:
        folder = Path(fetch(model_names(model)[0]))
        if card := Card.of(str(folder)):
            editor = Editor.load(folder, card, device, None)
        if not (editor.rewriting or editor.resolver):
            editor = Editor(Rewriting(find_rewriter(model), device))
    if threshold is not None:
        if not (editor.rewriting and 0 <= threshold <= 1):
            raise UserError("--threshold is a number from 0 to 1, for the rewriter of --model.")
        editor.rewriting.threshold = threshold

    given = {"resolver": resolver or (coref_model and "fastcoref"), "model": coref_model}
    changes = {key: value for key, value in given.items() if value}
    if changes or not model:
        coref = editor.resolver.settings if editor.resolver else coref
        editor.resolver = Resolver(coref.model_copy(update=changes | {"same_copy": True}), device)
    return editor


def as_name(given: str | PathLike[str], wanted: str = MODEL) -> str:
    """A path object is never a name on the Hub, or that of a data set."""
    if not isinstance(given, str | PathLike):
        raise UserError(f"Give {wanted}, not an object of type {type(given).__name__}.")
    return given if isinstance(given, str) else str(Path(given).expanduser().absolute())


def model_names(name: str) -> list[str]:
    """One, or where each role has its own model, a folder for each."""
    run = RunFolder(Path(name).expanduser())
    if run.record.exists() and run.recipe.exists():
        return list(map(str, model_folders(run)))
    if not run.path.is_dir():
        return [name]
    for kind in ("seed", "trial"):
        if runs := sorted(each.parent for each in run.path.glob(f"{kind}-*/{run.record.name}")):
            raise UserError(f"{run.path} holds a run for each {kind}. Name one, such as {runs[0]}.")
    folders = sorted(card.parent for card in run.path.glob(f"*/{CARD_FILE}"))
    by_role = [each for each in folders if (card := Card.of(str(each))) and each.name in card.roles]
    return list(map(str, by_role or [run.path]))
