"""BERTAbs (Liu and Lapata, 2019): a pretrained BERT encoder, and a new pre-norm decoder."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import BertModel, PegasusConfig
from transformers.models.pegasus.modeling_pegasus import PegasusDecoder

from dialsumm.data.subwords import SubwordTokenizer
from dialsumm.data.tokenizer import Tokenized
from dialsumm.data.tokens import SPECIAL, Source
from dialsumm.decoding.protocol import Markers
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.models.backbone import WEIGHTS, Backbone
from dialsumm.models.card import Card
from dialsumm.models.stock import load_config, save_config
from dialsumm.models.transformer import Transformer
from dialsumm.nn.dropout import dropout
from dialsumm.nn.layers import Attention, Layer
from dialsumm.nn.packing import Packed, to_device
from dialsumm.nn.weights import load_weights
from dialsumm_eval.common.pretrained import load_pretrained


def build(card: Card, dialogues: Sequence[Dialogue]) -> Backbone:
    name = card.model.pretrained
    config = load_config(name, card.model.dropout)
    if config.model_type != "bert":
        raise UserError(f"BERTAbs needs a BERT encoder; {name} is of type {config.model_type}.")
    encoder = load_pretrained(BertModel, str(name), config, add_pooling_layer=False)
    network = BertAbs(card, TurnTokenizer(str(name), config, card.prompts), encoder)
    network.start_from_frequencies(dialogues)
    return network


def restore(card: Card, name: str) -> Backbone:
    config = load_config(name, card.model.dropout)
    encoder = BertModel(config, add_pooling_layer=False)
    network = BertAbs(card, TurnTokenizer(name, config, card.prompts), encoder)
    load_weights(network, Path(name) / WEIGHTS)
    return network


class TurnTokenizer(SubwordTokenizer):
    """[CLS] and [SEP] round the prompt and each turn. A summary has only the [SEP]."""

    def tokenize(self, layouts: Sequence[list[str]]) -> Iterator[Tokenized]:
        for ids, segments, unknown in super().tokenize(layouts):
            segments[0] = segments[1]
            changes = np.flatnonzero(np.diff(segments[:-1])) + 1
            marks = np.tile([*self.closing, *self.opening], len(changes))
            owners = np.stack([segments[changes - 1], segments[changes]], axis=1).ravel()
            places = changes.repeat(2)
            yield np.insert(ids, places, marks), np.insert(segments, places, owners), unknown

    def targets(self, summaries: Sequence[str], sources: Sequence[Source]) -> list[np.ndarray]:
        return [target[1:] for target in super().targets(summaries, sources)]


class BertAbs(Transformer):
    takes = ("rac", "both")
    norm_first = True

    def __init__(self, card: Card, tokenizer: TurnTokenizer, encoder: Any) -> None:
        markers = Markers(start=tokenizer.opening[0], opening=(), end=tokenizer.closing[0])
        super().__init__(card, tokenizer, markers, encoder.config.max_position_embeddings)
        self.encoder = encoder

        # Pegasus's decoder has the paper's form: pre-norm, scaled embeddings, sinusoids.
        config = _decoder_config(card, encoder.config)
        self.stacks = nn.ModuleList(PegasusDecoder(config) for _ in range(self.streams.count))
        self.output = nn.Linear(config.d_model, config.vocab_size)
        self.output.weight.data.copy_(encoder.embeddings.word_embeddings.weight)
        for decoder in self.decoders:
            decoder.embed_tokens.weight = self.output.weight
        self.attach_methods()

    def start_from_frequencies(self, dialogues: Sequence[Dialogue]) -> None:
        """Have the new decoder begin by predicting how common each token is.

        Left alone, tied embeddings make it repeat its input with near certainty. The quickest cure
        is a constant from the encoder, and BERT collapses to supply one. Gains of both signs in
        the last norm cancel the repetition, and the bias is the constant.
        """
        texts = [text for each in dialogues for text in each.references]
        tokens = np.concatenate([[self.markers.end], *self.tokenizer.targets(texts, [])])
        counts = np.bincount(tokens, minlength=self.output.out_features) + 0.1
        self.output.bias.data.copy_(torch.from_numpy(np.log(counts / counts.sum())))
        for decoder in self.decoders:
            decoder.layer_norm.weight.data[::2] = -1

    @property
    def decoders(self) -> list[Any]:
        return list(self.stacks)

    def read(self, sources: Sequence[Source], packed: Packed) -> Tensor:
        kinds = to_device(np.concatenate(list(map(alternating, sources))), self.device)
        x = self.encoder.embeddings(packed.ids[None], kinds[None], packed.positions[None])[0]
        return self.run_encoder(self.encoder.encoder.layer, _bert_layer, x, packed)

    def rac_segments(self, source: Source) -> np.ndarray:
        marks = np.isin(source.ids, [self.markers.start, self.markers.end])
        return np.where(marks, SPECIAL, source.segments)

    def embed(self, decoder: Any, ids: Tensor, positions: Tensor) -> Tensor:
        x = decoder.embed_tokens(ids) * decoder.embed_scale
        x = x + decoder.embed_positions(ids.shape, position_ids=positions)
        return dropout(x, decoder.dropout * self.training)

    def project(self, decoder: Any, x: Tensor) -> Tensor:
        return self.output(decoder.layer_norm(x))

    def new_weights(self) -> Iterable[nn.Parameter]:
        pretrained = set(self.encoder.parameters())
        return (weight for weight in self.parameters() if weight not in pretrained)

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_config(self.encoder.config, folder, "abs")


def alternating(source: Source) -> np.ndarray:
    """BERT's two segment kinds, by turns. The last [SEP] goes with its turn."""
    return np.maximum.accumulate(source.segments).astype(np.int64) % 2


def _bert_layer(layer: Any) -> Layer:
    block, merge, on = layer.attention.self, layer.attention.output, layer.training
    projections = block.query, block.key, block.value, merge.dense
    return Layer(
        Attention(*projections, block.num_attention_heads, block.dropout.p * on),
        merge.LayerNorm,
        layer.intermediate.dense,
        layer.intermediate.intermediate_act_fn,
        layer.output.dense,
        layer.output.LayerNorm,
        layer.output.dropout.p * on,
    )


def _decoder_config(card: Card, bert: Any) -> Any:
    assert card.bertabs
    sizes, rate = card.bertabs, card.model.dropout
    if bert.hidden_size % sizes.heads:
        raise UserError(f"bertabs.heads must divide the encoder's size, {bert.hidden_size}.")
    rates = ("dropout", "attention_dropout", "activation_dropout")
    return PegasusConfig.from_dict(
        {
            "vocab_size": bert.vocab_size,
            "d_model": bert.hidden_size,
            "max_position_embeddings": bert.max_position_embeddings,
            "decoder_layers": sizes.layers,
            "decoder_attention_heads": sizes.heads,
            "decoder_ffn_dim": sizes.ffn,
            "scale_embedding": True,
            **dict.fromkeys(rates, sizes.dropout if rate is None else rate),
        }
    )
