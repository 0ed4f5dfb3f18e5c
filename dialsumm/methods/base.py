"""The places at which a method can change a backbone. Here each leaves it as it is."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from dialsumm.data.tasks import Task, tasks_for
from dialsumm.data.tokens import Example, Source
from dialsumm.decoding.protocol import Reranker
from dialsumm.dialogue import USER, Dialogue
from dialsumm.nn.packing import Packed, Stream


class Method(nn.Module):
    def __init__(self, settings: Any) -> None:
        """`settings` is its section of the recipe."""
        super().__init__()
        self.settings = settings

    def attach(self, network: Any) -> None:
        """Add weights, once a transformer has its own."""

    def new_weights(self, network: Any) -> Iterable[nn.Parameter]:
        """Those that start from scratch."""
        return self.parameters()

    def files(self, network: Any) -> dict[str, nn.Module]:
        """The weights for which a stock checkpoint has no place, by the file that holds them."""
        return {}

    def transform(self, states: Tensor, segments: Iterable[np.ndarray]) -> Tensor:
        """The encoder's states, as the decoders should see them."""
        return states

    def penalty(self, states: Tensor, examples: Sequence[Example]) -> Tensor | float:
        """Added to the summed loss."""
        return 0.0

    def reranker(self, states: Tensor, packed: Packed) -> Reranker | None:
        return None


class Streams:
    """The summaries that a network writes at once, a decoder for each. Here there is one."""

    speakers: tuple[str, ...] = (USER,)  # as whom each one's summaries are summarized again

    @property
    def count(self) -> int:
        return len(self.speakers)

    def training_tasks(
        self, dialogues: Sequence[Dialogue], roles: Sequence[str]
    ) -> list[tuple[Task, tuple[str, ...]]]:
        """With their references, which the decoders take in turn."""
        return [(task, task.references) for entry in roles for task in tasks_for(dialogues, entry)]

    def check(self, sources: Sequence[Source]) -> None:
        """Before they are summarized."""

    def sides(self, source: Source) -> np.ndarray:
        """[decoders, tokens]: the parts of a source that every decoder attends to apart."""
        return np.ones((1, len(source)), bool)

    def split(self, states: Tensor, packed: Packed, sources: Sequence[Source]) -> list[Stream]:
        """Each side's states."""
        return [(states, packed)]

    def attention_weight(self, progress: float) -> float:
        """Of `attention_loss`, at this share of training done."""
        return 0.0

    def attention_loss(
        self, shares: Sequence[Sequence[Tensor]], examples: Sequence[Example]
    ) -> Tensor | float:
        """`shares[decoder][side]` is the mean attention on that side's tokens, end to end."""
        return 0.0

    def writers(self, role: str) -> Sequence[int]:
        """The decoders whose texts, joined, are the role's summary."""
        return range(self.count)
