"""A search's caches for a CUDA graph: no padding, and no tensor ever moves or changes its shape.

Each source has a span of slots. The spans of finished sources are emptied, and go to the end.
"""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from dialsumm.decoding.protocol import Survivors
from dialsumm.nn.ancestry import Ancestry
from dialsumm.nn.layers import Attention
from dialsumm.nn.packing import Packed, to_device


class _Slots:
    def __init__(
        self, layers: list[list[Tensor]], counts: np.ndarray, beams: int, mask: Tensor | None = None
    ) -> None:
        """`layers` has keys and values [slots, heads, size], and `counts` each source's slots."""
        self.layers, self.beams, self.mask = layers, beams, mask
        spans = np.stack([counts.cumsum() - counts, counts], axis=1)
        self.spans = to_device(spans, layers[0][0].device)

    def __call__(self, depth: int, attention: Attention, q: Tensor, *new: Tensor) -> Tensor:
        from dialsumm.nn.cuda.kernels.cached_attention import attend_cached

        return attend_cached(q, self.layers[depth], self.spans, self.beams, new, self.mask)

    def keep(self, survivors: Survivors) -> None:
        count = len(survivors)
        self.spans[:count], self.spans[count:] = self.spans[survivors.rows], 0


class SlotMemory(_Slots):
    """The encoder's states, as each layer's keys and values."""

    def __init__(
        self, attentions: Iterable[Attention], states: Tensor, source: Packed, beams: int
    ) -> None:
        layers = [attention.keys_and_values(states) for attention in attentions]
        super().__init__(layers, source.lengths, beams)


class SlotHistory(_Slots):
    """Each layer's keys and values of up to `steps` steps, in the slots of `ancestry`."""

    mask: Tensor

    def __init__(self, ancestry: Ancestry, like: SlotMemory, steps: int) -> None:
        self.ancestry, sources, slots = ancestry, len(like.spans), steps * ancestry.beams
        layers = [
            [x.new_empty(sources * slots, *x.shape[1:]) for x in pair] for pair in like.layers
        ]
        mask = like.spans.new_zeros(sources, ancestry.beams, slots, dtype=torch.int8)
        super().__init__(layers, np.full(sources, slots), ancestry.beams, mask)

    def advance(self) -> None:
        self.ancestry.advance()
        sources, _, filled = self.ancestry.mask.shape
        self.mask[:sources, :, :filled], self.spans[:sources, 1] = self.ancestry.mask, filled

    def keep(self, survivors: Survivors) -> None:
        super().keep(survivors)
        self.ancestry.keep(survivors)
