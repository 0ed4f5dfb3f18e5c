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
        self.count, self.shape = int(lengths.sum()), (len(lengths), int(lengths.max()))
        real = np.arange(lengths.max()) < lengths[:, None]
        self.real = to_device(real, device)  # [sequences, longest]
        self.mask = None if real.all() else self.real[:, None, None]  # for attention
        if self.mask is not None:
            self._padded = to_device(real.cumsum() - 1, device)  # padding repeats the last token
            self._unpadded = to_device(np.flatnonzero(real), device)

    def rows(self, x: Tensor) -> Tensor:
        """[tokens, ...] to [sequences, longest, ...]"""
        x = x if self.mask is None else x.index_select(0, self._padded)
        return x.unflatten(0, self.shape)

    def tokens(self, x: Tensor) -> Tensor:
        """The reverse of `rows`."""
        x = x.flatten(0, 1)
        return x if self.mask is None else x.index_select(0, self._unpadded)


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
        """[tokens, heads, size] to each group's [sequences, heads, longest, size]"""
        parts = zip(self.groups, x.split([group.count for group in self.groups]), strict=True)
        return [group.rows(part).transpose(1, 2) for group, part in parts]

    def unpad(self, parts: Sequence[Tensor]) -> Tensor:
        pairs = zip(self.groups, parts, strict=True)
        return torch.cat([group.tokens(part.transpose(1, 2)) for group, part in pairs])


Stream = tuple[Tensor, Packed]  # [tokens, size], and the sequences that they form
