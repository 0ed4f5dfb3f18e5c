"""Attention over packed sequences. Queries, keys, values and results are [tokens, heads, size]."""

from math import inf

import torch
from torch import Tensor
from torch.backends.cuda import SDPAParams, can_use_flash_attention
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from dialsumm.nn.dropout import dropout
from dialsumm.nn.packing import Packed

# Not cuDNN's, the default on recent GPUs: it compiles a plan for each new length, and is then
# ten times as slow.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
FEW = 16  # queries


def attend(
    q: Tensor, k: Tensor, v: Tensor, queries: Packed, keys: Packed, causal: bool, rate: float
) -> Tensor:
    """Each sequence of `queries` attends to its own in `keys`, with dropout at `rate`."""
    # Between sequences of two lengths, flash attention aligns a causal mask at their ends.
    if has_flash(q) and (queries is keys or not causal):
        bounds = queries.bounds, keys.bounds, queries.longest, keys.longest
        return torch.ops.aten._flash_attention_forward(q, k, v, *bounds, rate, causal, False)[0]

    parts = []
    for *inputs, group in zip(queries.pad(q), keys.pad(k), keys.pad(v), keys.groups, strict=True):
        q, k, v = inputs
        mask = group.mask
        if causal:
            earlier = q.new_ones(q.size(-2), k.size(-2), dtype=torch.bool).tril()
            mask = earlier if mask is None else earlier & mask
        parts.append(attend_padded(q, k, v, mask, rate))
    return queries.unpad(parts)


def attend_and_measure(
    q: Tensor, k: Tensor, v: Tensor, queries: Packed, keys: Packed, rate: float
) -> tuple[Tensor, Tensor]:
    """Also the attention that each key gets [tokens], as the mean over heads and real queries."""
    parts, shares = [], []
    padded = queries.pad(q), keys.pad(k), keys.pad(v), queries.groups, keys.groups
    for q, k, v, asking, asked in zip(*padded, strict=True):
        weights = _weights(q, k, asked.mask)
        parts.append(dropout(weights, rate) @ v)
        share = weights.mean(
            1, keepdim=True, dtype=torch.float32
        ).mT  # [sequences, 1, keys, queries]
        real = torch.ones_like(share[:, :, :1]) if asking.mask is None else asking.mask
        shares.append((share * real).sum(-1, keepdim=True) / real.sum(-1, keepdim=True))
    return queries.unpad(parts), keys.unpad(shares).flatten()


def attend_padded(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, rate: float = 0) -> Tensor:
    """On [sequences, heads, length, size]. `mask` is true where attention may go, or a bias."""
    if q.is_cpu:  # the plain formula is two to three times as fast there
        return dropout(_weights(q, k, mask), rate) @ v
    with sdpa_kernel(KERNELS):
        return F.scaled_dot_product_attention(q, k, v, mask, rate)


def as_bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.where(mask, 0.0, -inf).to(dtype)


def _weights(q: Tensor, k: Tensor, mask: Tensor | None) -> Tensor:
    q = q * q.size(-1) ** -0.5
    if q.dtype == torch.float32 and q.size(-2) <= FEW:  # MKL is slow to transpose many keys
        scores = (k @ q.contiguous().mT).mT.contiguous()
    else:
        scores = q @ k.mT
    if mask is not None:
        scores += mask if mask.is_floating_point() else as_bias(mask, scores.dtype)
    return scores.softmax(-1)


def has_flash(q: Tensor) -> bool:
    if not q.is_cuda or q.size(-1) % 8:
        return False
    x = q[None]
    return can_use_flash_attention(SDPAParams(x, x, x, None, 0.0, False, False))
