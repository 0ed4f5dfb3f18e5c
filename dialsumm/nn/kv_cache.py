"""What a transformer attends to: whole sequences in training, and caches in a search.

A cache holds a source's keys and values once. Its beams are the positions of one query.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional as F

from dialsumm.decoding.protocol import Survivors
from dialsumm.nn.ancestry import Ancestry
from dialsumm.nn.attention import as_bias, attend, attend_and_measure, attend_padded
from dialsumm.nn.layers import Attention
from dialsumm.nn.packing import Group, Packed

ROOM = 6  # steps that a history takes before it is tidied


@dataclass
class Sequences:
    """Every position at once."""

    queries: Packed
    keys: Packed
    states: Tensor | None = None  # of the keys, where all layers read the same
    causal: bool = False
    measure: bool = False
    shares: list[Tensor] = field(default_factory=list)  # if measured: each layer's attention

    def __call__(self, depth: int, attention: Attention, q: Tensor, *new: Tensor) -> Tensor:
        k, v = new if self.states is None else attention.keys_and_values(self.states)
        inputs = q, k, v, self.queries, self.keys
        if not self.measure:
            return attend(*inputs, self.causal, attention.rate)
        mixed, share = attend_and_measure(*inputs, attention.rate)
        self.shares.append(share)
        return mixed


class Memory:
    """The encoder's states, as each layer's keys and values."""

    def __init__(self, attentions: Iterable[Attention], states: Tensor, source: Packed) -> None:
        group = Group(source.lengths, states.device)
        self.mask = None if group.mask is None else as_bias(group.mask, states.dtype)
        self.layers = [
            [group.rows(x).transpose(1, 2).contiguous() for x in attention.keys_and_values(states)]
            for attention in attentions
        ]

    def __call__(self, depth: int, attention: Attention, q: Tensor, *new: Tensor) -> Tensor:
        keys, values = self.layers[depth]
        return _attend_by_source(q, keys, values, self.mask)

    def keep(self, survivors: Survivors) -> None:
        self.layers = [[survivors.compact(x) for x in pair] for pair in self.layers]
        self.mask = None if self.mask is None else self.mask[survivors.rows]


class History:
    """Each layer's keys and values of the steps so far, in the slots that `ancestry` describes."""

    mask: Tensor

    def __init__(self, ancestry: Ancestry, dtype: torch.dtype) -> None:
        self.ancestry, self.dtype, self.slots = ancestry, dtype, ROOM * ancestry.beams
        self.layers: list[list[Tensor]] = []  # [sources, heads, slots, size]

    def advance(self) -> None:
        if self.ancestry.mask.size(-1) == self.slots:
            self._make_room()
        self.ancestry.advance()
        seen = self.ancestry.mask[:, None]
        self.mask = as_bias(F.pad(seen, (0, self.slots - seen.size(-1))), self.dtype)

    def __call__(self, depth: int, attention: Attention, q: Tensor, *new: Tensor) -> Tensor:
        sources, beams, filled = self.ancestry.mask.shape
        if depth == len(self.layers):
            self.layers.append(list(q.new_zeros(2, sources, q.size(1), self.slots, q.size(2))))
        for cache, x in zip(self.layers[depth], new, strict=True):
            cache[:, :, filled - beams : filled] = _by_source(x, sources)
        keys, values = self.layers[depth]
        return _attend_by_source(q, keys, values, self.mask)

    def keep(self, survivors: Survivors) -> None:
        self.layers = [[survivors.compact(x) for x in pair] for pair in self.layers]
        self.ancestry.keep(survivors)

    def _make_room(self) -> None:
        """Most slots belong to hypotheses that have died out."""
        kept = F.pad(self.ancestry.forget(), (0, ROOM * self.ancestry.beams))
        sources, heads, slots, size = self.layers[0][0].shape
        firsts = slots * torch.arange(sources * heads, device=kept.device).view(sources, heads, 1)
        picks, self.slots = (firsts + kept[:, None]).flatten(), kept.size(1)
        self.layers = [
            [x.view(-1, size).index_select(0, picks).view(sources, heads, -1, size) for x in pair]
            for pair in self.layers
        ]


def _by_source(x: Tensor, sources: int) -> Tensor:
    """[sources x beams, heads, size] to [sources, heads, beams, size]"""
    return x.unflatten(0, (sources, -1)).transpose(1, 2)


def _attend_by_source(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
    return attend_padded(_by_source(q, len(k)), k, v, mask).transpose(1, 2).flatten(0, 1)
