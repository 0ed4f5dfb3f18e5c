"""Summaries of new dialogues, from a run, a model's folder or a Hub name."""

import logging
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from dialsumm import hardware
from dialsumm.data.turns import parse_turns
from dialsumm.dialogue import FINAL, SPEAKERS, Dialogue
from dialsumm.errors import UserError
from dialsumm.experiment.folder import RunFolder
from dialsumm.models.model import Card, Model
from dialsumm.progress import progress_bar

log = logging.getLogger(__name__)


class Summarizer:
    """What `load` returns."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = {role: model for model in models for role in model.card.roles}

    @property
    def roles(self) -> list[str]:
        """The roles that it was trained for; "speakers" allows any speaker's name."""
        return list(self._models)

    @property
    def default_role(self) -> str:
        return FINAL if FINAL in self._models else self.roles[0]

    def summarize(
        self, dialogues: Iterable[Dialogue | str] | Dialogue | str, role: str | None = None
    ) -> list[str]:
        """A summary of each dialogue, in order.

        A dialogue too long for the model is split between turns, and its parts' summaries joined.
        """
        given = [dialogues] if isinstance(dialogues, Dialogue | str) else dialogues
        parsed = [_as_dialogue(dialogue) for dialogue in given]
        role = role or self.default_role
        model = self._model_for(role, parsed)

        sources = model.codec.sources([(dialogue, role) for dialogue in parsed])
        parts = [source.split(model.card.max_source_tokens) for source in sources]
        flat = [part for each in parts for part in each]
        with progress_bar("Summarizing", len(flat), "summary") as bar:
            summaries = model.generate(flat, bar.update)

        if long := sum(len(each) > 1 for each in parts):
            log.info("%d long dialogues were summarized in parts.", long)
        if cut := sum(summary.cut for summary in summaries):
            log.warning("%d summaries were cut at %d tokens.", cut, model.card.decode.max_tokens)
        texts = (summary.text for summary in summaries)
        return [" ".join(dict.fromkeys(islice(texts, len(each)))).strip() for each in parts]

    def _model_for(self, role: str, dialogues: Sequence[Dialogue]) -> Model:
        if role in self._models and role != SPEAKERS:
            return self._models[role]
        if SPEAKERS not in self._models:
            raise UserError(f"The model has no role {role}. Its roles: {', '.join(self.roles)}.")
        for dialogue in dialogues:
            if role not in dialogue.speakers:
                known = [*(name for name in self.roles if name != SPEAKERS), *dialogue.speakers]
                raise UserError(
                    f"Dialogue {dialogue.id} has no role {role}. Its roles: {', '.join(known)}."
                )
        return self._models[SPEAKERS]


def load(model: str | Path, precision: str | None = None) -> Summarizer:
    """Open a run's folder, a model's folder or a Hub name, on a GPU if there is one.

    `precision` is auto, fp32, bf16 or fp16; by default, the recipe's `decode.precision`.
    """
    device = hardware.default_device()
    hardware.resolve_precision(precision or "auto", device)
    frozen = []
    for name in _model_names(str(model)):
        loaded = Model.load(name, Card.of(name))
        loaded.network.to(device)
        frozen.append(loaded.frozen(precision))
    return Summarizer(frozen)


def _model_names(name: str) -> list[str]:
    run = RunFolder(Path(name).expanduser())
    if not run.record.exists():
        return [str(run.path) if run.path.exists() else name]
    recipe = run.stored_recipe()
    folders = [run.model(recipe, roles) for roles in recipe.role_groups]
    if not all(folder.exists() for folder in folders):
        raise UserError(f"{name} has no model yet. Finish it: dialsumm train {run.recipe}")
    return list(map(str, folders))


def _as_dialogue(dialogue: Dialogue | str) -> Dialogue:
    if isinstance(dialogue, str):
        return Dialogue(repr(dialogue[:20]), parse_turns(dialogue))
    if not isinstance(dialogue, Dialogue):
        raise UserError(f"Give dialogues as text or as Dialogue, not as {type(dialogue).__name__}.")
    return dialogue
