"""Summaries of new dialogues, from a run, a model's folder or a Hub name."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from dialsumm import hardware
from dialsumm.data.turns import parse_turns
from dialsumm.dialogue import FINAL, SPEAKERS, Dialogue
from dialsumm.errors import UserError
from dialsumm.experiment.folder import RunFolder
from dialsumm.models.card import CARD_FILE, Card
from dialsumm.models.model import Model, restore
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

        with progress_bar("Summarizing", len(parsed)) as bar:
            requests = [(dialogue, role) for dialogue in parsed]
            summaries = model.summarize(requests, split=True, advance=bar.update)

        if long := sum(summary.too_long for summary in summaries):
            log.info("%d long dialogues were summarized in parts.", long)
        if cut := sum(summary.cut for summary in summaries):
            log.warning("%d summaries were cut at %d tokens.", cut, model.card.decode.max_tokens)
        return [summary.text for summary in summaries]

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
    return Summarizer(
        [restore(name).frozen(device, precision) for name in _model_names(str(model))]
    )


def _model_names(name: str) -> list[str]:
    run = RunFolder(Path(name).expanduser())
    if run.record.exists():
        recipe = run.stored_recipe()
        folders = [run.model(recipe, roles) for roles in recipe.role_groups]
        if not all(folder.exists() for folder in folders):
            raise UserError(f"{name} has no model yet. Finish it: dialsumm train {run.recipe}")
        return list(map(str, folders))
    if not run.path.is_dir():
        return [name]
    folders = sorted(card.parent for card in run.path.glob(f"*/{CARD_FILE}"))
    by_role = [each for each in folders if (card := Card.of(str(each))) and each.name in card.roles]
    return list(map(str, by_role or [run.path]))


def _as_dialogue(dialogue: Dialogue | str) -> Dialogue:
    if isinstance(dialogue, str):
        return Dialogue(repr(dialogue[:20]), parse_turns(dialogue))
    if not isinstance(dialogue, Dialogue):
        raise UserError(f"Give dialogues as text or as Dialogue, not as {type(dialogue).__name__}.")
    return dialogue
