"""A transformer encoder-decoder on packed tokens, with one decoder or with two that interact."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from dialsumm.data.tokens import Example, Source
from dialsumm.decoding.protocol import Move, Reranker, Survivors
from dialsumm.methods import role_interaction
from dialsumm.methods.salience import Salience
from dialsumm.models.backbone import Backbone, Predicted
from dialsumm.nn.ancestry import Ancestry, PartnerAncestry
from dialsumm.nn.attention import has_flash
from dialsumm.nn.cuda import kernels
from dialsumm.nn.cuda.capture import StepGraph
from dialsumm.nn.cuda.graphs import Stream, replayed
from dialsumm.nn.kv_cache import History, Memory, Sequences
from dialsumm.nn.layers import Attention, Hidden, Layer, Reader, autocast
from dialsumm.nn.packing import Packed
from dialsumm.nn.static_cache import SlotHistory, SlotMemory

Steps = TypeVar("Steps", bound=Reader)
Side = TypeVar("Side", bound=Reader)


@dataclass
class View(Generic[Steps, Side]):
    """All that one decoder attends to."""

    past: Steps
    sides: list[Side]  # the whole source or, under role interaction, each role's tokens
    partner: Steps | None


class Link(nn.Module):
    """What role interaction adds to a decoder layer."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(size, size) for _ in range(3))
        # It starts as the mean of the two sides, with nothing from the partner.
        self.fuse = nn.Linear(3 * size, size, bias=False)
        self.fuse.weight.data = torch.cat([torch.eye(size) * x for x in (0.5, 0.5, 0)], dim=1)

    def attention(self, like: Attention) -> Attention:
        """To the partner. Its output projection is part of `fuse`."""
        return Attention(self.query, self.key, self.value, lambda x: x, like.heads, like.rate)


