"""Transformer layers on [tokens, size]. They are views: `transformers` modules hold the weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation

from dialsumm.nn.cuda import kernels
from dialsumm.nn.cuda.linear import is_half, linear
from dialsumm.nn.dropout import dropout

Function = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Attention:
    query: Function
    key: Function
    value: Function
    output: Function
    heads: int
    rate: float

    @classmethod
    def of_bart(cls, block: Any) -> Self:
        projections = block.q_proj, block.k_proj, block.v_proj, block.out_proj
        return cls(*projections, block.num_heads, block.dropout * block.training)

    def project(self, x: Tensor, *layers: Function) -> list[Tensor]:
        """Each layer's [tokens, heads, size]"""
        return [each.unflatten(1, (self.heads, -1)) for each in linear(x, *layers)]

    def queries(self, x: Tensor) -> Tensor:
        return self.project(x, self.query)[0]

    def keys_and_values(self, x: Tensor) -> list[Tensor]:
        return self.project(x, self.key, self.value)

    def merge(self, mixed: Tensor) -> Tensor:
        return linear(mixed.flatten(1), self.output)[0]


class KeyValues(Protocol):
    """What is attended to: whole sequences in training, or a cache in a search."""

    def __call__(self, depth: int, attention: Attention, q: Tensor, *new: Tensor) -> Tensor:
        """The heads' results for `q`. `new` are keys and values, if it holds no states itself."""


class Hidden(NamedTuple):
    """The residual stream."""

    states: Tensor
    cast: Tensor | None = None  # the same in half precision, where a kernel gave that too


@dataclass(frozen=True)
class Layer:
    attention: Attention
    attention_norm: nn.LayerNorm
    expand: Function
    activation: Function
    contract: Function
    final_norm: nn.LayerNorm
    rate: float
    activation_rate: float = 0.0
    norm_first: bool = False

    @classmethod
    def of_bart(cls, layer: Any, norm_first: bool = False) -> Self:
        """Also of the layers that are named like BART's, such as Pegasus's."""
        return cls(
            Attention.of_bart(layer.self_attn),
            layer.self_attn_layer_norm,
            *(layer.fc1, layer.activation_fn, layer.fc2, layer.final_layer_norm),
            *(layer.dropout * layer.training, layer.activation_dropout * layer.training),
            norm_first,
        )

    def attend_self(self, x: Hidden, read: KeyValues, depth: int) -> Hidden:
        block, h = self.attention, self.enter(self.attention_norm, x)
        mixed = read(depth, block, *block.project(h, block.query, block.key, block.value))
        return self.leave(self.attention_norm, x, block.merge(mixed))

    def feed_forward(self, x: Hidden) -> Hidden:
        [h] = linear(self.enter(self.final_norm, x), self.expand)
        if self.activation_rate and isinstance(self.activation, GELUActivation) and _can_fuse(h):
            from dialsumm.nn.cuda.kernels.gelu import GeluDropout

            h = GeluDropout.apply(h, self.activation_rate)
        else:
            h = dropout(self.activation(h), self.activation_rate)
        return self.leave(self.final_norm, x, *linear(h, self.contract))

    def enter(self, norm: nn.LayerNorm, x: Hidden) -> Tensor:
        """A sublayer's input."""
        if self.norm_first:
            return autocast(norm(x.states))
        return autocast(x.states) if x.cast is None else x.cast

    def leave(self, norm: nn.LayerNorm, x: Hidden, result: Tensor) -> Hidden:
        """A sublayer's result, added to the residual stream."""
        if not self.norm_first and _can_fuse(result):
            from dialsumm.nn.cuda.kernels.norm import add_and_norm

            return Hidden(*add_and_norm(x.states, result, norm, self.rate))
        total = x.states + dropout(result, self.rate)
        return Hidden(total if self.norm_first else norm(total))


def _can_fuse(x: Tensor) -> bool:
    """In a graph or a search. Elsewhere ZeRO may need to see each module called."""
    return (is_half() or not torch.is_grad_enabled()) and kernels.usable(x)


def autocast(x: Tensor) -> Tensor:
    """Cast once what several linear layers would each cast, and keep, for themselves."""
    device = x.device.type
    return x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else x
