"""Role interaction (Lin et al., 2022).

Two decoders write the user's and the agent's summary. Each attends to the two sides of the
dialogue apart, and to its partner's steps so far (`ancestry.PartnerAncestry`).
"""

import logging
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dialsumm.data.tasks import Task
from dialsumm.data.tokens import FIRST_TURN, Example, Source
from dialsumm.dialogue import AGENT, FINAL, USER, Dialogue
from dialsumm.errors import UserError
from dialsumm.methods.base import Method, Streams
from dialsumm.nn.layers import Attention, KeyValues
from dialsumm.nn.packing import Packed, Stream, to_device

log = logging.getLogger(__name__)

ROLES = (USER, AGENT)  # in the order of the decoders, and of the sides


class RoleInteraction(Method, Streams):
    speakers = ROLES

    def attach(self, network: Any) -> None:
        """A pretrained decoder's partner starts as its copy."""
        first, *others = network.decoders
        if not others:
            network.second_decoder = deepcopy(first, {id(first.embed_tokens): first.embed_tokens})
        network.links = nn.ModuleList(
            nn.ModuleList(Fusion(first.config.d_model) for _ in first.layers) for _ in ROLES
        )

    def new_weights(self, network: Any) -> Iterable[nn.Parameter]:
        return network.links.parameters()

    def files(self, network: Any) -> dict[str, nn.Module]:
        parts = dict(network.second_decoder.named_children())
        del parts["embed_tokens"]
        return {"interaction.safetensors": nn.ModuleDict({**parts, "links": network.links})}

    def training_tasks(
        self, dialogues: Sequence[Dialogue], roles: Sequence[str]
    ) -> list[tuple[Task, tuple[str, ...]]]:
        usable = [each for each in dialogues if all(role in each.summaries for role in ROLES)]
        if not any(turn.role == USER for dialogue in usable for turn in dialogue.turns):
            raise UserError(
                "Role interaction needs training dialogues with a user and an agent summary, in "
                "which the user's turns are labelled User, Customer or Patient, or mapped by "
                "data.speakers."
            )
        if lost := len(dialogues) - len(usable):
            log.warning("Skipped in training: %d dialogues lack a user or an agent summary.", lost)
        return [(Task(dialogue, USER), _alternating(dialogue)) for dialogue in usable]

    def check(self, sources: Sequence[Source]) -> None:
        if unsided := sum(not source.by_user.any() for source in sources):
            log.warning("%d dialogues have no turn labelled as the user's.", unsided)

    def sides(self, source: Source) -> np.ndarray:
        """The user's tokens, and everyone else's.

        Both have the special tokens, so that attention has somewhere to go if a side never speaks.
        """
        return np.stack([source.by_user, ~source.by_user]) | (source.segments < FIRST_TURN)

    def split(self, states: Tensor, packed: Packed, sources: Sequence[Source]) -> list[Stream]:
        starts, found = packed.lengths.cumsum() - packed.lengths, []
        for masks in zip(*map(self.sides, sources), strict=True):
            places = [at + np.flatnonzero(mask) for at, mask in zip(starts, masks, strict=True)]
            tokens = Packed(places, packed.sizes, states.device)
            found.append((states.index_select(0, tokens.ids), tokens))
        return found

    def attention_weight(self, progress: float) -> float:
        return self.settings.divergence_weight * (progress >= self.settings.divergence_from)

    def attention_loss(
        self, shares: Sequence[Sequence[Tensor]], examples: Sequence[Example]
    ) -> Tensor:
        """For each side, KL(its own decoder's attention || the other's), summed.

        An example counts once for each of its target tokens, as it does in the likelihood.
        """
        terms = []
        for side in range(len(ROLES)):
            counts = []
            for example in examples:
                segments = example.source.segments[self.sides(example.source)[side]]
                speaks = segments.max() >= FIRST_TURN
                counts.append(np.full(len(segments), speaks * example.loss_terms, np.float32))
            own, other = shares[side][side], shares[1 - side][side]
            pointwise = own * (own.clamp(min=1e-12).log() - other.clamp(min=1e-12).log())
            terms.append((to_device(np.concatenate(counts), own.device) * pointwise).sum())
        return torch.stack(terms).sum()

    def writers(self, role: str) -> Sequence[int]:
        """The final summary is the user's and then the agent's."""
        return super().writers(role) if role == FINAL else [ROLES.index(role)]


class Fusion(nn.Module):
    """In a transformer's decoder layer: what it found on both sides and in its partner, as one."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(size, size) for _ in range(3))
        # It starts as the mean of the two sides, with nothing from the partner.
        self.fuse = nn.Linear(3 * size, size, bias=False)
        self.fuse.weight.data = torch.cat([torch.eye(size) * x for x in (0.5, 0.5, 0)], dim=1)

    def mix(
        self, sides: list[Tensor], xs: list[Tensor], past: KeyValues, depth: int, like: Attention
    ) -> Tensor:
        """`xs` are this layer's input and its partner's, and `past` holds the partner's steps."""
        across = Attention(self.query, self.key, self.value, lambda x: x, like.heads, like.rate)
        seen = past(depth, across, across.queries(xs[0]), *across.keys_and_values(xs[1]))
        return self.fuse(torch.cat([*sides, seen.flatten(1)], dim=1))


def _alternating(dialogue: Dialogue) -> tuple[str, ...]:
    pair = [dialogue.summaries[role] for role in ROLES]
    return tuple(texts[n % len(texts)] for n in range(max(map(len, pair))) for texts in pair)
