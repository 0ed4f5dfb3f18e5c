"""Sequences laid end to end, so that no layer but attention ever sees padding."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import torch
from torch import Tensor

# The padded attention scores that cost as much as one more call to attention.
CALL_COST = {"cpu": 2_000, "cuda": 2_000_000}


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


def group_sizes(lengths: Sequence[int], device: torch.device) -> list[int]:
    """Gather neighbours in descending `lengths`, while padding them costs less than a call."""
    sizes: list[int] = []
    longest = waste = 0
    for length in lengths:
        waste += longest**2 - length**2
        if not sizes or waste > CALL_COST[device.type]:
            sizes.append(0)
            longest, waste = length, 0
        sizes[-1] += 1
    return sizes


class Group:
    """Neighbouring sequences that are padded together."""

    def __init__(self, lengths: np.ndarray, device: torch.device) -> None:
        self.tokens, self.shape = int(lengths.sum()), (len(lengths), int(lengths.max()))
        self.mask: Tensor | None = None  # [sequences, 1, 1, longest], true at real tokens
        real = np.arange(lengths.max()) < lengths[:, None]
        if not real.all():
            self.mask = to_device(real, device)[:, None, None]
            self._padded = to_device(real.cumsum() - 1, device)  # padding repeats the last token
            self._real = to_device(np.flatnonzero(real), device)

    def pad(self, x: Tensor) -> Tensor:
        """[tokens, heads, size] to [sequences, heads, longest, size]"""
        x = x if self.mask is None else x.index_select(0, self._padded)
        return x.unflatten(0, self.shape).transpose(1, 2)

    def unpad(self, x: Tensor) -> Tensor:
        x = x.transpose(1, 2).flatten(0, 1)
        return x if self.mask is None else x.index_select(0, self._real)


class Packed:
    """A batch of sequences as one row of tokens, in groups of the given sizes."""

    def __init__(
        self, sequences: Sequence[np.ndarray], sizes: Sequence[int], device: torch.device
    ) -> None:
        self.lengths = np.array([len(sequence) for sequence in sequences])
        self.sizes = sizes
        self.ids = to_device(np.concatenate(sequences, dtype=np.int64), device)
        self.positions = to_device(np.concatenate([np.arange(n) for n in self.lengths]), device)

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max())

    @cached_property
    def bounds(self) -> Tensor:
        """Where each sequence starts, and the last one ends."""
        return to_device(np.r_[0, self.lengths.cumsum()].astype(np.int32), self.ids.device)

    @cached_property
    def groups(self) -> list[Group]:
        bounds = pairwise(accumulate(self.sizes, initial=0))
        return [Group(self.lengths[start:stop], self.ids.device) for start, stop in bounds]

    def pad(self, x: Tensor) -> list[Tensor]:
        parts = x.split([group.tokens for group in self.groups])
        return [group.pad(part) for group, part in zip(self.groups, parts, strict=True)]

    def unpad(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat([g.unpad(part) for g, part in zip(self.groups, parts, strict=True)])
