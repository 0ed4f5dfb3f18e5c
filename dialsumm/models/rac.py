"""Role-aware centrality (Liang et al., 2022): a reweighting of encoder states, with no weights."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize, pad

from dialsumm.data.tokens import FIRST_TURN, PROMPT
from dialsumm.models.packing import to_device
from dialsumm.settings import RacSettings


def reweight(states: Tensor, segments: Sequence[np.ndarray], settings: RacSettings) -> Tensor:
    """Scale each turn's tokens by its weight.

    `states` [tokens, size] are the dialogues end to end, and `segments` has each one's segment
    numbers. The prompt and special tokens stay as they are.
    """
    width = max(FIRST_TURN, *(int(numbers.max()) for numbers in segments)) + 1
    slots = np.concatenate([numbers + row * width for row, numbers in enumerate(segments)])
    counts = np.bincount(slots, minlength=len(segments) * width).reshape(-1, width)
    slot, count = to_device(slots, states.device), to_device(counts, states.device)

    x = states.float()
    sums = x.new_zeros(counts.size, x.size(1)).index_add(0, slot, x)
    means = sums.unflatten(0, counts.shape) / count.clamp(min=1)[..., None]
    present = count[:, FIRST_TURN:] > 0
    weights = turn_weights(means[:, PROMPT], means[:, FIRST_TURN:], present, settings)

    scales = settings.lambda_ + (1 - settings.lambda_) * weights  # equation 4
    scales = pad(scales, (FIRST_TURN, 0), value=1.0).flatten().index_select(0, slot)
    return (x * scales[:, None]).to(states.dtype)


def turn_weights(prompt: Tensor, turns: Tensor, present: Tensor, settings: RacSettings) -> Tensor:
    """[dialogues, turns] from the mean states of the prompt and the turns; absent turns are zero.

    Products are written out because a matrix product would lose fp32 under autocast.
    """
    centrality = normalize((turns * turns.sum(1, keepdim=True)).sum(-1))  # equation 2
    relevance = normalize((turns * prompt[:, None]).sum(-1))  # equation 3
    if settings.weights == "centrality":
        return centrality
    if settings.weights == "relevance":
        return relevance

    weights = centrality * relevance
    if settings.renormalize:
        weights = normalize(weights)
    if settings.weights == "uniform":
        return present * weights.sum(1, keepdim=True) / present.sum(1, keepdim=True).clamp(min=1)
    return weights
