"""Linear layers as a GPU likes them: joined, in half precision, and of aligned sizes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

ALIGNMENT = 64  # of a product's columns. With BART's 50,265, cuBLAS is several times as slow.
PENDING = 12  # layers whose weights' gradients may lag behind, and hold on to their inputs

_active: ContextVar["HalfLinears | None"] = ContextVar("half_linears", default=None)


def linear(x: Tensor, *layers: Callable[[Tensor], Tensor]) -> Sequence[Tensor]:
    """Each layer's output; from one product if `HalfLinears` are active."""
    if (halves := _active.get()) is None:
        return [layer(x) for layer in layers]
    return _Joint.apply(x, halves, layers)


def is_half() -> bool:
    return _active.get() is not None


def aligned(weight: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """With more outputs, up to a size that suits a GPU."""
    more = -len(weight) % ALIGNMENT
    return F.pad(weight, (0, 0, 0, more)), None if bias is None else F.pad(bias, (0, more))


class AlignedLinear(nn.Module):
    """For inference."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.outputs = layer.out_features
        self.weight, self.bias = (
            None if x is None else nn.Parameter(x.detach().to(dtype), False)
            for x in aligned(layer.weight, layer.bias)
        )

    def forward(self, x: Tensor) -> Tensor:
        assert self.weight is not None
        return F.linear(x, self.weight, self.bias)[..., : self.outputs]


class HalfLinears:
    """Half-precision copies of fp32 layers with biases, in place of autocast's.

    Their gradients bypass autograd. They are added straight to `.grad`, which must exist, and on a
    second stream, since no other gradient waits for them.
    """

    def __init__(self) -> None:
        self.joined: dict[tuple[nn.Linear, ...], tuple[Tensor, Tensor]] = {}
        self.originals: list[Tensor] = []
        self.copies: list[Tensor] = []
        self.stream = torch.cuda.Stream()
        self.pending: list[tuple[Tensor, Tensor]] = []

    @contextmanager
    def active(self) -> Iterator[None]:
        """For a forward pass, with the weights as they are now. Call `wait` after its backward."""
        if self.copies:
            torch._foreach_copy_(self.copies, self.originals)
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    def wait(self) -> None:
        if self.pending:
            torch.cuda.current_stream().wait_stream(self.stream)
            self.pending.clear()

    def join(self, layers: tuple[nn.Linear, ...], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        if layers not in self.joined:
            weights, biases = [x.weight.detach() for x in layers], [x.bias.detach() for x in layers]
            self.joined[layers] = torch.cat(weights).to(dtype), torch.cat(biases).to(dtype)
            self.originals += weights + biases
            for whole in self.joined[layers]:
                self.copies += whole.split(list(map(len, biases)))
        return self.joined[layers]

    def accumulate(self, layers: Sequence[Any], x: Tensor, upstream: Tensor) -> None:
        if len(self.pending) == PENDING:
            self.wait()
        self.pending.append((x, upstream))
        self.stream.wait_stream(torch.cuda.current_stream())
        sizes = [layer.out_features for layer in layers]
        with torch.cuda.stream(self.stream):
            sums = upstream.sum(0, dtype=torch.float32).split(sizes)
            for layer, part, total in zip(layers, upstream.split(sizes, 1), sums, strict=True):
                if (gradient := layer.weight.grad) is not None:
                    torch.addmm(gradient, part.T, x, out_dtype=gradient.dtype, out=gradient)
                if layer.bias.grad is not None:
                    layer.bias.grad += total


class _Joint(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: Tensor, halves: HalfLinears, layers: tuple[nn.Linear, ...]
    ) -> tuple[Tensor, ...]:
        weight, bias = halves.join(layers, x.dtype)
        context.save_for_backward(x, weight)
        context.halves, context.layers = halves, layers
        return F.linear(x, weight, bias).split([layer.out_features for layer in layers], 1)

    @staticmethod
    def backward(context: Any, *parts: Tensor) -> tuple[Tensor, None, None]:
        x, weight = context.saved_tensors
        upstream = torch.cat(parts, 1) if len(parts) > 1 else parts[0]
        context.halves.accumulate(context.layers, x, upstream)
        return upstream @ weight, None, None
