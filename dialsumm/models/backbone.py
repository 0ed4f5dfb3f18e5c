"""What every encoder-decoder gives to the one loop and the one search."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dialsumm.config.training import TrainSettings
from dialsumm.data.batching import fill
from dialsumm.data.tokenizer import Tokenizer
from dialsumm.data.tokens import Example, Source
from dialsumm.decoding.protocol import Decoder, Markers
from dialsumm.errors import UserError
from dialsumm.methods import METHODS
from dialsumm.methods.base import Streams
from dialsumm.models.card import Card
from dialsumm.nn.loss import cross_entropy, disagreement
from dialsumm.nn.packing import Packed, group_sizes, to_device
from dialsumm.nn.weights import save_weights

WEIGHTS = "model.safetensors"
CACHED = 640  # tokens whose states stay in a CPU's cache from layer to layer


class Predicted(NamedTuple):
    """The outcome of teacher forcing."""

    logits: list[Tensor]  # for each decoder: [target tokens, words], the examples end to end
    penalty: Tensor | float = 0.0  # added to the summed loss


class Backbone(nn.Module, ABC):
    takes: tuple[str, ...] = ("rac",)  # the methods whose hooks it calls; `encode` calls RAC's

    def __init__(
        self, card: Card, tokenizer: Tokenizer, markers: Markers, positions: int = 10**9
    ) -> None:
        """`positions` is the length of the longest source or summary that it can take."""
        super().__init__()
        self.card, self.tokenizer, self.markers = card.within(positions), tokenizer, markers
        tokenizer.prefix = card.prefix or ""
        self.positions, self.objective = positions, TrainSettings()
        for name, method in METHODS.items():
            if not (settings := getattr(card, name)):
                continue
            if name not in self.takes:
                raise UserError(
                    f"{card.model.pretrained or card.model.backbone} cannot take the method "
                    f"{name}: set {name}=null, or use a BART model, which takes them all."
                )
            self.add_module(name, method(settings))
        self.methods: list[Any] = list(self.children())
        self.streams = next((x for x in self.methods if isinstance(x, Streams)), Streams())

    @abstractmethod
    def read(self, sources: Sequence[Source], packed: Packed) -> Tensor:
        """The encoder's states [source tokens, size], the sources end to end."""

    @abstractmethod
    def teacher_forcing(self, examples: Sequence[Example], progress: float = 1.0) -> Predicted:
        """On `encode`'s states. `progress` is the share of training done."""

    @abstractmethod
    def start(self, sources: Sequence[Source]) -> Decoder:
        """Begin a search on `encode`'s states, with the card's settings."""

    def save(self, folder: Path) -> None:
        """Write what `restore` needs, apart from the card and the tokenizer."""
        save_weights(self, folder / WEIGHTS)

    def new_weights(self) -> Iterable[nn.Parameter]:
        """Those that were added to a pretrained network, and learn at `train.new_lr`."""
        return ()

    def search_cost(self, length: int) -> int:
        """The most positions that a search caches for a source of this length."""
        return length + self.card.decode.beams * self.card.decode.max_tokens

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, examples: Sequence[Example], progress: float = 1.0) -> Tensor:
        """The loss, summed over all target tokens, as the mean over R-Drop's copies."""
        objective, copies = self.objective, self.objective.copies
        examples = sorted(examples, key=lambda example: -len(example.source))
        examples = [each for each in examples for _ in range(copies)]
        streams, loss = self.teacher_forcing(examples, progress)
        for stream, logits in enumerate(streams):
            targets = [each.targets[stream] for each in examples]
            labels = to_device(np.concatenate(targets, dtype=np.int64), self.device)
            loss = loss + cross_entropy(logits, labels, objective.label_smoothing)
            if objective.r_drop:
                parts = logits.split(list(map(len, targets)))
                first, second = torch.cat(parts[::2]), torch.cat(parts[1::2])
                loss = loss + objective.r_drop * disagreement(first, second)
        return torch.as_tensor(loss) / copies

    def encode(self, sources: Sequence[Source]) -> tuple[Tensor, Packed]:
        """The states that decoders attend to: the encoder's, after RAC."""
        packed = self.pack(sources)
        if self.device.type == "cpu" and not torch.is_grad_enabled():
            parts = fill(sources, len, CACHED)
            states = torch.cat([self.read(part, self.pack(part)) for part in parts])
        else:
            states = self.read(sources, packed)
        for method in self.methods:
            states = method.transform(states, map(self.rac_segments, sources))
        return states, packed

    def pack(self, sources: Sequence[Source]) -> Packed:
        sizes = group_sizes([len(source) for source in sources], self.device)
        return Packed([source.ids for source in sources], sizes, self.device)

    def rac_segments(self, source: Source) -> np.ndarray:
        return source.segments

    def shifted(self, examples: Sequence[Example], stream: int) -> list[np.ndarray]:
        """A decoder's inputs under teacher forcing."""
        return [np.insert(each.targets[stream][:-1], 0, self.markers.start) for each in examples]
