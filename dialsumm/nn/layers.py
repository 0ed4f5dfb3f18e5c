"""Transformer layers on [tokens, size]. They are views: `transformers` modules hold the weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import torch
from torch import Tensor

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

    def queries(self, x: Tensor) -> Tensor:
        return self.query(x).unflatten(1, (self.heads, -1))

    def keys_and_values(self, x: Tensor) -> tuple[Tensor, Tensor]:
        heads = self.heads, -1
        return self.key(x).unflatten(1, heads), self.value(x).unflatten(1, heads)

    def merge(self, mixed: Tensor) -> Tensor:
        return self.output(mixed.flatten(1))


class KeyValues(Protocol):
    """What is attended to: whole sequences in training, or a cache in a search."""

    def __call__(self, depth: int, attention: Attention, q: Tensor, *new: Tensor) -> Tensor:
        """The heads' results for `q`. `new` are keys and values, if it holds no states itself."""


@dataclass(frozen=True)
class Layer:
    attention: Attention
    attention_norm: Function
    expand: Function
    activation: Function
    contract: Function
    final_norm: Function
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

    def attend_self(self, x: Tensor, read: KeyValues, depth: int) -> Tensor:
        block, h = self.attention, self.enter(self.attention_norm, x)
        mixed = read(depth, block, block.queries(h), *block.keys_and_values(h))
        return self.leave(self.attention_norm, x, block.merge(mixed))

    def feed_forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.expand(self.enter(self.final_norm, x)))
        return self.leave(self.final_norm, x, self.contract(dropout(hidden, self.activation_rate)))

    def enter(self, norm: Function, x: Tensor) -> Tensor:
        """A sublayer's input."""
        return autocast(norm(x) if self.norm_first else x)

    def leave(self, norm: Function, x: Tensor, result: Tensor) -> Tensor:
        """A sublayer's result, added to the residual stream."""
        x = x + dropout(result, self.rate)
        return x if self.norm_first else norm(x)


def autocast(x: Tensor) -> Tensor:
    """Cast once what several linear layers would each cast, and keep, for themselves."""
    device = x.device.type
    return x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else x
