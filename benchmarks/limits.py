"""How near the work comes to the device's speed at matrix products alone."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from torch import nn

from contest import Lap, clock
from dialsumm import hardware
from dialsumm.nn.freezing import freeze


def operations(config: Any, source_tokens: int, decoder_positions: int) -> int:
    """In the linear layers of one forward pass through a BART."""
    size, layers = config.d_model, config.decoder_layers
    encoder = config.encoder_layers * (4 * size + 2 * config.encoder_ffn_dim) + layers * 2 * size
    decoder = layers * (6 * size + 2 * config.decoder_ffn_dim) + config.vocab_size
    return 2 * size * (encoder * source_tokens + decoder * decoder_positions)


def report(laps: Mapping[str, Lap]) -> None:
    for name, lap in laps.items():
        if lap.operations:
            reached, limit = lap.rate * lap.operations, _limit(name.rpartition(" ")[2])
            print(f"{name}: {reached / limit:.0%} of the limit of {limit / 1e9:,.0f} GFLOP/s")


def _limit(precision: str) -> float:
    """The best of several large products, by the kernels that search uses."""
    device = hardware.default_device()
    rows, size = (8192, 8192) if device.type == "cuda" else (2048, 3072)
    if precision == "int8":  # without the rounding of its input
        x, layer = (torch.randint(-99, 99, (n, size), dtype=torch.int8) for n in (rows, size))
        multiply = partial(torch._int_mm, x, layer.T)
    else:
        layer = freeze(nn.Sequential(nn.Linear(size, size), nn.LayerNorm(1)).to(device), precision)
        multiply = partial(layer[0], torch.randn(rows, size).to(layer[1].weight))
    times = []
    for _ in range(10):
        started = clock()
        multiply()
        times.append(clock() - started)
    return 2 * rows * size * size / min(times)
