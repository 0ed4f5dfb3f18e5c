"""A model as a whole: its network, its tokenizer, and the card that says how to use them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import torch
from pydantic import ValidationError

from dialsumm import hardware, storage
from dialsumm.data.batching import by_length
from dialsumm.data.codec import Codec
from dialsumm.data.tokens import FIRST_TURN, Source
from dialsumm.decoding.search import Markers, beam_search
from dialsumm.dialogue import FINAL
from dialsumm.errors import UserError, first_line
from dialsumm.models.bart import Bart
from dialsumm.models.freezing import freeze
from dialsumm.models.pretrained import load_bart, save_bart
from dialsumm.settings import DecodeSettings, Language, RacSettings, Section

CARD = "dialsumm.json"


class Card(Section):
    """What weights alone do not say. A model trained elsewhere gets the defaults."""

    backbone: str = "bart"
    roles: tuple[str, ...] = (FINAL,)
    language: Language = "en"
    max_source_tokens: int = 1024
    rac: RacSettings | None = None
    decode: DecodeSettings = DecodeSettings()

    @classmethod
    def of(cls, name: str) -> Self:
        path = Path(name) / CARD
        try:
            return cls.model_validate(storage.read_record(path)) if path.exists() else cls()
        except ValidationError as error:
            raise UserError(f"{path} is damaged ({first_line(error)}).") from error

    def within(self, positions: int) -> Self:
        """With no length beyond what the network has positions for."""
        decode = self.decode.model_copy(
            update={"max_tokens": min(self.decode.max_tokens, positions)}
        )
        limit = min(self.max_source_tokens, positions)
        return self.model_copy(update={"max_source_tokens": limit, "decode": decode})


class Summary(NamedTuple):
    text: str
    cut: bool  # stopped by decode.max_tokens


@dataclass(frozen=True)
class Model:
    network: Bart
    codec: Codec
    card: Card

    @classmethod
    def load(
        cls, name: str, card: Card, dropout: float | None = None, label_smoothing: float = 0.0
    ) -> Self:
        """`name` is a folder or a Hub name."""
        try:
            stock = load_bart(name, dropout)
            codec = Codec(name, stock.config, prompts=card.language if card.rac else None)
        except UserError:
            raise
        except Exception as error:  # of the network, the disk or a file format
            raise UserError(
                f"Cannot load the model {name}: {first_line(error)} "
                "Give a model's folder, or a name on the Hugging Face Hub."
            ) from error
        if not codec.fits(stock.config.vocab_size):
            raise UserError(f"{name} lacks its tokenizer's files, or has another model's.")
        network = Bart(stock, card.rac, label_smoothing)
        return cls(network, codec, card.within(stock.config.max_position_embeddings))

    def save(self, folder: Path) -> None:
        with storage.atomically(folder) as draft:
            save_bart(
                self.network.stock, draft, self.markers, self.card.decode, bool(self.card.rac)
            )
            self.codec.tokenizer.save_pretrained(draft)
            storage.write_record(draft / CARD, self.card.model_dump())

    @property
    def markers(self) -> Markers:
        start = self.network.stock.config.decoder_start_token_id
        return Markers(start, tuple(self.codec.opening), self.codec.end)

    @property
    def positions(self) -> int:
        return self.network.stock.config.max_position_embeddings

    def frozen(self, precision: str | None = None) -> Self:
        """A copy for `generate`, at the card's precision unless another is given."""
        precision = precision or self.card.decode.precision
        resolved = hardware.resolve_precision(precision, self.network.device)
        return replace(self, network=freeze(self.network, resolved))

    @torch.inference_mode()
    def generate(
        self, sources: Sequence[Source], advance: Callable[[int], object] = lambda _: None
    ) -> list[Summary]:
        """A summary of each source, in order. A dialogue with no text gets an empty one."""
        settings = self.card.decode
        budget = settings.batch_tokens or hardware.decoding_tokens(self.network.device)
        spoken = [i for i, source in enumerate(sources) if source.segments.max() >= FIRST_TURN]
        advance(len(sources) - len(spoken))

        summaries = [Summary("", cut=False)] * len(sources)
        lengths = [len(sources[index]) for index in spoken]
        for batch in by_length(lengths, settings.beams * settings.max_tokens, budget):
            indices = [spoken[position] for position in batch]
            decoder = self.network.start([sources[index] for index in indices], settings)
            found = beam_search(decoder, self.markers, settings)
            del decoder  # its cache, before the next is made
            for index, (tokens, _) in zip(indices, found, strict=True):
                summaries[index] = Summary(self.codec.decode(tokens), tokens[-1] != self.codec.end)
            advance(len(batch))
        return summaries
