"""What the search asks of a model: `start` gives a `Decoder`, which steps and selects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

# From the numbers of some sources, and their hypotheses [sources, beams, length], to merits.
Reranker = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Markers:
    """The tokens that frame a summary."""

    start: int  # the decoder's first input
    opening: tuple[int, ...]  # what every summary begins with, such as BART's <s>
    end: int
    banned: tuple[int, ...] = ()


class Move(NamedTuple):
    """What a step did to the beams of one stream."""

    parents: Tensor  # [sources, beams]: the beam that each now continues
    leader: Tensor  # [sources]: the beam with the likeliest continuation
    ended: Tensor  # [sources]: whether that was the end token


class Survivors:
    """The sources still being searched, ordered so that few move: the last ones fill the gaps."""

    def __init__(self, done: Tensor) -> None:
        running = (~done).nonzero()[:, 0]
        self.gaps = done[: len(running)].nonzero()[:, 0]
        self.movers = running[len(running) - len(self.gaps) :]
        self.rows = torch.arange(len(running), device=done.device)
        self.rows[self.gaps] = self.movers

    def __len__(self) -> int:
        return len(self.rows)

    def compact(self, x: Tensor) -> Tensor:
        """`x[self.rows]`; where no gradient is needed, in place."""
        if x.requires_grad:
            return x.index_select(0, self.rows.to(x.device, non_blocking=True))
        x[self.gaps] = x[self.movers]
        return x[: len(self)]


class Decoder(Protocol):
    """A model part way through writing. Each stream is a summary, with beams of its own."""

    streams: int
    reranker: Reranker | None  # chooses among the finished hypotheses, in place of their scores

    def step(self, tokens: Sequence[Tensor]) -> Sequence[Tensor]:
        """For each stream: logits [sources, beams, words] after the tokens [sources, beams]."""

    def select(self, moves: Sequence[Move]) -> None:
        """For each stream: continue every beam from its parent."""

    def keep(self, survivors: Survivors) -> None:
        """Forget the other sources."""