class Transformer(Backbone):
    norm_first = False  # in the decoder
    links: Any  # under role interaction: a `Link` for each decoder and layer
    salience: Salience  # if the card asks for it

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

    def link_decoders(self) -> None:
        size, depth = self.decoders[0].config.d_model, len(self.decoders[0].layers)
        self.links = nn.ModuleList(
            nn.ModuleList(Link(size) for _ in range(depth)) for _ in self.decoders
        )

    def run_encoder(
        self, modules: nn.ModuleList, view: Callable[[Any], Layer], x: Tensor, packed: Packed
    ) -> Tensor:
        def run(source: Stream) -> Tensor:
            x, packed = Hidden(source[0]), source[1]
            for depth, layer in enumerate(map(view, modules)):
                x = layer.feed_forward(layer.attend_self(x, Sequences(packed, packed), depth))
            return x.states

        heads = view(modules[0]).attention.heads
        return replayed(run, modules, (x, packed)) if _is_graphable(x, heads) else run((x, packed))

    def teacher_forcing(self, examples: Sequence[Example], progress: float = 1.0) -> Predicted:
        sides = self._sides([each.source for each in examples])
        weight, targets = self.divergence_weight(progress), []
        for stream, decoder in enumerate(self.decoders):
            packed = Packed(self.shifted(examples, stream), sides[0][1].sizes, self.device)
            targets.append((self.embed(decoder, packed.ids, packed.positions), packed))

        def run_alone(target: Stream, source: Stream) -> Tensor:
            return self.run_decoders([target[0]], self._views([target], [source], False))[0]

        first = self.decoders[0].layers
        if not self.card.both and _is_graphable(targets[0][0], first[0].self_attn.num_heads):
            xs, views = [replayed(run_alone, first, *targets, *sides)], []
        else:
            views = self._views(targets, sides, measure=weight > 0)
            xs = self.run_decoders([x for x, _ in targets], views)
        logits = list(map(self.project, self.decoders, xs))
        if salience := self.card.salience:
            return Predicted(logits, salience.weight * self.salience.loss(sides[0][0], examples))
        if not weight:
            return Predicted(logits)
        shares = [[torch.stack(side.shares).mean(0) for side in view.sides] for view in views]
        return Predicted(logits, weight * role_interaction.divergence(shares, examples))

    def start(self, sources: Sequence[Source]) -> "TransformerDecoder":
        sides = self._sides(sources)
        graphed = kernels.usable(sides[0][0]) and not torch.is_grad_enabled()
        views = [self._caches(decoder, sides, graphed) for decoder in self.decoders]
        run = partial(self.run_decoders, views=views)
        reranker = self.salience.reranker(*sides[0]) if self.card.salience else None
        return TransformerDecoder(self, views, StepGraph(run) if graphed else run, reranker)

    def run_decoders(self, inputs: list[Tensor], views: Sequence[View]) -> list[Tensor]:
        """From each decoder's embedded input to its last layer's output, layer by layer."""
        decoders, streams, xs = self.decoders, range(len(views)), list(map(Hidden, inputs))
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
                    link = self.links[n][depth]
                    across = link.attention(like=attention)
                    partners = across.keys_and_values(hs[1 - n])
                    seen = view.partner(depth, across, across.queries(hs[n]), *partners)
                    found = [link.fuse(torch.cat([*found, seen.flatten(1)], dim=1))]
                xs[n] = layers[n].feed_forward(layers[n].leave(norms[n], xs[n], *found))
        return [x.states for x in xs]

    def _caches(self, decoder: Any, sides: list[Stream], graphed: bool) -> View:
        attentions = [Attention.of_bart(layer.encoder_attn) for layer in decoder.layers]
        (states, packed), settings = sides[0], self.card.decode
        memories: list[Any]
        history: Callable[[Ancestry], History | SlotHistory]
        if graphed:
            memories = [SlotMemory(attentions, *side, settings.beams) for side in sides]
            history = partial(SlotHistory, like=memories[0], steps=settings.max_tokens)
        else:
            memories = [Memory(attentions, *side) for side in sides]
            history = partial(History, dtype=states.dtype)
        shape = len(packed.lengths), settings.beams, self.device
        partner = history(PartnerAncestry(*shape)) if self.card.both else None
        return View(history(Ancestry(*shape)), memories, partner)

    def _views(self, targets: list[Stream], sides: list[Stream], measure: bool) -> list[View]:
        return [
            View(
                Sequences(target, target, causal=True),
                [Sequences(target, side, states, measure=measure) for states, side in sides],
                Sequences(target, partner, causal=True) if self.card.both else None,
            )
            for (_, target), (_, partner) in zip(targets, targets[::-1], strict=True)
        ]

    def _sides(self, sources: Sequence[Source]) -> list[Stream]:
        states, packed = self.encode(sources)
        states = autocast(states)
        if not self.card.both:
            return [(states, packed)]
        starts = packed.lengths.cumsum() - packed.lengths
        masks = list(map(role_interaction.sides, sources))
        sides = []
        for side in range(len(role_interaction.ROLES)):
            places = [
                at + np.flatnonzero(mask[side]) for at, mask in zip(starts, masks, strict=True)
            ]
            tokens = Packed(places, packed.sizes, self.device)
            sides.append((states.index_select(0, tokens.ids), tokens))
        return sides


def _is_graphable(x: Tensor, heads: int) -> bool:
    """Only flash attention takes the sequences' lengths as data rather than as shapes."""
    return x.is_cuda and has_flash(autocast(x[:1].detach()).unflatten(1, (heads, -1)))


class TransformerDecoder:
    """A transformer during a search."""

    def __init__(
        self,
        network: Transformer,
        views: list[View],
        run_layers: Callable[[list[Tensor]], list[Tensor]],
        reranker: Reranker | None,
    ) -> None:
        self.run_layers, self.reranker = run_layers, reranker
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
        logits = map(network.project, decoders, self.run_layers(xs))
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
