"""Dropout within a kernel. No mask is stored: the backward pass draws it again from the seed."""

import torch
import triton
from torch import Tensor
from triton import language as tl


def draw_seed(rate: float, device: torch.device) -> Tensor | None:
    """On the device, so that each replay of a CUDA graph draws another."""
    return torch.randint(2**62, (1,), device=device) if rate else None


@triton.jit
def scales(seed: tl.tensor, block: tl.tensor, RATE: tl.constexpr, BLOCK: tl.constexpr) -> tl.tensor:
    """For each element of a block, 0 or 1 / (1 - RATE). One draw of Philox serves eight."""
    if RATE == 0:
        found = tl.full([BLOCK], 1, tl.float32)
    else:
        a, b, c, d = tl.randint4x(tl.load(seed), block * (BLOCK // 8) + tl.arange(0, BLOCK // 8))
        words = tl.interleave(tl.interleave(a, b), tl.interleave(c, d)).to(tl.uint32)
        draws = tl.interleave(words & 0xFFFF, words >> 16)
        found = tl.where(draws.to(tl.float32) >= RATE * 65536, 1 / (1 - RATE), 0.0)
    return found
