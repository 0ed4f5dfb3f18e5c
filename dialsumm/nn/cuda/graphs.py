"""CUDA graphs for stacks of layers in training, where a GPU otherwise waits for Python's calls.

A graph needs fixed shapes, so a batch gets a few more sequences, which fill it up to the next of
some sizes. Nothing attends to those sequences but themselves, and they get no gradient.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dialsumm.nn.cuda.capture import capturing, on_stream
from dialsumm.nn.cuda.linear import HalfLinears, aligned
from dialsumm.nn.packing import Packed, Stream, to_device

Layers = Callable[..., Tensor]  # from streams, to a result for each token of the first
Done = Callable[[Iterable[nn.Parameter]], object]

HEADROOM = 1.25  # of a stack's memory, over the batch that outgrew it

_active: ContextVar["Graphs | None"] = ContextVar("graphs", default=None)


class Graphs:
    """Those of one network, whose weights and their `.grad` must stay where they are."""

    def __init__(self, done: Done = tuple) -> None:
        """Graphs add to `.grad` unseen by autograd's hooks. `done` is told of those weights."""
        self.done = done
        self.stacks: dict[nn.Module, _Stack] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        """For one forward pass. Its backward pass must come before the next one."""
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)


def replayed(layers: Layers, owner: nn.Module, *streams: Stream) -> Tensor:
    """`layers(*streams)`, from a graph if graphs are active.

    `layers` may use only the weights of `owner`, its linear layers only through `linear`, and only
    the streams' bounds and longest lengths.
    """
    if (graphs := _active.get()) is None:
        return layers(*streams)
    if owner not in graphs.stacks:
        graphs.stacks[owner] = _Stack(owner, graphs.done)
    stack = graphs.stacks[owner]
    graph = stack.graph_for(layers, streams)
    # With a weight among its inputs it gets a backward pass, even if the streams need none.
    return _Replay.apply(graph, stack, stack.weights[0], *(x for x, _ in streams))


def output_layer(layer: nn.Linear, x: Tensor) -> Tensor:
    """`layer(x)`; aligned if graphs are active, as then no ZeRO needs to see the layer called."""
    if _active.get() is None:
        return layer(x)
    weight = layer.weight.to(torch.get_autocast_dtype("cuda"))
    return F.linear(x, *aligned(weight, layer.bias))[:, : layer.out_features]


