"""Attention over packed sequences, and over the cache of a beam search.

Queries, keys and values come in as [tokens, heads, size], and so does the result go out.
"""

from collections.abc import Iterable
from math import inf

import torch
from torch import Tensor
from torch.backends.cuda import SDPAParams, can_use_flash_attention
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from dialsumm.models.dropout import dropout
from dialsumm.models.packing import Group, Packed

# Not cuDNN's, the default on recent GPUs: it compiles a plan for each new length, and is then
# ten times as slow.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def attend(
    q: Tensor, k: Tensor, v: Tensor, queries: Packed, keys: Packed, causal: bool, rate: float
) -> Tensor:
    """Each sequence of `queries` attends to its own in `keys`, with dropout at `rate`."""
    if _has_flash(q):  # one kernel, and no padding even here
        bounds = queries.bounds, keys.bounds, queries.longest, keys.longest
        return torch.ops.aten._flash_attention_forward(q, k, v, *bounds, rate, causal, False)[0]
    groups = zip(queries.pad(q), keys.pad(k), keys.pad(v), keys.groups, strict=True)
    # Padding comes last, so a causal mask hides it already.
    return queries.unpad(
        [_attend(q, k, v, None if causal else g.mask, causal, rate) for q, k, v, g in groups]
    )


def _attend(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, causal: bool = False, rate: float = 0.0
) -> Tensor:
    if not (q.is_cpu and q.requires_grad):
        with sdpa_kernel(KERNELS):
            return F.scaled_dot_product_attention(q, k, v, mask, rate, is_causal=causal)
    # To train on a CPU, the plain formula is three times as fast as torch's kernel.
    scores = (q * q.size(-1) ** -0.5) @ k.mT
    if causal:
        mask = torch.ones(scores.shape[-2:], dtype=torch.bool).tril()
    if mask is not None:
        scores = scores + torch.where(mask, 0.0, -inf).to(scores.dtype)
    return dropout(scores.softmax(-1), rate) @ v


def _has_flash(q: Tensor) -> bool:
    if not q.is_cuda or q.size(-1) % 8:
        return False
    x = q[None]
    return can_use_flash_attention(SDPAParams(x, x, x, None, 0.0, False, False))


class BeamCache:
    """Keys and values, once for each source; its beams are the positions of one query.

    The beams of a source also share one record of past steps, which is never reordered:
    a mask shows each beam its own ancestors.
    """

    def __init__(
        self, memories: Iterable[tuple[Tensor, Tensor]], source: Packed, beams: int, steps: int
    ) -> None:
        """`memories` has the keys and values of the packed source, for each layer."""
        group = Group(source.lengths, source.ids.device)
        self.beams, self.length = beams, 0
        self.source_mask = group.mask
        self.memory = [[group.pad(x).contiguous() for x in pair] for pair in memories]

        sample = self.memory[0][0]
        sources, heads, _, size = sample.shape
        slots = steps * beams
        self.past = sample.new_empty(len(self.memory), 2, sources, heads, slots, size)
        self.ancestors = sample.new_full((sources, 1, beams, slots), -inf)
        self._itself = sample.new_full((beams, beams), -inf).fill_diagonal_(0)

    def advance(self) -> None:
        """Open the slots of a new step."""
        self.length += 1
        self.ancestors[..., self._filled - self.beams : self._filled] = self._itself

    def attend_past(self, layer: int, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        keys, values = self.past[layer, ..., : self._filled, :]
        keys[:, :, -self.beams :] = self._by_source(k)
        values[:, :, -self.beams :] = self._by_source(v)
        return self._attend(q, keys, values, self.ancestors[..., : self._filled])

    def attend_source(self, layer: int, q: Tensor) -> Tensor:
        keys, values = self.memory[layer]
        return self._attend(q, keys, values, self.source_mask)

    def select(self, parents: Tensor, kept: Tensor | None) -> None:
        self.ancestors = self.ancestors.take_along_dim(parents[:, None, :, None], dim=2)
        if kept is None:
            return
        gaps = (kept != torch.arange(len(kept), device=kept.device)).nonzero()[:, 0]
        movers = kept[gaps]
        for pair in self.memory:
            for index, x in enumerate(pair):
                x[gaps] = x[movers]
                pair[index] = x[: len(kept)]
        self.past[:, :, gaps, :, : self._filled] = self.past[:, :, movers, :, : self._filled]
        self.past, self.ancestors = self.past[:, :, : len(kept)], self.ancestors[kept]
        if self.source_mask is not None:
            self.source_mask = self.source_mask[kept]

    @property
    def _filled(self) -> int:
        return self.length * self.beams

    def _by_source(self, x: Tensor) -> Tensor:
        """[sources x beams, heads, size] to [sources, heads, beams, size]"""
        return x.unflatten(0, (-1, self.beams)).transpose(1, 2)

    def _attend(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> Tensor:
        return _attend(self._by_source(q), k, v, mask).transpose(1, 2).flatten(0, 1)
