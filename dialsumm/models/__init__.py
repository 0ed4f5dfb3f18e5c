"""The backbones. Each is a value of `model.backbone`, and a module with two functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from dialsumm_eval.common.registry import Registry

if TYPE_CHECKING:  # recipes name backbones, and must not wait for torch
    from dialsumm.dialogue import Dialogue
    from dialsumm.models.backbone import Backbone
    from dialsumm.models.card import Card


class BackboneModule(Protocol):
    def build(self, card: Card, dialogues: Sequence[Dialogue]) -> Backbone:
        """A network to be trained on these dialogues."""

    def restore(self, card: Card, name: str) -> Backbone:
        """A trained network, from what its `save` wrote."""


BACKBONES = Registry[BackboneModule](
    {
        "bart": "dialsumm.models.bart",
        "bertabs": "dialsumm.models.bertabs",
        "pgn": "dialsumm.models.pgn",
        "seq2seq": "dialsumm.models.seq2seq",
    },
    group="dialsumm.backbones",
)
