"""Which examples form a step, and how a step is shared among processes and passes."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, count, islice
from typing import Protocol

from dialsumm.config.training import TrainSettings


class Trainable(Protocol):
    @property
    def size(self) -> int:
        """Its tokens: those of its longer side, as fairseq counts them."""

    @property
    def loss_terms(self) -> int:
        """The number of predictions that its loss sums over."""


@dataclass(frozen=True, slots=True)
class Step:
    examples: Sequence[Trainable]
    epoch: int
    ends_epoch: bool


def plan_steps(
    choices: Sequence[Sequence[Trainable]], settings: TrainSettings, seed: int
) -> list[Step]:
    """Every step of a run. An epoch shuffles `choices`, and draws one example from each.

    The plan follows from the seed alone, so all processes, and a resumed run, agree on it.
    """

    def steps(epochs: Iterable[int]) -> Iterator[Step]:
        for epoch in epochs:
            generator = random.Random(f"{seed} {epoch}")
            drawn = [generator.choice(alternatives) for alternatives in choices]
            generator.shuffle(drawn)
            batches: Sequence[Sequence[Trainable]]
            if settings.batch_size:
                batches = list(batched(drawn, settings.batch_size))
            else:
                batches = list(fill(drawn, lambda item: item.size, settings.batch_tokens or 0))
            for batch in batches:
                yield Step(batch, epoch, ends_epoch=batch is batches[-1])

    if settings.max_steps:
        return list(islice(steps(count(1)), settings.max_steps))
    return list(steps(range(1, settings.epochs + 1)))


def fill[T](items: Iterable[T], cost: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """Consecutive batches within the budget. An item that exceeds it forms a batch alone."""
    batch: list[T] = []
    spent = 0
    for item in items:
        if batch and spent + cost(item) > budget:
            yield batch
            batch, spent = [], 0
        batch.append(item)
        spent += cost(item)
    if batch:
        yield batch


def share(
    examples: Sequence[Trainable], rank: int, ranks: int, budget: int
) -> list[list[Trainable]]:
    """One process's micro-batches of a step.

    All processes get equally many, with about equal tokens. Some may be empty.
    """
    tokens = sum(example.size for example in examples)
    passes = min(-(-tokens // (ranks * budget)), -(-len(examples) // ranks))
    batches: list[list[Trainable]] = [[] for _ in range(passes * ranks)]
    loads = [0] * len(batches)
    for example in sorted(examples, key=lambda example: -example.size):
        lightest = loads.index(min(loads))
        batches[lightest].append(example)
        loads[lightest] += example.size
    return batches[rank::ranks]
