"""A transformer encoder-decoder on packed tokens, with one decoder or with two that interact."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from dialsumm.data.tokens import Example, Source
from dialsumm.decoding.protocol import Move, Reranker, Survivors
from dialsumm.models.backbone import Backbone, Predicted
from dialsumm.nn.ancestry import Ancestry, PartnerAncestry
from dialsumm.nn.attention import has_flash
from dialsumm.nn.graphs import replayed
from dialsumm.nn.kv_cache import History, Memory, Sequences
from dialsumm.nn.layers import Attention, Layer, autocast
from dialsumm.nn.packing import Packed, Stream


@dataclass
class View:
    """All that one decoder attends to. Each is a `KeyValues`."""

    past: Any
    sides: list[Any]  # of the source
    partner: Any  # the other decoder's past, if there is one


class Transformer(Backbone):
    takes: tuple[str, ...] = ("rac", "both", "salience")
    norm_first = False  # in the decoder
    links: Any  # with two decoders: what mixes their findings, for each decoder and layer

    @property
    @abstractmethod
    def decoders(self) -> Sequence[Any]:
        """`transformers` decoders, whose `layers` are named like BART's."""

    @abstractmethod
    def embed(self, decoder: Any, ids: Tensor, positions: Tensor) -> Tensor:
        """A decoder's input."""

    @abstractmethod
    def project(self, decoder: Any, x: Tensor) -> Tensor:
        """Logits from the last layer's output."""

    def attach_methods(self) -> None:
        """The last step of building one."""
        for method in self.methods:
            method.attach(self)

    def run_encoder(
        self, modules: nn.ModuleList, view: Callable[[Any], Layer], x: Tensor, packed: Packed
    ) -> Tensor:
        def run(source: Stream) -> Tensor:
            x, packed = source
            for depth, layer in enumerate(map(view, modules)):
                x = layer.feed_forward(layer.attend_self(x, Sequences(packed, packed), depth))
            return x

        heads = view(modules[0]).attention.heads
        return replayed(run, modules, (x, packed)) if _is_graphable(x, heads) else run((x, packed))

    def teacher_forcing(self, examples: Sequence[Example], progress: float = 1.0) -> Predicted:
        sides = self._sides([each.source for each in examples])
        weight, targets = self.streams.attention_weight(progress), []
        for stream, decoder in enumerate(self.decoders):
            packed = Packed(self.shifted(examples, stream), sides[0][1].sizes, self.device)
            targets.append((self.embed(decoder, packed.ids, packed.positions), packed))

        def run_alone(target: Stream, source: Stream) -> Tensor:
            return self.run_decoders([target[0]], self._views([target], [source], False))[0]

        first = self.decoders[0].layers
        if len(targets) == 1 and _is_graphable(targets[0][0], first[0].self_attn.num_heads):
            xs, views = [replayed(run_alone, first, *targets, *sides)], []
        else:
            views = self._views(targets, sides, measure=weight > 0)
            xs = self.run_decoders([x for x, _ in targets], views)
        logits = list(map(self.project, self.decoders, xs))
        penalty = sum(method.penalty(sides[0][0], examples) for method in self.methods)
        if weight:
            shares = [[torch.stack(side.shares).mean(0) for side in view.sides] for view in views]
            penalty = penalty + weight * self.streams.attention_loss(shares, examples)
        return Predicted(logits, penalty)

    def start(self, sources: Sequence[Source]) -> "TransformerDecoder":
        sides = self._sides(sources)
        views = [self._caches(decoder, sides) for decoder in self.decoders]
        reranker = next(filter(None, (each.reranker(*sides[0]) for each in self.methods)), None)
        return TransformerDecoder(self, views, reranker)

    def run_decoders(self, xs: list[Tensor], views: Sequence[View]) -> list[Tensor]:
        """From each decoder's embedded input to its last layer's output, layer by layer."""
        decoders, streams = self.decoders, range(len(views))
        for depth, modules in enumerate(zip(*(each.layers for each in decoders), strict=True)):
            layers = [Layer.of_bart(module, self.norm_first) for module in modules]
            norms = [module.encoder_attn_layer_norm for module in modules]
            xs = [layers[n].attend_self(xs[n], views[n].past, depth) for n in streams]
            hs = [layers[n].enter(norms[n], xs[n]) for n in streams]

            for n, view in enumerate(views):
                attention = Attention.of_bart(modules[n].encoder_attn)
                q = attention.queries(hs[n])
                found = [attention.merge(side(depth, attention, q)) for side in view.sides]
                if view.partner:
                    mix = self.links[n][depth].mix
                    found = [mix(found, [hs[n], hs[1 - n]], view.partner, depth, attention)]
                xs[n] = layers[n].feed_forward(layers[n].leave(norms[n], xs[n], *found))
        return xs

    def _caches(self, decoder: Any, sides: list[Stream]) -> View:
        attentions = [Attention.of_bart(layer.encoder_attn) for layer in decoder.layers]
        states, packed = sides[0]
        shape = len(packed.lengths), self.card.decode.beams, self.device
        return View(
            History(Ancestry(*shape), states.dtype),
            [Memory(attentions, *side) for side in sides],
            History(PartnerAncestry(*shape), states.dtype) if len(sides) > 1 else None,
        )

    def _views(self, targets: list[Stream], sides: list[Stream], measure: bool) -> list[View]:
        return [
            View(
                Sequences(target, target, causal=True),
                [Sequences(target, side, states, measure=measure) for states, side in sides],
                Sequences(target, partner, causal=True) if len(sides) > 1 else None,
            )
            for (_, target), (_, partner) in zip(targets, targets[::-1], strict=True)
        ]

    def _sides(self, sources: Sequence[Source]) -> list[Stream]:
        states, packed = self.encode(sources)
        return self.streams.split(autocast(states), packed, sources)


def _is_graphable(x: Tensor, heads: int) -> bool:
    """Only flash attention takes the sequences' lengths as data rather than as shapes."""
    return x.is_cuda and has_flash(autocast(x[:1].detach()).unflatten(1, (heads, -1)))


class TransformerDecoder:
    """A transformer during a search."""

    def __init__(self, network: Transformer, views: list[View], reranker: Reranker | None) -> None:
        self.reranker = reranker
        self.network, self.views, self.streams, self.length = network, views, len(views), 0
        self.histories = [each for view in views for each in (view.past, view.partner) if each]

    def step(self, tokens: Sequence[Tensor]) -> list[Tensor]:
        for history in self.histories:
            history.advance()
        position = tokens[0].new_full((1,), self.length)
        self.length += 1
        network, decoders = self.network, self.network.decoders
        xs = [
            network.embed(*each, position)
            for each in zip(decoders, map(Tensor.flatten, tokens), strict=True)
        ]
        logits = map(network.project, decoders, network.run_decoders(xs, self.views))
        return [x.unflatten(0, tokens[0].shape) for x in logits]

    def select(self, moves: Sequence[Move]) -> None:
        for view, own, partners in zip(self.views, moves, moves[::-1], strict=True):
            view.past.ancestry.select(own)
            if view.partner:
                view.partner.ancestry.select(partners)

    def keep(self, survivors: Survivors) -> None:
        for history in self.histories:
            history.keep(survivors)
        for memory in (side for view in self.views for side in view.sides):
            memory.keep(survivors)
