"""The rewriter's network: from a grid's words to its edit matrix."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dialsumm.config.rewriting import RewriterSettings
from dialsumm.nn.dropout import dropout
from dialsumm.nn.packing import to_device
from dialsumm.rewriting.rewriter.encoders import ContextEncoder
from dialsumm.rewriting.rewriter.matrix import NONE
from dialsumm.rewriting.rewriter.traits import TRAITS
from dialsumm.rewriting.rewriter.unet import UNet

PADDING = -100  # a label that the loss ignores


@dataclass(frozen=True, slots=True)
class EncodedGrid:
    """A grid as numbers: its rows' words, and then its columns'."""

    tokens: np.ndarray
    traits: np.ndarray
    shape: tuple[int, int]
    matrix: np.ndarray | None = None

    @property
    def size(self) -> int:
        return len(self.tokens)

    @property
    def loss_terms(self) -> int:
        """A column has one decision, however many rows there are."""
        return self.shape[1]

    @property
    def width_class(self) -> int:
        """Grids are padded together if their columns need the same power of two."""
        return max(3, (self.shape[1] - 1).bit_length())


class EditNetwork(nn.Module):
    def __init__(self, encoder: ContextEncoder, settings: RewriterSettings, rate: float) -> None:
        super().__init__()
        self.encoder, self.rate, self.class_weights = encoder, rate, settings.class_weights
        self.traits = nn.Embedding(TRAITS, encoder.inputs)
        self.norm = nn.LayerNorm(encoder.size)
        self.products = nn.Linear(encoder.size, settings.channels - 2, bias=False)
        self.bilinear = nn.Linear(encoder.size, encoder.size, bias=False)
        self.unet = UNet(settings.channels, len(settings.class_weights))
        with torch.no_grad():
            self.traits.weight.mul_(encoder.trait_scale)
            self.unet.classify.bias[NONE] = 6  # nearly every cell is none

    def forward(self, examples: Sequence[EncodedGrid], progress: float = 1.0) -> Tensor:
        """The weighted cross-entropy, summed over all cells."""
        losses = []
        for members, logits in self.logits(examples):
            labels = np.full(logits.shape[:-1], PADDING)
            for label, example in zip(labels, (examples[n] for n in members), strict=True):
                label[: example.shape[0], : example.shape[1]] = example.matrix
            weights = to_device(np.array(self.class_weights, np.float32), logits.device)
            flat = logits.flatten(0, 2).float(), to_device(labels.ravel(), logits.device)
            losses.append(F.cross_entropy(*flat, weights, ignore_index=PADDING, reduction="sum"))
        return torch.stack(losses).sum()

    def logits(self, examples: Sequence[EncodedGrid]) -> Iterator[tuple[list[int], Tensor]]:
        """For each group of like width: its examples' indices, and [grids, rows, columns, 3]."""
        device = self.traits.weight.device
        traits = self.traits(to_device(np.concatenate([each.traits for each in examples]), device))
        states = self.encoder([each.tokens for each in examples], traits.sum(1))
        states = dropout(self.norm(states), self.rate * self.training)

        shapes = np.array([each.shape for each in examples])
        starts = (shapes.cumsum() - shapes.ravel()).reshape(shapes.shape)
        groups = defaultdict(list)
        for index, example in enumerate(examples):
            groups[example.width_class].append(index)
        for members in groups.values():
            (g, rows), (h, columns) = (
                _gather(states, starts[members, axis], shapes[members, axis]) for axis in (0, 1)
            )
            logits = self.unet(self._relevance(g, h), rows[:, :, None] & columns[:, None])
            yield members, logits[: len(members)]

    def _relevance(self, g: Tensor, h: Tensor) -> Tensor:
        """Equation 1, as [grids, rows, columns, channels].

        The element-wise products are projected as they are formed, and so never stored.
        """
        probes = h[:, :, None] * self.products.weight
        products = (g @ probes.flatten(1, 2).mT).unflatten(2, probes.shape[1:3])
        cosine = F.normalize(g, dim=-1) @ F.normalize(h, dim=-1).mT
        bilinear = g @ self.bilinear(h).mT * g.size(-1) ** -0.5
        return torch.cat([products, cosine[..., None], bilinear[..., None]], dim=-1)


def _gather(states: Tensor, starts: np.ndarray, lengths: np.ndarray) -> tuple[Tensor, Tensor]:
    """Spans of the states, padded to a multiple of four; and which places are real.

    cuDNN takes longer to plan for a new shape than to convolve, so a GPU gets powers of two.
    """
    count, longest = len(lengths), -(-int(lengths.max()) // 4) * 4
    if states.is_cuda:
        count, longest = (max(8, 1 << (n - 1).bit_length()) for n in (count, longest))
    starts, lengths = (np.pad(x, (0, count - len(x))) for x in (starts, lengths))
    places = np.arange(longest)
    real = places < lengths[:, None]
    picks = to_device((starts[:, None] + places * real).ravel(), states.device)
    return states.index_select(0, picks).unflatten(0, real.shape), to_device(real, states.device)
