"""Any `transformers` encoder-decoder, such as T5, Pegasus or mBART, through its own `forward`."""

from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import sdpa_kernel
from transformers import AutoModelForSeq2SeqLM, DynamicCache, EncoderDecoderCache, GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from dialsumm.data.subwords import SubwordTokenizer
from dialsumm.data.tokens import Example, Source
from dialsumm.decoding.protocol import Move, Reranker, Survivors
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.models.backbone import Backbone, Predicted
from dialsumm.models.card import Card
from dialsumm.models.stock import load_config, markers_of, save_stock
from dialsumm.nn.attention import KERNELS
from dialsumm.nn.packing import Group, Packed
from dialsumm_eval.common.pretrained import load_pretrained


def build(card: Card, dialogues: Sequence[Dialogue]) -> Backbone:
    return restore(card, card.model.pretrained)


def restore(card: Card, name: str | None) -> Backbone:
    stock, tokenizer = load_seq2seq(card, name)
    return Seq2Seq(card, tokenizer, stock)


def load_seq2seq(card: Card, name: str | None) -> tuple[Any, SubwordTokenizer]:
    config = load_config(name, card.model.dropout)
    if not config.is_encoder_decoder:
        raise UserError(f"{name} is not an encoder-decoder: its type is {config.model_type}.")
    # An empty generation config, so that none of the checkpoint's search settings survives.
    stock = load_pretrained(
        AutoModelForSeq2SeqLM, str(name), config, generation_config=GenerationConfig()
    )
    return stock, SubwordTokenizer(str(name), config, card.prompts)


class Seq2Seq(Backbone):
    def __init__(self, card: Card, tokenizer: SubwordTokenizer, stock: Any) -> None:
        positions = getattr(stock.config, "max_position_embeddings", 10**9)
        super().__init__(card, tokenizer, markers_of(stock.config, tokenizer), positions)
        self.stock = stock

    def read(self, sources: Sequence[Source], packed: Packed) -> Tensor:
        batch = Group(packed.lengths, self.device)
        with sdpa_kernel(KERNELS):
            encoded = self.stock.get_encoder()(batch.rows(packed.ids), attention_mask=batch.real)
        return batch.tokens(encoded.last_hidden_state)

    def teacher_forcing(self, examples: Sequence[Example], progress: float = 1.0) -> Predicted:
        states, mask = self._padded_states([example.source for example in examples])
        targets = Packed(self.shifted(examples, 0), [len(examples)], self.device)
        [batch] = targets.groups
        output = self.decode(batch.rows(targets.ids), states, mask, use_cache=False)
        return Predicted([batch.tokens(output.logits)])

    def start(self, sources: Sequence[Source]) -> "Seq2SeqDecoder":
        beams = self.card.decode.beams
        states, mask = (x.repeat_interleave(beams, 0) for x in self._padded_states(sources))
        return Seq2SeqDecoder(self, states, mask)

    def search_cost(self, length: int) -> int:
        return self.card.decode.beams * (length + self.card.decode.max_tokens)

    def decode(self, ids: Tensor, states: Tensor, mask: Tensor, **options: Any) -> Any:
        encoded = BaseModelOutput(last_hidden_state=states)
        with sdpa_kernel(KERNELS):
            return self.stock(
                decoder_input_ids=ids, encoder_outputs=encoded, attention_mask=mask, **options
            )

    def save(self, folder: Path) -> None:
        save_stock(self.stock, folder, self.card, self.markers)

    def _padded_states(self, sources: Sequence[Source]) -> tuple[Tensor, Tensor]:
        states, packed = self.encode(sources)
        batch = Group(packed.lengths, self.device)
        return batch.rows(states), batch.real


class Seq2SeqDecoder:
    """A row for each beam, with the model's own cache."""

    streams = 1
    reranker: Reranker | None = None

    def __init__(self, network: Seq2Seq, states: Tensor, mask: Tensor) -> None:
        self.network, self.states, self.mask = network, states, mask
        self.beams = network.card.decode.beams
        self.cache: Any = EncoderDecoderCache(DynamicCache(), DynamicCache())
        # The argument was renamed within the versions of transformers that we support.
        renamed = "cache" in signature(network.stock.forward).parameters
        self.options = {"cache" if renamed else "past_key_values": self.cache, "use_cache": True}

    def step(self, tokens: Sequence[Tensor]) -> list[Tensor]:
        [ids] = tokens
        output = self.network.decode(ids.reshape(-1, 1), self.states, self.mask, **self.options)
        return [output.logits.view(*ids.shape, -1)]

    def select(self, moves: Sequence[Move]) -> None:
        parents = moves[0].parents
        sources = torch.arange(len(parents), device=parents.device)
        # The beams of a source have the same cross-attention cache, which can stay as it is.
        self.cache.self_attention_cache.reorder_cache(self._rows(sources, parents))

    def keep(self, survivors: Survivors) -> None:
        rows = self._rows(survivors.rows, torch.arange(self.beams, device=self.mask.device))
        self.states, self.mask = self.states[rows], self.mask[rows]
        self.cache.reorder_cache(rows)

    def _rows(self, sources: Tensor, beams: Tensor) -> Tensor:
        return (sources[:, None] * self.beams + beams).flatten()
