"""Batches side by side on a CPU, whose threads share a search's small operations badly."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

MOST = 4  # more would wait for each other's turn in Python


def worker_count(device: torch.device) -> int:
    return min(MOST, torch.get_num_threads()) if device.type == "cpu" else 1


def side_by_side[T, R](work: Callable[[T], R], batches: Sequence[T], workers: int) -> Iterator[R]:
    """As `map`, with torch's threads divided among the workers."""
    threads, workers = torch.get_num_threads(), min(workers, len(batches))
    if workers < 2:
        yield from map(work, batches)
        return
    pool = ThreadPoolExecutor(workers, initializer=_take_threads, initargs=(threads // workers,))
    try:
        yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def _take_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first call would reset its count
    torch.set_num_threads(count)
