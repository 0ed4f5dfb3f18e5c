"""`dropout(gelu(x))` in one pass over memory."""

from typing import Any

import torch
import triton
from torch import Tensor
from triton import language as tl

from dialsumm.nn.cuda.kernels.dropout import draw_seed, scales

BLOCK = 1024


class GeluDropout(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, rate: float) -> Tensor:
        x, seed = x.contiguous(), draw_seed(rate, x.device)
        context.save_for_backward(x, seed)
        context.rate = rate
        return _launch(x, None, seed, rate)

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, None]:
        x, seed = context.saved_tensors
        return _launch(x, upstream[0].contiguous(), seed, context.rate), None


def _launch(x: Tensor, upstream: Tensor | None, seed: Tensor | None, rate: float) -> Tensor:
    out = torch.empty_like(x)
    _kernel[(triton.cdiv(x.numel(), BLOCK),)](x, upstream, seed, out, x.numel(), rate, BLOCK)
    return out


@triton.jit
def _kernel(
    inputs: tl.tensor,
    upstream: tl.tensor,
    seed: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    RATE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """The function or, given the gradient `upstream`, the input's."""
    block = tl.program_id(0)
    at = block.to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(inputs + at, at < count).to(tl.float32)
    cdf = 0.5 + 0.5 * tl.erf(x * 0.7071067811865476)
    if upstream is None:
        y = x * cdf
    else:
        density = 0.3989422804014327 * tl.exp(-0.5 * x * x)
        y = (cdf + x * density) * tl.load(upstream + at, at < count)
    tl.store(out + at, y * scales(seed, block, RATE, BLOCK), at < count)
