"""`layer_norm(x + dropout(update))` in one pass over memory."""

from typing import Any

import torch
import triton
from torch import Tensor, nn
from triton import language as tl

from dialsumm.nn.cuda.kernels.dropout import draw_seed, scales

PROGRAMS = 512  # of the backward pass. Each sums the weights' gradients over its own rows.


def add_and_norm(
    x: Tensor, update: Tensor, norm: nn.LayerNorm, rate: float
) -> tuple[Tensor, Tensor | None]:
    """The result in `x`'s type and, if `update`'s is another, in that too."""
    inputs = x.contiguous(), update.contiguous(), norm.weight, norm.bias
    return _AddAndNorm.apply(*inputs, norm.eps, rate)


class _AddAndNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        x: Tensor,
        update: Tensor,
        gain: Tensor,
        bias: Tensor,
        eps: float,
        rate: float,
    ) -> tuple[Tensor, Tensor | None]:
        seed, out = draw_seed(rate, x.device), torch.empty_like(x)
        cast = None if update.dtype == x.dtype else torch.empty_like(update)
        context.constants = eps, rate, x.size(1), max(8, triton.next_power_of_2(x.size(1)))
        context.save_for_backward(x, update, seed, gain)
        _forward[(len(x),)](x, update, seed, gain, bias, out, cast, *context.constants)
        return out, cast

    @staticmethod
    def backward(context: Any, *upstream: Any) -> tuple[Tensor | None, ...]:
        x, update, _, _ = saved = context.saved_tensors
        d_out, d_cast = (None if each is None else each.contiguous() for each in upstream)
        programs = min(len(x), PROGRAMS)
        sums = x.new_empty(programs, 2, x.size(1), dtype=torch.float32)
        found = torch.empty_like(x), torch.empty_like(update)
        _backward[(programs,)](*saved, d_out, d_cast, *found, sums, len(x), *context.constants)
        return *found, *sums.sum(0), None, None


@triton.jit
def _normalized(
    x: tl.tensor,
    update: tl.tensor,
    kept: tl.tensor,
    real: tl.tensor,
    EPS: tl.constexpr,
    SIZE: tl.constexpr,
) -> tl.tensor:
    """A row's sum at mean 0 and variance 1, and the factor that made it so."""
    total = tl.load(x, real, 0).to(tl.float32) + tl.load(update, real, 0) * kept
    centred = tl.where(real, total - tl.sum(total) / SIZE, 0)
    factor = tl.rsqrt(tl.sum(centred * centred) / SIZE + EPS)
    return centred * factor, factor


@triton.jit
def _forward(
    x: tl.tensor,
    update: tl.tensor,
    seed: tl.tensor,
    gain: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    cast: tl.tensor,
    EPS: tl.constexpr,
    RATE: tl.constexpr,
    SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    at, real = row.to(tl.int64) * SIZE + columns, columns < SIZE
    unit, _ = _normalized(x + at, update + at, scales(seed, row, RATE, BLOCK), real, EPS, SIZE)
    y = unit * tl.load(gain + columns, real) + tl.load(bias + columns, real)
    tl.store(out + at, y, real)
    if cast is not None:
        tl.store(cast + at, y, real)


@triton.jit
def _backward(
    x: tl.tensor,
    update: tl.tensor,
    seed: tl.tensor,
    gain: tl.tensor,
    d_out: tl.tensor,
    d_cast: tl.tensor,
    d_x: tl.tensor,
    d_update: tl.tensor,
    sums: tl.tensor,
    rows: tl.tensor,
    EPS: tl.constexpr,
    RATE: tl.constexpr,
    SIZE: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    program, columns = tl.program_id(0), tl.arange(0, BLOCK)
    real = columns < SIZE
    gains = tl.load(gain + columns, real, 0)
    d_gain, d_bias = tl.zeros([BLOCK], tl.float32), tl.zeros([BLOCK], tl.float32)
    for row in range(program, rows, tl.num_programs(0)):
        at = tl.cast(row, tl.int64) * SIZE + columns
        d_y = tl.load(d_out + at, real, 0).to(tl.float32)
        if d_cast is not None:
            d_y += tl.load(d_cast + at, real, 0)
        kept = scales(seed, row, RATE, BLOCK)
        unit, factor = _normalized(x + at, update + at, kept, real, EPS, SIZE)
        d_gain += d_y * unit
        d_bias += d_y
        d_unit = d_y * gains
        d_total = factor * (d_unit - (tl.sum(d_unit) + unit * tl.sum(d_unit * unit)) / SIZE)
        tl.store(d_x + at, d_total, real)
        tl.store(d_update + at, d_total * kept, real)
    tl.store(sums + 2 * program * SIZE + columns, d_gain, real)
    tl.store(sums + (2 * program + 1) * SIZE + columns, d_bias, real)
