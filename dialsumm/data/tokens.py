"""What a model reads: token ids, each with the turn that it comes from."""

from dataclasses import dataclass

import numpy as np

SPECIAL, PROMPT, FIRST_TURN = 0, 1, 2  # segment numbers; later turns count upwards


@dataclass(frozen=True, slots=True)
class Source:
    """A dialogue's tokens: special tokens and any prompt, the turns, and an end token."""

    ids: np.ndarray
    segments: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def cut(self, limit: int) -> "Source":
        """As much of the beginning as fits."""
        return self if len(self) <= limit else self._part(self._head, limit - 1)

    def split(self, limit: int) -> list["Source"]:
        """Parts of about equal length that fit. A turn is broken only if it cannot fit alone."""
        if len(self) <= limit:
            return [self]
        start, end, room = self._head, len(self) - 1, limit - self._head - 1
        boundaries = np.flatnonzero(np.diff(self.segments)) + 1
        parts = []
        while end - start > room:
            even = start + (end - start) // -((start - end) // room)
            first, last = np.searchsorted(boundaries, [start, start + room], side="right")
            stop = int(min(boundaries[first:last], key=lambda at: abs(at - even), default=even))
            parts.append(self._part(start, stop))
            start = stop
        return [*parts, self._part(start, end)]

    @property
    def _head(self) -> int:
        """The number of tokens before the first turn."""
        return int(np.argmax(self.segments >= FIRST_TURN))

    def _part(self, start: int, stop: int) -> "Source":
        head = self._head
        kept = np.r_[:head, start:stop, -1]
        segments = self.segments[kept]
        segments[head:-1] -= segments[head] - FIRST_TURN
        return Source(self.ids[kept], segments)


@dataclass(frozen=True, slots=True)
class Example:
    """A dialogue with one role, and one reference for it."""

    source: Source
    target: np.ndarray

    @property
    def size(self) -> int:
        return max(len(self.source), len(self.target))

    @property
    def loss_terms(self) -> int:
        return len(self.target)
