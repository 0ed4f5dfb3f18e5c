"""Contestants take turns, each in a fresh process, and are compared by their medians."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import torch

# For the peers' sake: cuDNN's attention compiles a plan for each new length.
torch.backends.cuda.enable_cudnn_sdp(False)


class Lap(NamedTuple):
    rate: float
    gigabytes: float  # at the peak, on the device
    output: Any = None
    operations: float = 0  # that an item needs in matrix products
    warm_up: float = 0  # seconds before the clock started


def clock() -> float:
    """The time once the device has caught up."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def lap(items: int, started: float, output: Any = None) -> Lap:
    rate = items / (clock() - started)
    if torch.cuda.is_available():
        return Lap(rate, torch.cuda.max_memory_allocated() / 1e9, output)
    status = Path("/proc/self/status").read_text()  # `ru_maxrss` would start at the parent's
    return Lap(rate, int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9, output)


def alone(contestant: Callable[[], Lap]) -> Lap:
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
        return process.submit(contestant).result()


def compete(contestants: Mapping[str, Callable[[], Lap]], rounds: int, unit: str) -> dict[str, Lap]:
    """Print each one's speed and its ratio to the first's, and return their median laps."""
    laps: dict[str, list[Lap]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            laps[name].append(alone(contestant))

    print()
    rates = {name: [each.rate for each in done] for name, done in laps.items()}
    baseline = median(next(iter(rates.values())))
    for name, each in rates.items():
        print(
            f"{name:<36}{median(each):8.2f} {unit} ({min(each):.2f} to {max(each):.2f})"
            f"{median(each) / baseline:7.2f}x{max(x.gigabytes for x in laps[name]):7.1f} GB"
            f"{laps[name][0].warm_up:7.1f} s to warm up",
            flush=True,
        )
    return {name: done[0]._replace(rate=median(rates[name])) for name, done in laps.items()}
