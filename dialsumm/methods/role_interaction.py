"""Role interaction (Lin et al., 2022), as far as it is the same for an LSTM and a transformer.

Two decoders write the user's and the agent's summary. Each attends to the two sides of the
dialogue apart, and to its partner's steps so far (`ancestry.PartnerAncestry`).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dialsumm.data.tokens import FIRST_TURN, Example, Source
from dialsumm.dialogue import AGENT, USER
from dialsumm.nn.packing import to_device

ROLES = (USER, AGENT)  # in the order of the decoders, and of the sides


def sides(source: Source) -> np.ndarray:
    """[2, tokens]: the user's tokens, and everyone else's.

    Both have the special tokens, so that attention has somewhere to go if a side never speaks.
    """
    return np.stack([source.by_user, ~source.by_user]) | (source.segments < FIRST_TURN)


def divergence(shares: Sequence[Sequence[Tensor]], examples: Sequence[Example]) -> Tensor:
    """For each side, KL(its own decoder's attention || the other's), summed.

    `shares[decoder][side]` is the mean attention on that side's tokens, the examples end to end.
    An example counts once for each of its target tokens, as it does in the likelihood.
    """
    terms = []
    for side in range(len(ROLES)):
        counts = []
        for example in examples:
            segments = example.source.segments[sides(example.source)[side]]
            speaks = segments.max() >= FIRST_TURN
            counts.append(np.full(len(segments), speaks * example.loss_terms, np.float32))
        own, other = shares[side][side], shares[1 - side][side]
        pointwise = own * (own.clamp(min=1e-12).log() - other.clamp(min=1e-12).log())
        terms.append((to_device(np.concatenate(counts), own.device) * pointwise).sum())
    return torch.stack(terms).sum()
