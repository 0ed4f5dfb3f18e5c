"""Dropout that is cheap on a CPU too."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


def dropout(x: Tensor, rate: float) -> Tensor:
    """On a CPU torch draws a double for each element, which costs as much as the layer itself.

    Sixteen bits will do. Their seed comes from torch, so `torch.manual_seed` governs the mask.
    """
    if not rate:
        return x
    if not x.is_cpu:
        return F.dropout(x, rate)
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    draws = generator.random_raw(x.numel() // 4 + 1).view(np.uint16)[: x.numel()]
    keep = torch.from_numpy((draws >= int(rate * 2**16)).view(np.uint8)).view(x.shape)
    return (x * keep).mul_(1 / (1 - rate))


def with_dropout(config: Any, rate: float | None) -> Any:
    """A `transformers` configuration with every dropout at that rate, if one is given."""
    if rate is not None:
        rates = [key for key, x in config.to_dict().items() if "dropout" in key and x is not None]
        config.update(dict.fromkeys(rates, rate))
    return config
