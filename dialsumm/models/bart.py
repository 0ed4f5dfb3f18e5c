"""BART on packed tokens. The `transformers` modules hold the weights; their layers run here."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dialsumm.data.tokens import Example, Source
from dialsumm.models.attention import BeamCache, attend
from dialsumm.models.dropout import dropout
from dialsumm.models.packing import Packed, group_sizes, to_device
from dialsumm.models.rac import reweight
from dialsumm.settings import DecodeSettings, RacSettings

Attend = Callable[..., Tensor]


class Bart(nn.Module):
    def __init__(self, stock: Any, rac: RacSettings | None, label_smoothing: float = 0.0) -> None:
        """`stock` is a `BartForConditionalGeneration`."""
        super().__init__()
        self.stock, self.rac, self.label_smoothing = stock, rac, label_smoothing
        self.has_output_bias = bool(stock.final_logits_bias.any())

    @property
    def device(self) -> torch.device:
        return self.stock.final_logits_bias.device

    def forward(self, examples: Sequence[Example]) -> Tensor:
        """The loss, summed over all target tokens."""
        examples = sorted(examples, key=lambda example: -len(example.source))
        labels = np.concatenate([example.target for example in examples], dtype=np.int64)
        return F.cross_entropy(
            self.logits(examples).float(),
            to_device(labels, self.device),
            reduction="sum",
            label_smoothing=self.label_smoothing,
        )

    def logits(self, examples: Sequence[Example]) -> Tensor:
        """Under teacher forcing: [target tokens, vocabulary]."""
        memory, source = self.encode([example.source for example in examples])
        start = self.stock.config.decoder_start_token_id
        shifted = [np.append(start, example.target[:-1]) for example in examples]
        target = Packed(shifted, source.sizes, self.device)

        decoder = self.stock.model.decoder
        x = self.embed(decoder, target.ids, target.positions)
        for layer in decoder.layers:
            rate = self._rate(layer.self_attn.dropout)
            k, v = keys_and_values(layer.encoder_attn, memory)
            x = self.run_layer(
                layer,
                x,
                partial(attend, queries=target, keys=target, causal=True, rate=rate),
                partial(attend, k=k, v=v, queries=target, keys=source, causal=False, rate=rate),
            )
        return self.project(x)

    def encode(self, sources: Sequence[Source]) -> tuple[Tensor, Packed]:
        """The states [source tokens, size] that the decoder reads. Fastest with longest first."""
        sizes = group_sizes([len(source) for source in sources], self.device)
        packed = Packed([source.ids for source in sources], sizes, self.device)

        encoder = self.stock.model.encoder
        x = self.embed(encoder, packed.ids, packed.positions)
        for layer in encoder.layers:
            rate = self._rate(layer.self_attn.dropout)
            within = partial(attend, queries=packed, keys=packed, causal=False, rate=rate)
            x = self.run_layer(layer, x, within)
        if self.rac:
            x = reweight(x, [source.segments for source in sources], self.rac)
        return autocast(x), packed

    def start(self, sources: Sequence[Source], settings: DecodeSettings) -> "BartDecoder":
        memory, packed = self.encode(sources)
        layers = self.stock.model.decoder.layers
        memories = (keys_and_values(layer.encoder_attn, memory) for layer in layers)
        cache = BeamCache(memories, packed, settings.beams, settings.max_tokens)
        return BartDecoder(self, cache, len(sources))

    def embed(self, stack: Any, ids: Tensor, positions: Tensor) -> Tensor:
        x = stack.embed_tokens(ids) + stack.embed_positions(ids, position_ids=positions)[0]
        return dropout(stack.layernorm_embedding(x), self._rate(stack.dropout))

    def run_layer(
        self, layer: Any, x: Tensor, attend_self: Attend, attend_source: Attend | None = None
    ) -> Tensor:
        """A layer of the encoder or, given `attend_source`, of the decoder."""
        rate = self._rate(layer.dropout)

        block, inputs = layer.self_attn, autocast(x)
        mixed = attend_self(_heads(block, block.q_proj(inputs)), *keys_and_values(block, inputs))
        x = layer.self_attn_layer_norm(x + dropout(block.out_proj(mixed.flatten(1)), rate))

        if attend_source:
            block = layer.encoder_attn
            mixed = attend_source(_heads(block, block.q_proj(x)))
            x = layer.encoder_attn_layer_norm(x + dropout(block.out_proj(mixed.flatten(1)), rate))

        hidden = dropout(layer.activation_fn(layer.fc1(x)), self._rate(layer.activation_dropout))
        return layer.final_layer_norm(x + dropout(layer.fc2(hidden), rate))

    def project(self, x: Tensor) -> Tensor:
        logits = self.stock.lm_head(x)
        return logits + self.stock.final_logits_bias if self.has_output_bias else logits

    def _rate(self, rate: float) -> float:
        return rate if self.training else 0.0


class BartDecoder:
    """BART during a search, a token at a time."""

    def __init__(self, bart: Bart, cache: BeamCache, sources: int) -> None:
        self.bart, self.cache, self.sources, self.device = bart, cache, sources, bart.device

    def step(self, tokens: Tensor) -> Tensor:
        cache, decoder = self.cache, self.bart.stock.model.decoder
        x = self.bart.embed(decoder, tokens.flatten(), tokens.new_full((1,), cache.length))
        cache.advance()
        for index, layer in enumerate(decoder.layers):
            x = self.bart.run_layer(
                layer, x, partial(cache.attend_past, index), partial(cache.attend_source, index)
            )
        return self.bart.project(x).unflatten(0, tokens.shape)

    def select(self, parents: Tensor, kept: Tensor | None) -> None:
        self.cache.select(parents, kept)


def keys_and_values(block: Any, x: Tensor) -> tuple[Tensor, Tensor]:
    return _heads(block, block.k_proj(x)), _heads(block, block.v_proj(x))


def autocast(x: Tensor) -> Tensor:
    """Cast once what several linear layers would each cast, and keep, for themselves."""
    device = x.device.type
    return x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else x


def _heads(block: Any, x: Tensor) -> Tensor:
    return x.unflatten(1, (block.num_heads, -1))
