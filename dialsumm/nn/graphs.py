"""CUDA graphs for stacks of layers in training, where a GPU otherwise waits for Python's calls.

A graph needs fixed shapes, so a batch gets one more sequence, which fills it up to the next of a
few sizes. Nothing attends to that sequence but itself, and it gets no gradient.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from math import inf
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dialsumm.nn.packing import Packed, Stream, to_device

Layers = Callable[..., Tensor]  # from streams, to a result for each token of the first

_active: ContextVar["Graphs | None"] = ContextVar("graphs", default=None)


class Graphs:
    """Those of one network, whose weights must stay where they are."""

    def __init__(self, tokens: float = inf) -> None:
        """A batch with more `tokens` runs plainly: graphs hold on to the memory that they use."""
        self.tokens = tokens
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

    `layers` may use only the weights of `owner`, and only the streams' bounds and longest lengths.
    """
    graphs = _active.get()
    if graphs is None or max(len(x) for x, _ in streams) > graphs.tokens:
        return layers(*streams)
    if owner not in graphs.stacks:
        graphs.stacks[owner] = _Stack(owner)
    stack, lengths = graphs.stacks[owner], [_filled(packed.lengths) for _, packed in streams]
    shape = tuple((len(each), int(each.sum()), _longest(each)) for each in lengths)
    if shape not in stack.graphs:
        stack.graphs[shape] = _Graph(stack, layers, [x for x, _ in streams], lengths)
    graph = stack.graphs[shape]
    for (_, packed), each in zip(graph.streams, lengths, strict=True):
        packed.bounds.copy_(to_device(np.r_[0, each.cumsum()], packed.bounds.device))
    return _Replay.apply(graph, *(x for x, _ in streams), *stack.weights)


class _Stack(nn.Module):
    """Its graphs run one at a time, and so share their memory."""

    def __init__(self, owner: nn.Module) -> None:
        super().__init__()
        self.owner = owner
        self.weights = [weight for weight in owner.parameters() if weight.requires_grad]
        self.sizes = [weight.numel() for weight in self.weights]
        self.gradients = self.weights[0].new_empty(sum(self.sizes))
        self.pool, self.stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()
        self.graphs: dict[tuple, _Graph] = {}

    def forward(self, layers: Layers, streams: Sequence[Stream]) -> Tensor:
        with torch.autocast("cuda", torch.get_autocast_dtype("cuda"), cache_enabled=False):
            return layers(*streams)


class _Graph:
    def __init__(
        self, stack: _Stack, layers: Layers, like: Sequence[Tensor], lengths: Sequence[np.ndarray]
    ) -> None:
        self.stack, self.streams = stack, list(map(_blank, like, lengths))
        self.forward, self.backward = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        # Autograd ties a weight to the stream of its earlier use, which a capture may not touch.
        named = stack.named_parameters()
        aliases = {name: x.detach().requires_grad_() for name, x in named if x.requires_grad}
        leaves = [*(x for x, _ in self.streams), *aliases.values()]
        run = partial(torch.func.functional_call, stack, aliases, (layers, self.streams))

        def differentiate(result: Tensor, upstream: Tensor) -> Sequence[Tensor]:
            with torch.autocast("cuda", enabled=False):
                return torch.autograd.grad(result, leaves, upstream)

        stack.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stack.stream):
            if not stack.graphs:  # libraries set themselves up at their first call
                with torch.random.fork_rng([stack.gradients.device]):
                    differentiate(result := run(), torch.zeros_like(result))
            self.forward.capture_begin(stack.pool)
            result = run()
            self.forward.capture_end()
            self.result, self.upstream = result.detach(), torch.zeros_like(result)
            self.backward.capture_begin(stack.pool)
            found = differentiate(result, self.upstream)
            torch.cat([each.flatten() for each in found[len(like) :]], out=stack.gradients)
            self.backward.capture_end()
        torch.cuda.current_stream().wait_stream(stack.stream)
        self.gradients = found[: len(like)]


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, graph: _Graph, *inputs: Tensor) -> Tensor:
        context.graph, context.counts = graph, [len(x) for x in inputs[: len(graph.streams)]]
        for (buffer, _), x in zip(graph.streams, inputs, strict=False):
            _put(x, buffer)
        graph.forward.replay()
        return graph.result[: len(inputs[0])].clone()

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        graph, stack = context.graph, context.graph.stack
        _put(upstream[0], graph.upstream)
        graph.backward.replay()
        inputs = (
            x[:count].clone() for x, count in zip(graph.gradients, context.counts, strict=True)
        )
        parts = stack.gradients.clone().split(stack.sizes)
        return None, *inputs, *map(Tensor.view_as, parts, stack.weights)


def _put(x: Tensor, buffer: Tensor) -> None:
    buffer[: len(x)], buffer[len(x) :] = x, 0


def _blank(like: Tensor, lengths: np.ndarray) -> Stream:
    packed = Packed([np.zeros(n, np.int64) for n in lengths], [len(lengths)], like.device)
    packed.longest, packed.bounds = _longest(lengths), packed.bounds  # before a capture begins
    return like.new_zeros(int(lengths.sum()), like.size(1)).requires_grad_(), packed


def _filled(lengths: np.ndarray) -> np.ndarray:
    """With the filler, up to 2 or 3 times a power of two; then empty sequences, up to one."""
    tokens = max(int(lengths.sum()), 255)
    step = 1 << (tokens.bit_length() - 2)
    filled = np.zeros(max(32, 1 << len(lengths).bit_length()), np.int64)
    filled[: len(lengths) + 1] = *lengths, (tokens // step + 1) * step - lengths.sum()
    return filled


def _longest(lengths: np.ndarray) -> int:
    """A bound will do."""
    return max(1024, 1 << (int(lengths.max()) - 1).bit_length())
