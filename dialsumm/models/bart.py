"""BART (Lewis et al., 2020) on packed tokens. Any other encoder-decoder goes to `seq2seq`."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from dialsumm.data.subwords import SubwordTokenizer
from dialsumm.data.tokens import Source
from dialsumm.dialogue import Dialogue
from dialsumm.methods.salience import Salience
from dialsumm.models.backbone import Backbone
from dialsumm.models.card import Card
from dialsumm.models.seq2seq import Seq2Seq, load_seq2seq
from dialsumm.models.stock import markers_of, save_stock
from dialsumm.models.transformer import Transformer
from dialsumm.nn.cuda.graphs import output_layer
from dialsumm.nn.dropout import dropout
from dialsumm.nn.layers import Layer
from dialsumm.nn.packing import Packed
from dialsumm.nn.weights import load_weights, save_weights

INTERACTION, SALIENCE = "interaction.safetensors", "salience.safetensors"


def build(card: Card, dialogues: Sequence[Dialogue]) -> Backbone:
    return _load(card, card.model.pretrained)


def restore(card: Card, name: str) -> Backbone:
    network = _load(card, name)
    if isinstance(network, Bart) and card.both:
        load_weights(network.added(), Path(name) / INTERACTION)
    if isinstance(network, Bart) and card.salience:
        load_weights(network.salience, Path(name) / SALIENCE)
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
        if card.both:
            words = stock.model.decoder.embed_tokens
            self.second_decoder = deepcopy(stock.model.decoder, memo={id(words): words})
            self.link_decoders()
        if card.salience:
            tokenizer.indent = (
                " "  # or a name would be other tokens at a line's start than within it
            )
            self.salience = Salience(config.d_model, tokenizer.vocabulary(config.vocab_size))

    @property
    def decoders(self) -> list[Any]:
        return [self.stock.model.decoder, *([self.second_decoder] if self.card.both else [])]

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
        logits = output_layer(self.stock.lm_head, x)
        return logits + self.stock.final_logits_bias if self.has_output_bias else logits

    def new_weights(self) -> Iterable[nn.Parameter]:
        if self.card.salience:
            return self.salience.parameters()
        return self.links.parameters() if self.card.both else ()

    def added(self) -> nn.Module:
        """The weights of role interaction, for which a stock checkpoint has no place."""
        parts = dict(self.second_decoder.named_children())
        del parts["embed_tokens"]
        return nn.ModuleDict({**parts, "links": self.links})

    def save(self, folder: Path) -> None:
        save_stock(self.stock, folder, self.card, self.markers)
        if self.card.both:
            save_weights(self.added(), folder / INTERACTION)
        if self.card.salience:
            save_weights(self.salience, folder / SALIENCE)
