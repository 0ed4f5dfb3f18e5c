"""A trained system, from its folder or from the Hub."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from dialsumm.config.decoding import FOREIGN
from dialsumm.config.recipe import change_decoding
from dialsumm.errors import UserError
from dialsumm.models.card import CARD_FILE, Card
from dialsumm.models.stock import load_config, task_prefix
from dialsumm.systems import SYSTEMS
from dialsumm.systems.base import System
from dialsumm_eval.common.pretrained import download_if_has, loading


def fetch(name: str) -> str:
    """A Hub model with a card becomes a folder, as it has files that `transformers` would skip."""
    with loading_model(name):
        return download_if_has(name, CARD_FILE)


def card_of(name: str, overrides: Sequence[str] = ()) -> Card:
    """Of what `fetch` gave, with any `decode.KEY=VALUE`. A model from elsewhere is given one."""
    with loading_model(name):
        if not (card := Card.of(name)):
            load_config(name)  # refuses what is no model, before any work
            card = Card(prefix=task_prefix(name), decode=FOREIGN)
    return card.model_copy(update={"decode": change_decoding(card.decode, overrides)})


def restore(name: str, overrides: Sequence[str] = (), **changes: Any) -> System:
    """`changes` are to the rest of its card."""
    card = card_of(name, overrides).model_copy(update=changes)
    if card.system not in SYSTEMS:
        raise UserError(f"{name} is a {card.system} system, which this version lacks. Upgrade.")
    with loading_model(name):
        return SYSTEMS[card.system].restore(card, name)


def loading_model(name: str) -> AbstractContextManager[None]:
    return loading(f"the model {name}")
