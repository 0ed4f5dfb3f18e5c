"""A backbone that writes summaries, trained by teacher forcing and decoded by beam search."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

import torch

from dialsumm import hardware
from dialsumm.config.recipe import Recipe
from dialsumm.data.splits import SAMPLE
from dialsumm.data.tokens import FIRST_TURN, Example, Source
from dialsumm.decoding.search import beam_search
from dialsumm.decoding.workers import side_by_side, worker_count
from dialsumm.dialogue import FINAL, Dialogue, Turn
from dialsumm.errors import UserError
from dialsumm.io import read
from dialsumm.methods.rac import turn_weights
from dialsumm.models import BACKBONES, BackboneModule
from dialsumm.models.backbone import Backbone
from dialsumm.models.card import Card
from dialsumm.models.transformer import Transformer
from dialsumm.nn.freezing import freeze
from dialsumm.systems.base import Advance, Request, Summary, System, TrainingStage
from dialsumm.systems.saved import fetch, loading_model
from dialsumm.systems.tokenizing import training_choices
from dialsumm.text import close_up_chinese
from dialsumm_eval.common.batching import by_length


class Abstractive(System):
    learns = True

    def __init__(self, network: Backbone) -> None:
        self.network = network

    @property
    def card(self) -> Card:
        return self.network.card

    @card.setter
    def card(self, card: Card) -> None:
        self.network.card = card

    @classmethod
    def create(cls, card: Card, dialogues: Sequence[Dialogue]) -> Self:
        backbone = _backbone(card)
        name = card.model.pretrained and fetch(card.model.pretrained)
        with loading_model(card.model.pretrained or card.model.backbone):
            earlier = Card.of(name)
            if name and earlier and earlier.has_weights_for(card):
                network = backbone.restore(card, name)
                network.tokenizer.learn_prompts(card.roles, dialogues)
                return cls(network)
            if earlier and earlier.model.backbone == card.model.backbone != "bart":
                raise UserError(
                    f"{card.model.pretrained} and this recipe differ in role interaction, and only "
                    "BART can gain or lose a decoder. Start from a model of the recipe's own kind."
                )
            model = card.model.model_copy(update={"pretrained": name})
            return cls(backbone.build(card.model_copy(update={"model": model}), dialogues))

    @classmethod
    def restore(cls, card: Card, name: str) -> Self:
        return cls(_backbone(card).restore(card, name))

    def train(self, recipe: Recipe, dialogues: Sequence[Dialogue]) -> Iterator[TrainingStage]:
        network = self.network
        if recipe.tune and max(recipe.tune.min_tokens or [0]) >= (limit := network.positions):
            raise UserError(f"tune.min_tokens must be below the model's {limit} positions.")
        network.objective = recipe.train
        yield TrainingStage(
            network,
            partial(training_choices, network, dialogues, recipe.data.max_target_tokens),
            recipe.train,
            new_weights=network.new_weights(),
            lockstep=isinstance(network, Transformer),
        )

    def save(self, folder: Path) -> None:
        self.card.save(folder)
        self.network.save(folder)
        self.network.tokenizer.save(folder)

    def frozen(self, device: torch.device, precision: str | None = None) -> Self:
        precision = hardware.resolve_precision(precision or self.card.decode.precision, device)
        # Moving from cpu to Accelerate's cpu:0 would copy, and part a gradient from its buffer.
        network = (
            self.network if self.network.device.type == device.type else self.network.to(device)
        )
        return type(self)(freeze(network, precision, [network.tokenizer], self._probe))

    def summarize(
        self, requests: Sequence[Request], split: bool, advance: Advance, brief: bool = False
    ) -> list[Summary]:
        card, limit = self.card, self.card.max_source_tokens
        # Without prompts a dialogue is searched once, whichever of its roles are asked for.
        keys = [(id(dialogue), role if card.prompts else "") for dialogue, role in requests]
        distinct = dict(zip(keys, requests, strict=True))
        sources = self.network.tokenizer.sources(list(distinct.values()))
        self.network.streams.check(sources)
        parts = [source.split(limit) if split else [source.cut(limit)] for source in sources]

        flat = [part for each in parts for part in each]
        written = iter(self.generate(flat, lambda done: advance(done * len(requests) // len(flat))))
        found = {}
        for (key, (_, role)), source, each in zip(distinct.items(), sources, parts, strict=True):
            streams = enumerate(zip(*islice(written, len(each)), strict=True))
            merged = [self._merge(pieces, stream, role, brief) for stream, pieces in streams]
            found[key] = merged, len(source) > limit
        return [
            self._join(role, *found[key]) for key, (_, role) in zip(keys, requests, strict=True)
        ]

    def generate(self, sources: Sequence[Source], advance: Advance) -> list[list[Summary]]:
        """For each source, what each decoder writes. A dialogue with no text gets no text."""
        network, settings, decoders = self.network, self.card.decode, self.network.streams.count
        spoken = {index: len(each) for index, each in enumerate(sources) if not each.is_empty}
        costs = {index: decoders * network.search_cost(size) for index, size in spoken.items()}
        workers = worker_count(network.device)
        budget = settings.batch_tokens or hardware.decoding_tokens(network.device)
        if workers > 1:  # each should get a batch
            budget = min(budget, len(costs) * max(costs.values(), default=0) // workers)
        batches = list(by_length(costs, budget))

        @torch.inference_mode()
        def search(batch: list[int]) -> list[tuple[list[int], ...]]:
            decoder = network.start([sources[index] for index in batch])
            return beam_search(decoder, len(batch), network.markers, settings, network.device)

        written = [[Summary("")] * decoders] * len(sources)
        for batch, found in zip(batches, side_by_side(search, batches, workers), strict=True):
            for index, streams in zip(batch, found, strict=True):
                source, end = sources[index], network.markers.end
                written[index] = [
                    Summary(network.tokenizer.decode(ids, source), ids[-1] != end)
                    for ids in streams
                ]
            advance(len(batch))
        return written

    def turn_weights(
        self, device: torch.device, requests: Sequence[Request]
    ) -> list[list[float] | None]:
        """RAC's. They take one pass of the encoder."""
        if not (rac := self.card.rac):
            return super().turn_weights(device, requests)
        network, limit = self.frozen(device).network, self.card.max_source_tokens
        sources = [source.cut(limit) for source in network.tokenizer.sources(requests)]
        spoken = {index: len(each) for index, each in enumerate(sources) if not each.is_empty}
        found: list[list[float] | None] = [[] for _ in requests]
        for places in by_length(spoken, hardware.training_tokens(device)):
            batch = [sources[place] for place in places]
            segments = list(map(network.rac_segments, batch))
            with torch.inference_mode():
                weights = turn_weights(network.read(batch, network.pack(batch)), segments, rac)
            for place, numbers, row in zip(places, segments, weights.tolist(), strict=True):
                found[place] = [round(x, 5) for x in row[FIRST_TURN : numbers.max() + 1]]
        return found

    def _probe(self) -> None:
        """Always on the same few dialogues, so that users' input never changes int8's scales."""
        card, tokenizer = self.card, self.network.tokenizer
        dialogues = read(SAMPLE / card.language / "val.jsonl")[:4]
        whole = tokenizer.sources([(dialogue, card.roles[0]) for dialogue in dialogues])
        sources = [source.cut(card.max_source_tokens) for source in whole]
        targets = tokenizer.targets([each.summaries[FINAL][0] for each in dialogues], sources)
        fitted = (
            (target[: card.decode.max_tokens],) * self.network.streams.count for target in targets
        )
        self.network(list(map(Example, sources, fitted)))

    def _merge(
        self, pieces: Sequence[Summary], stream: int, role: str, brief: bool
    ) -> list[Summary]:
        """Each round reads one decoder's summaries as a dialogue's turns, in parts that fit."""
        pieces = [piece for piece in dict.fromkeys(pieces) if piece.text]
        if not brief or len(pieces) < 2:
            return pieces
        turns = tuple(
            Turn("", self.network.streams.speakers[stream], piece.text) for piece in pieces
        )
        [source] = self.network.tokenizer.sources([(Dialogue("", turns), role)])
        parts = source.split(self.card.max_source_tokens)
        if len(parts) >= len(pieces):
            raise UserError(
                "Cannot merge the parts of a long dialogue: no two of their summaries fit "
                f"in the {self.card.max_source_tokens} tokens that the model reads."
            )
        shorter = [streams[stream] for streams in self.generate(parts, lambda _: None)]
        return self._merge(shorter, stream, role, brief)

    def _join(self, role: str, streams: list[list[Summary]], too_long: bool) -> Summary:
        pieces = [piece for n in self.network.streams.writers(role) for piece in streams[n]]
        text = " ".join(piece.text for piece in pieces)
        text = close_up_chinese(text) if len(pieces) > 1 else text
        return Summary(text, any(piece.cut for piece in pieces), too_long)


def _backbone(card: Card) -> BackboneModule:
    if card.model.backbone not in BACKBONES:
        raise UserError(f"No installed package has the backbone {card.model.backbone}.")
    return BACKBONES[card.model.backbone]
