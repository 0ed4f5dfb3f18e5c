"""BART (Lewis et al., 2020) on packed tokens. Any other encoder-decoder goes to `seq2seq`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from dialsumm.data.subwords import SubwordTokenizer
from dialsumm.data.tokens import Source
from dialsumm.dialogue import Dialogue
from dialsumm.models.backbone import Backbone
from dialsumm.models.card import Card
from dialsumm.models.seq2seq import Seq2Seq, load_seq2seq
from dialsumm.models.stock import markers_of, save_stock
from dialsumm.models.transformer import Transformer
from dialsumm.nn.dropout import dropout
from dialsumm.nn.layers import Layer
from dialsumm.nn.packing import Packed
from dialsumm.nn.weights import load_weights, save_weights


def build(card: Card, dialogues: Sequence[Dialogue]) -> Backbone:
    return _load(card, card.model.pretrained)


def restore(card: Card, name: str) -> Backbone:
    network = _load(card, name)
    for method in network.methods:
        for file, weights in method.files(network).items():
            load_weights(weights, Path(name) / file)
    return network


def _load(card: Card, name: str | None) -> Backbone:
    stock, tokenizer = load_seq2seq(card, name)
    return (Bart if stock.config.model_type == "bart" else Seq2Seq)(card, tokenizer, stock)


class Bart(Transformer):
    def __init__(self, card: Card, tokenizer: SubwordTokenizer, stock: Any) -> None:
        """`stock` is a `BartForConditionalGeneration`."""
        config = stock.config
        super().__init__(
            card, tokenizer, markers_of(config, tokenizer), config.max_position_embeddings
        )
        self.stock = stock
        self.has_output_bias = bool(stock.final_logits_bias.any())
        self.second_decoder: Any = None
        self.attach_methods()

    @property
    def decoders(self) -> list[Any]:
        return list(filter(None, [self.stock.model.decoder, self.second_decoder]))

    def read(self, sources: Sequence[Source], packed: Packed) -> Tensor:
        encoder = self.stock.model.encoder
        x = self.embed(encoder, packed.ids, packed.positions)
        return self.run_encoder(encoder.layers, Layer.of_bart, x, packed)

    def embed(self, stack: Any, ids: Tensor, positions: Tensor) -> Tensor:
        # Two sparse gradients add to the output layer's, where dense ones cost a CPU 150 MB each.
        stack.embed_tokens.sparse = ids.is_cpu and self.stock.config.tie_word_embeddings
        x = stack.embed_tokens(ids) + stack.embed_positions(ids, position_ids=positions)[0]
        return dropout(stack.layernorm_embedding(x), stack.dropout * self.training)

    def project(self, decoder: Any, x: Tensor) -> Tensor:
        logits = self.stock.lm_head(x)
        return logits + self.stock.final_logits_bias if self.has_output_bias else logits

    def new_weights(self) -> Iterable[nn.Parameter]:
        return (weight for method in self.methods for weight in method.new_weights(self))

    def save(self, folder: Path) -> None:
        save_stock(self.stock, folder, self.card, self.markers)
        for method in self.methods:
            for file, weights in method.files(self).items():
                save_weights(weights, folder / file)
