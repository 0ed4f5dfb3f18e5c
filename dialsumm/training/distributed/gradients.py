"""A step's gradients, and their exchange among processes."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, distributed, nn

from dialsumm.data.batching import fill

BUCKET = 2**25  # elements in one exchange
ALIGNMENT = 64  # elements, for fused optimisers' kernels


class Gradients:
    """Those of a lone process. Autograd allocates them, which spares memory and a pass."""

    def __init__(self, weights: Sequence[nn.Parameter]) -> None:
        self.weights = weights

    @property
    def tensors(self) -> list[Tensor]:
        return [weight.grad for weight in self.weights if weight.grad is not None]

    def expect_last(self) -> None:
        """The next backward pass is the step's last."""

    def finish(self) -> None:
        """After it: make each gradient the sum over all processes."""

    def clear(self) -> None:
        for weight in self.weights:
            weight.grad = None

    def close(self) -> None:
        self.clear()


class FlatGradients(Gradients):
    """Views of one buffer, which is exchanged as it stands.

    As under DDP, the last pass sends each bucket once it is complete, while it goes on with earlier
    layers. All processes send them in one order, whichever weights their batches used.
    """

    def __init__(self, weights: Sequence[nn.Parameter]) -> None:
        super().__init__(weights)
        self.flat = weights[0].new_zeros(sum(map(_room, weights)))
        self.buckets: list[tuple[set[nn.Parameter], Tensor]] = []
        self.unsent: list[tuple[set[nn.Parameter], Tensor]] = []
        self.complete: set[nn.Parameter] = set()
        self.sent: list[Any] = []

        end = 0
        for members in fill(weights, _room, BUCKET):
            start = end
            for weight in members:
                weight.grad = self.flat[end : end + weight.numel()].view_as(weight)
                end += _room(weight)
            self.buckets.append((set(members), self.flat[start:end]))
        self.hooks = [
            weight.register_post_accumulate_grad_hook(lambda weight: self.completed([weight]))
            for weight in weights
            if distributed.is_initialized()
        ]

    @property
    def tensors(self) -> list[Tensor]:
        """A CPU's norm of one long vector is inexact."""
        return super().tensors if self.flat.is_cpu else [self.flat]

    def expect_last(self) -> None:
        assert self.tensors[0].data_ptr() == self.flat.data_ptr(), "the network was moved"
        self.unsent, self.complete = self.buckets.copy() if self.hooks else [], set()

    def completed(self, weights: Iterable[nn.Parameter]) -> None:
        """This pass will add no more to their gradients."""
        if self.unsent:
            self.complete.update(weights)
        while self.unsent and self.unsent[-1][0] <= self.complete:
            self.sent.append(distributed.all_reduce(self.unsent.pop()[1], async_op=True))

    def finish(self) -> None:
        self.completed(self.weights)
        while self.sent:
            self.sent.pop().wait()

    def clear(self) -> None:
        self.flat.zero_()

    def close(self) -> None:
        for hook in self.hooks:
            hook.remove()
        super().clear()


@torch.no_grad()
def start_alike(weights: Iterable[nn.Parameter]) -> None:
    """Give all processes the first one's weights."""
    for weight in weights:
        distributed.broadcast(weight, 0)


def _room(weight: Tensor) -> int:
    return weight.numel() + -weight.numel() % ALIGNMENT
