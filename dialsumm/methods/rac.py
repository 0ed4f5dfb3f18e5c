"""Role-aware centrality (Liang et al., 2022): a reweighting of encoder states, with no weights."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from dialsumm.config.system import RacSettings
from dialsumm.data.tokens import FIRST_TURN, PROMPT
from dialsumm.methods.base import Method
from dialsumm.nn.packing import to_device


class Rac(Method):
    def transform(self, states: Tensor, segments: Iterable[np.ndarray]) -> Tensor:
        return reweight(states, list(segments), self.settings)


def reweight(states: Tensor, segments: Sequence[np.ndarray], settings: RacSettings) -> Tensor:
    """Scale each turn's tokens by its weight. The prompt and special tokens stay as they are.

    `states` [tokens, size] are the dialogues end to end, and `segments` has each one's segment
    numbers. All that follows from those numbers is worked out on the host, to spare a GPU calls.
    """
    with torch.autocast(states.device.type, enabled=False):
        x = states.float()
        weights, kept, slot = _weigh(x, segments, settings)
        scales = kept.add(weights, alpha=1 - settings.lambda_)  # equation 4
        return (x * scales.view(-1, 1).index_select(0, slot)).to(states.dtype)


def turn_weights(states: Tensor, segments: Sequence[np.ndarray], settings: RacSettings) -> Tensor:
    """[dialogues, segments]: the weights that `reweight` gives to turns, and zero elsewhere."""
    return _weigh(states.float(), segments, settings)[0]


def _weigh(
    x: Tensor, segments: Sequence[np.ndarray], settings: RacSettings
) -> tuple[Tensor, Tensor, Tensor]:
    """Each segment's weight and the share that it keeps regardless, and each token's segment."""
    numbers = np.concatenate(segments)
    width = max(FIRST_TURN, numbers.max()) + 1
    slots = numbers + width * np.repeat(np.arange(len(segments)), list(map(len, segments)))
    counts = np.bincount(slots, minlength=len(segments) * width).reshape(-1, width)

    # [dialogues, segments]: what turns a segment's sum into its mean, for turns and for the prompt.
    to_mean, kinds = (counts > 0) / np.maximum(counts, 1), np.arange(width)
    turns, prompt = to_mean * (kinds >= FIRST_TURN), to_mean * (kinds == PROMPT)
    kept = np.where(turns > 0, settings.lambda_, 1)
    table = to_device(np.stack([turns, prompt, kept], axis=1, dtype=np.float32), x.device)
    slot = to_device(slots, x.device)

    sums = x.new_zeros(counts.size, x.size(1)).index_add_(0, slot, x).view(*counts.shape, -1)
    probes = table[:, :2] @ sums  # the sum of all turn vectors, and the prompt's vector
    products = probes @ sums.mT * table[:, :1]  # with each turn vector: equations 2 and 3
    centrality, relevance = normalize(products, dim=-1).unbind(1)
    return _combine(centrality, relevance, table[:, 0], settings), table[:, 2], slot


def _combine(centrality: Tensor, relevance: Tensor, turns: Tensor, settings: RacSettings) -> Tensor:
    """Each is [dialogues, segments], and zero except at turns."""
    if settings.weights == "centrality":
        return centrality
    if settings.weights == "relevance":
        return relevance

    weights = centrality * relevance
    if settings.renormalize:
        weights = normalize(weights)
    if settings.weights == "uniform":
        present = turns > 0
        return present * weights.sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp(min=1)
    return weights