class _Stack(nn.Module):
    """Its graphs run one at a time, and so share their memory and their inputs and outputs."""

    def __init__(self, owner: nn.Module, done: Done) -> None:
        super().__init__()
        self.owner, self.done, self.halves = owner, done, HalfLinears()
        self.weights = [weight for weight in owner.parameters() if weight.requires_grad]
        linears = [each for each in owner.modules() if isinstance(each, nn.Linear)]
        halved = {weight for each in linears for weight in each.parameters()}
        named = self.named_parameters()
        self.others = {name: x for name, x in named if x.requires_grad and x not in halved}
        self.stream = torch.cuda.Stream()
        self.graphs: dict[tuple, _Graph] = {}
        self.inputs: list[Tensor] = []

    def forward(self, layers: Layers, streams: Sequence[Stream]) -> Tensor:
        dtype = torch.get_autocast_dtype("cuda")
        with torch.autocast("cuda", dtype, cache_enabled=False), self.halves.active():
            return layers(*streams)

    def graph_for(self, layers: Layers, streams: Sequence[Stream]) -> "_Graph":
        """With the streams' bounds in place. The first stream's tokens cost the most."""
        lengths = [filled(each.lengths, 2 if n else 8) for n, (_, each) in enumerate(streams)]
        tokens = np.array([each.sum() for each in lengths])
        if not self.graphs or (tokens > self.room).any():
            self._grow(layers, [x for x, _ in streams], tokens)
        shape = tuple((len(each), each.sum(), _longest(each)) for each in lengths)
        if shape not in self.graphs:
            self.graphs[shape] = _Graph(self, layers, lengths)
        for (_, packed), each in zip(self.graphs[shape].streams, lengths, strict=True):
            packed.bounds.copy_(to_device(np.r_[0, each.cumsum()], packed.bounds.device))
        return self.graphs[shape]

    def _grow(self, layers: Layers, like: Sequence[Tensor], tokens: np.ndarray) -> None:
        """Start afresh with the largest graph: smaller ones can use its memory, but not so back."""
        room = (tokens * HEADROOM // 16 * 16).astype(int)
        self.room: np.ndarray = np.maximum(room, self.room) if self.graphs else room
        self.graphs.clear()
        torch.cuda.empty_cache()
        self.pool = torch.cuda.graph_pool_handle()
        self.inputs = [x.new_zeros(n, x.size(1)) for x, n in zip(like, self.room, strict=True)]
        self.gradients = list(map(torch.zeros_like, self.inputs))
        self.result, self.upstream = (torch.zeros_like(self.inputs[0]) for _ in range(2))
        self.graphs[()] = _Graph(self, layers, [np.full(16, n // 16) for n in self.room])


class _Graph:
    def __init__(self, stack: _Stack, layers: Layers, lengths: Sequence[np.ndarray]) -> None:
        self.streams = list(map(_blank, stack.inputs, lengths))
        inputs = [x for x, _ in self.streams]
        # Autograd ties a weight to the stream of its earlier use, which a capture may not touch.
        aliases = {name: x.detach().requires_grad_() for name, x in stack.others.items()}
        run = partial(torch.func.functional_call, stack, aliases, (layers, self.streams))

        def differentiate(result: Tensor, upstream: Tensor) -> None:
            with torch.autocast("cuda", enabled=False):
                found = torch.autograd.grad(result, [*inputs, *aliases.values()], upstream)
            for buffer, gradient in zip(stack.gradients, found, strict=False):
                buffer[: len(gradient)] = gradient
            sums: list[Any] = [weight.grad for weight in stack.others.values()]
            torch._foreach_add_(sums, found[len(inputs) :])
            stack.halves.wait()

        with on_stream(stack.stream):
            if (
                not stack.halves.copies
            ):  # they, kernels and libraries are set up at their first call
                with torch.random.fork_rng([inputs[0].device]):
                    differentiate(run(), torch.zeros_like(inputs[0]))
            with capturing(stack.pool) as self.forward:
                result = run()
                stack.result[: len(result)] = result.detach()
            with capturing(stack.pool) as self.backward:
                differentiate(result, stack.upstream[: len(result)])


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, graph: _Graph, stack: _Stack, _: Tensor, *inputs: Tensor) -> Tensor:
        context.graph, context.stack, context.counts = graph, stack, list(map(len, inputs))
        for (buffer, _packed), x in zip(graph.streams, inputs, strict=True):
            _put(x, buffer)
        graph.forward.replay()
        return stack.result[: len(inputs[0])].clone()

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        graph, stack = context.graph, context.stack
        _put(upstream[0], stack.upstream[: len(graph.streams[0][0])])
        graph.backward.replay()
        stack.done(stack.weights)
        found = zip(stack.gradients, context.counts, strict=True)
        return None, None, None, *(x[:count].clone() for x, count in found)


def filled(lengths: np.ndarray, sizes: int) -> np.ndarray:
    """With the fillers. There are so many `sizes` from one power of two to the next."""
    count = max(16, (len(lengths) + 9) // 8 * 8) - len(lengths)
    least = int(lengths.sum()) + count
    step = max(128, (1 << least.bit_length() - 1) // sizes)
    spare = count + -least % step
    return np.r_[lengths, (spare + np.arange(count)) // count]


def _longest(lengths: np.ndarray) -> int:
    """A bound will do."""
    longest = int(lengths.max())
    return 256 if longest <= 256 else max(1024, 1 << (longest - 1).bit_length())


def _put(x: Tensor, buffer: Tensor) -> None:
    buffer[: len(x)], buffer[len(x) :] = x, 0


def _blank(buffer: Tensor, lengths: np.ndarray) -> Stream:
    packed = Packed([np.zeros(n, np.int64) for n in lengths], [len(lengths)], buffer.device)
    packed.longest, packed.bounds = _longest(lengths), packed.bounds  # before a capture begins
    return buffer[: lengths.sum()].detach().requires_grad_(), packed
