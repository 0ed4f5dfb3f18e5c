"""A search step's attention. It reads a key once for all beams, and none that no beam sees."""

from collections.abc import Sequence

import torch
import triton
from torch import Tensor
from triton import language as tl

BLOCK = 32  # slots


def attend_cached(
    q: Tensor,
    cache: Sequence[Tensor],
    spans: Tensor,
    beams: int,
    new: Sequence[Tensor] = (),
    mask: Tensor | None = None,
) -> Tensor:
    """`q` [sources x beams, heads, size] attends to keys and values [slots, heads, size].

    `spans` [sources, 2] has each source's first slot and their count; with none it gets zeros.
    The `new` keys and values are first stored in its last slots. `mask` [sources, beams, slots of
    a source] is 1 where attention may go. All must be contiguous.
    """
    out, (rows, heads, size) = torch.empty_like(q), q.shape
    pointers = q, *cache, *(new or (None, None)), spans, mask, out
    width = 0 if mask is None else mask.size(-1)
    padded = (max(16, triton.next_power_of_2(x)) for x in (beams, size))  # as `tl.dot` needs
    _kernel[(rows * heads // beams,)](
        *pointers, width, beams, heads, size, *padded, BLOCK, num_warps=2, num_stages=2
    )
    return out


@triton.jit(do_not_specialize=["width"])
def _kernel(
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    new_keys: tl.tensor,
    new_values: tl.tensor,
    spans: tl.tensor,
    mask: tl.tensor,
    out: tl.tensor,
    width: tl.tensor,
    BEAMS: tl.constexpr,
    HEADS: tl.constexpr,
    SIZE: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    source, head = tl.program_id(0).to(tl.int64) // HEADS, tl.program_id(0) % HEADS
    first, count = tl.load(spans + 2 * source), tl.load(spans + 2 * source + 1)
    beam, column = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    within, real = head * SIZE + column, (beam < BEAMS) & (column < SIZE)
    own = (source * BEAMS + beam) * HEADS * SIZE + within
    if new_keys is not None:
        last = (first + count - BEAMS + beam) * HEADS * SIZE + within
        tl.store(keys + last, tl.load(new_keys + own, real), real & (count > 0))
        tl.store(values + last, tl.load(new_values + own, real), real & (count > 0))
        tl.debug_barrier()

    # The online softmax of flash attention (Dao et al., 2022).
    q = tl.load(queries + own, real, 0)
    top, total = tl.full([ROWS], -1e30, tl.float32), tl.zeros([ROWS], tl.float32)
    mixed = tl.zeros([ROWS, COLUMNS], tl.float32)
    for start in range(0, count.to(tl.int32), BLOCK):
        slot = start + tl.arange(0, BLOCK)
        live = slot < count
        seen = (beam < BEAMS) & live[None, :]
        if mask is not None:
            seen = tl.load(mask + (source * BEAMS + beam) * width + slot[None, :], seen, 0) != 0
            live = tl.max(seen.to(tl.int32), 0) > 0
        at = (first + slot[:, None]) * HEADS * SIZE + within
        wanted = live[:, None] & (column < SIZE)
        k, v = tl.load(keys + at, wanted, 0), tl.load(values + at, wanted, 0)
        scores = tl.where(seen, tl.dot(q, tl.trans(k)) * SIZE**-0.5, float("-inf"))
        higher = tl.maximum(top, tl.max(scores, 1))
        weights, decay = tl.exp(scores - higher[:, None]), tl.exp(top - higher)
        top, total = higher, total * decay + tl.sum(weights, 1)
        mixed = mixed * decay[:, None] + tl.dot(weights.to(v.dtype), v)
    tl.store(out + own, mixed / tl.maximum(total, 1e-30)[:, None], real)
