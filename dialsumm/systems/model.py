"""Systems that summarize dialogues: a trained network, or a rule that picks turns."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch

from dialsumm import hardware
from dialsumm.config.decoding import FOREIGN
from dialsumm.config.recipe import change_decoding
from dialsumm.data.batching import by_length
from dialsumm.data.splits import SAMPLE
from dialsumm.data.tokens import Example, Source
from dialsumm.decoding.search import beam_search
from dialsumm.decoding.workers import side_by_side, worker_count
from dialsumm.dialogue import FINAL, Dialogue, Turn
from dialsumm.errors import UserError
from dialsumm.io import read
from dialsumm.models import BACKBONES, BackboneModule
from dialsumm.models.backbone import Backbone
from dialsumm.models.card import CARD_FILE, Card
from dialsumm.models.stock import task_prefix
from dialsumm.nn.freezing import freeze
from dialsumm.systems.extractive import EXTRACTORS
from dialsumm.text import close_up_chinese
from dialsumm_eval.common.pretrained import download_if_has, loading

log = logging.getLogger(__name__)

Request = tuple[Dialogue, str]  # and the role to summarize
Advance = Callable[[int], object]  # is told about how many more requests are done


class Summary(NamedTuple):
    text: str
    cut: bool = False  # stopped by decode.max_tokens
    too_long: bool = False  # the dialogue, for the model to read at once


def create(card: Card, dialogues: Sequence[Dialogue]) -> "Model":
    """Ready to be trained on these dialogues."""
    if card.system in EXTRACTORS:
        return Extractive(card)
    backbone = _backbone(card)
    name = card.model.pretrained and fetch(card.model.pretrained)
    with _loading(card.model.pretrained or card.model.backbone):
        earlier = Card.of(name)
        if name and earlier and earlier.has_weights_for(card):
            network = backbone.restore(card, name)
            network.tokenizer.learn_prompts(card.roles, dialogues)
            return Abstractive(network)
        if earlier and earlier.model.backbone == card.model.backbone != "bart":
            raise UserError(
                f"{card.model.pretrained} and this recipe differ in role interaction, and only "
                "BART can gain or lose a decoder. Start from a model of the recipe's own kind."
            )
        model = card.model.model_copy(update={"pretrained": name})
        return Abstractive(backbone.build(card.model_copy(update={"model": model}), dialogues))


def fetch(name: str) -> str:
    """A Hub model with a card becomes a folder, as it has files that `transformers` would skip."""
    with _loading(name):
        return download_if_has(name, CARD_FILE)


def restore(name: str, overrides: Sequence[str] = ()) -> "Model":
    """From what `fetch` gave, with any `decode.KEY=VALUE`. A model from elsewhere gets a card."""
    with _loading(name):
        card = Card.of(name) or Card(prefix=task_prefix(name), decode=FOREIGN)
        card = card.model_copy(update={"decode": change_decoding(card.decode, overrides)})
        if card.system in EXTRACTORS:
            return Extractive(card)
        return Abstractive(_backbone(card).restore(card, name))


@dataclass(frozen=True)
class Extractive:
    card: Card

    def save(self, folder: Path) -> None:
        self.card.save(folder)

    def frozen(self, device: torch.device, precision: str | None = None) -> Self:
        return self

    def summarize(
        self, requests: Sequence[Request], split: bool, advance: Advance, brief: bool = False
    ) -> list[Summary]:
        pick = EXTRACTORS[self.card.system]
        texts = (" ".join(map(str, pick(dialogue.turns))) for dialogue, _ in requests)
        return [Summary(" ".join(text.split())) for text in texts]


@dataclass(frozen=True)
class Abstractive:
    network: Backbone

    @property
    def card(self) -> Card:
        return self.network.card

    def save(self, folder: Path) -> None:
        self.card.save(folder)
        self.network.save(folder)
        self.network.tokenizer.save(folder)

    def search_with(self, changes: Mapping[str, Any]) -> None:
        """From now on, and once saved. `changes` are to the card's `decode` settings."""
        decode = self.card.decode.model_copy(update=changes)
        self.network.card = self.card.model_copy(update={"decode": decode})

    def frozen(self, device: torch.device, precision: str | None = None) -> Self:
        """A copy to summarize with, at the card's precision unless another is given."""
        precision = hardware.resolve_precision(precision or self.card.decode.precision, device)
        # Moving from cpu to Accelerate's cpu:0 would copy, and part a gradient from its buffer.
        network = (
            self.network if self.network.device.type == device.type else self.network.to(device)
        )
        return type(self)(freeze(network, precision, [network.tokenizer], self._probe))

    def summarize(
        self, requests: Sequence[Request], split: bool, advance: Advance, brief: bool = False
    ) -> list[Summary]:
        """In order. Too long a dialogue loses its end or, with `split`, is read in parts.

        The parts' summaries are joined or, if `brief`, summarized again until one is left.
        """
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
        spoken = [index for index, source in enumerate(sources) if not source.is_empty]
        costs = [decoders * network.search_cost(len(sources[index])) for index in spoken]
        workers = worker_count(network.device)
        budget = settings.batch_tokens or hardware.decoding_tokens(network.device)
        if workers > 1:  # each should get a batch
            budget = min(budget, len(costs) * max(costs, default=0) // workers)
        batches = [[spoken[place] for place in places] for places in by_length(costs, budget)]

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


Model = Extractive | Abstractive


def _loading(name: str) -> AbstractContextManager[None]:
    return loading(f"the model {name}", error=UserError)


def _backbone(card: Card) -> BackboneModule:
    if card.model.backbone not in BACKBONES:
        raise UserError(f"No installed package has the backbone {card.model.backbone}.")
    return BACKBONES[card.model.backbone]
