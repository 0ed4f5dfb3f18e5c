"""What every system gives to a run, and to `summarize`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import nn

from dialsumm.config.recipe import Recipe
from dialsumm.config.training import TrainSettings
from dialsumm.data.batching import Trainable
from dialsumm.dialogue import Dialogue
from dialsumm.models.card import Card
from dialsumm.training.curves import Scores
from dialsumm_eval.common.sharing import Share

Request = tuple[Dialogue, str]  # and the role to summarize
Advance = Callable[[int], object]  # is told about how many more requests are done
Choices = Sequence[Sequence[Trainable]]  # an epoch draws one example from each


class Summary(NamedTuple):
    text: str
    cut: bool = False  # stopped by decode.max_tokens
    too_long: bool = False  # the dialogue, for the model to read at once


@dataclass(frozen=True)
class TrainingStage:
    """A network to take through the loop. `network(examples, progress)` is the summed loss."""

    network: nn.Module
    examples: Callable[[Share], tuple[Choices, Mapping[str, int]]]  # with counts for the record
    settings: TrainSettings
    name: str = ""  # of its checkpoints and curves. No two of a system's stages share one
    validate: Callable[[], Scores] | None = None  # by default, the ROUGE of the system's summaries
    new_weights: Iterable[nn.Parameter] = ()  # which learn at `train.new_lr`
    lockstep: bool = False  # see `make_stepper`


class System(ABC):
    """The defaults are those of a system that has no weights."""

    learns: ClassVar[bool] = False

    def __init__(self, card: Card) -> None:
        self.card = card

    @classmethod
    def create(cls, card: Card, dialogues: Sequence[Dialogue]) -> Self:
        """Ready to be trained on these dialogues."""
        return cls(card)

    @classmethod
    def restore(cls, card: Card, name: str) -> Self:
        """From the folder that `save` wrote, or a Hub model."""
        return cls(card)

    def train(self, recipe: Recipe, dialogues: Sequence[Dialogue]) -> Iterator[TrainingStage]:
        """Yield each stage. When the next is asked for, its network has its best weights.

        The last stage's best checkpoints are the ones that are tested.
        """
        yield from ()

    def save(self, folder: Path) -> None:
        """Weights go in safetensors files."""
        self.card.save(folder)

    @abstractmethod
    def summarize(
        self, requests: Sequence[Request], split: bool, advance: Advance, brief: bool = False
    ) -> list[Summary]:
        """In order. Too long a dialogue loses its end or, with `split`, is read in parts.

        The parts' summaries are joined or, if `brief`, summarized again until one is left.
        """

    def frozen(self, device: torch.device, precision: str | None = None) -> Self:
        """A copy to summarize with, at the card's precision unless another is given."""
        return self

    def search_with(self, changes: Mapping[str, Any]) -> None:
        """From now on, and once saved. `changes` are to the card's `decode` settings."""
        decode = self.card.decode.model_copy(update=changes)
        self.card = self.card.model_copy(update={"decode": decode})

    def turn_weights(
        self, device: torch.device, requests: Sequence[Request]
    ) -> list[list[float] | None]:
        """For each request, a weight on each turn that is read, if the system has such weights."""
        return [None] * len(requests)
