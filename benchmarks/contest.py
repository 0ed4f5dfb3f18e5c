"""Contestants take turns, each in a fresh process, and are compared by their medians."""

import argparse
import resource
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import Any, NamedTuple

import torch

from dialsumm import hardware

# For the peers' sake: cuDNN's attention compiles a plan for each new length.
torch.backends.cuda.enable_cudnn_sdp(False)


class Lap(NamedTuple):
    rate: float
    gigabytes: float  # at the peak, on the device
    output: Any = None


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("file", help="dialogues with summaries, in any format that dialsumm reads")
    parser.add_argument("--rounds", type=int, default=3)
    return parser


def clock() -> float:
    """The time once the device has caught up."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def lap(items: int, started: float, output: Any = None) -> Lap:
    rate = items / (clock() - started)
    if torch.cuda.is_available():
        return Lap(rate, torch.cuda.max_memory_allocated() / 1e9, output)
    return Lap(rate, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, output)


def compete(contestants: Mapping[str, Callable[[], Lap]], rounds: int, unit: str) -> dict[str, Any]:
    """Print each one's speed and its ratio to the first's, and return their outputs."""
    laps: dict[str, list[Lap]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                laps[name].append(process.submit(contestant).result())

    print(f"{hardware.describe(hardware.default_device())}; the median of {rounds} rounds")
    rates = {name: [each.rate for each in done] for name, done in laps.items()}
    baseline = median(next(iter(rates.values())))
    for name, each in rates.items():
        print(
            f"{name:<34}{median(each):8.2f} {unit} ({min(each):.2f} to {max(each):.2f})"
            f"{median(each) / baseline:7.2f}x{max(x.gigabytes for x in laps[name]):7.1f} GB"
        )
    return {name: done[0].output for name, done in laps.items()}
