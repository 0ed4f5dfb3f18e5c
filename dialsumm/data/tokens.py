"""What a model reads: token ids, each with the turn that it comes from."""

from dataclasses import dataclass

import numpy as np

SPECIAL, PROMPT, FIRST_TURN = 0, 1, 2  # segment numbers; later turns count upwards


@dataclass(frozen=True, slots=True)
class Source:
    """A dialogue's tokens: any opening tokens and prompt, the turns, and the closing tokens."""

    ids: np.ndarray
    segments: np.ndarray
    by_user: np.ndarray  # true for the tokens of the user's turns
    unknown: tuple[str, ...] = ()  # words that the ids beyond the vocabulary stand for

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def is_empty(self) -> bool:
        return bool(self.segments.max() < FIRST_TURN)

    def cut(self, limit: int) -> "Source":
        """As much of the beginning as fits."""
        if len(self) <= limit or self.is_empty:
            return self
        start, _, room = self._turns(limit)
        return self._part(start, start + room)

    def split(self, limit: int) -> list["Source"]:
        """Parts of about equal length that fit. A turn is broken only if it cannot fit alone."""
        if len(self) <= limit or self.is_empty:
            return [self]
        start, end, room = self._turns(limit)
        boundaries = np.flatnonzero(np.diff(self.segments)) + 1
        parts = []
        while end - start > room:
            even = start + (end - start) // -((start - end) // room)
            first, last = np.searchsorted(boundaries, [start, start + room], side="right")
            stop = int(min(boundaries[first:last], key=lambda at: abs(at - even), default=even))
            parts.append(self._part(start, stop))
            start = stop
        return [*parts, self._part(start, end)]

    def _turns(self, limit: int = 0) -> tuple[int, int, int]:
        """Where the turns start and end, and how many of their tokens fit within `limit`."""
        start, end = 0, len(self)
        while self.segments[start] < FIRST_TURN:
            start += 1
        while self.segments[end - 1] < FIRST_TURN:
            end -= 1
        return start, end, max(1, limit - start - (len(self) - end))

    def _part(self, start: int, stop: int) -> "Source":
        head, tail, _ = self._turns()
        kept = np.r_[:head, start:stop, tail : len(self)]
        segments = self.segments[kept]
        segments[segments >= FIRST_TURN] -= self.segments[start] - FIRST_TURN
        return Source(self.ids[kept], segments, self.by_user[kept], self.unknown)


@dataclass(frozen=True, slots=True)
class Example:
    """A source, and one reference for each of the model's decoders."""

    source: Source
    targets: tuple[np.ndarray, ...]

    @property
    def size(self) -> int:
        return max(len(self.source), self.loss_terms)

    @property
    def loss_terms(self) -> int:
        return sum(map(len, self.targets))
