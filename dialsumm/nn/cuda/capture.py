"""Capturing CUDA graphs, and a graph for the steps of a search."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

FEW = 256  # rows, below which a step gets no faster

_thread = threading.local()  # its searches' stream, and its first graph, whose memory they all use


@contextmanager
def on_stream(stream: torch.cuda.Stream) -> Iterator[None]:
    """In order with the current stream, which cannot capture if it is the default one."""
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        yield
    torch.cuda.current_stream().wait_stream(stream)


@contextmanager
def capturing(pool: Any) -> Iterator[torch.cuda.CUDAGraph]:
    """`torch.cuda.graph`, but with no wait for the device, and other threads may go on using it."""
    graph = torch.cuda.CUDAGraph()
    with torch.inference_mode(False):  # or the generator's state could not serve training later
        graph.capture_begin(pool, capture_error_mode="thread_local")
    try:
        yield graph
    finally:
        graph.capture_end()


class StepGraph:
    """Replays a function of tensors with ever fewer rows, one search at a time in each thread.

    The function gets stale rows after the live ones, and all else that it reads must change in
    place. Its results hold until the next call.
    """

    def __init__(self, function: Callable[[list[Tensor]], list[Tensor]]) -> None:
        self.function = function
        self.inputs: list[Tensor] = []

    def __call__(self, xs: list[Tensor]) -> list[Tensor]:
        rows = len(xs[0])
        if not self.inputs or max(rows, FEW) * 2 <= len(self.inputs[0]):
            self._capture(xs)
        for buffer, x in zip(self.inputs, xs, strict=True):
            buffer[:rows] = x
        self.graph.replay()
        return [x[:rows] for x in self.outputs]

    def _capture(self, xs: Sequence[Tensor]) -> None:
        self.inputs = [x.clone() for x in xs]
        vars(self).pop("graph", None)  # first, since cuBLAS's workspace may go with it
        if not hasattr(_thread, "stream"):
            _thread.stream, _thread.first = torch.cuda.Stream(), None
        with on_stream(_thread.stream):
            if _thread.first is None:  # libraries set themselves up at their first call
                self.function(self.inputs)
            with capturing(_thread.first and _thread.first.pool()) as self.graph:
                self.outputs = self.function(self.inputs)
        _thread.first = _thread.first or self.graph
