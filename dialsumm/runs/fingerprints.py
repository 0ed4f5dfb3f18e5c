"""What tells one set of data from another, and what its splits have in common."""

import hashlib
import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from dialsumm.dialogue import Dialogue, Turn
from dialsumm.rewriting.rewriter.grid import Pair
from dialsumm.runs.records import Evaluated

log = logging.getLogger(__name__)

Items = Sequence[Dialogue] | Sequence[Pair]


class Fingerprints(NamedTuple):
    """By split. Roles have hashes of their own, so those of the text are as in format 1."""

    data: dict[str, str]
    roles: dict[str, str]
    evaluated: Evaluated | None = None

    @classmethod
    def of(cls, splits: Mapping[str, Items]) -> Self:
        return cls(
            {split: fingerprint(items) for split, items in splits.items()},
            {split: role_fingerprint(items) for split, items in splits.items()},
        )


def fingerprint(items: Iterable[Dialogue | Pair]) -> str:
    """A hash of the text alone: the same for any file format, encoding or ids."""
    return digest(
        [str(each), sorted(each.summaries.items())]
        if isinstance(each, Dialogue)
        else [*map(str, _turns(each)), each.rewrite]
        for each in items
    )


def role_fingerprint(items: Iterable[Dialogue | Pair]) -> str:
    return digest([turn.role for turn in _turns(each)] for each in items)


def digest(values: Iterable[Any]) -> str:
    hashed = hashlib.sha256()
    for value in values:
        hashed.update(json.dumps(value).encode())
    return hashed.hexdigest()[:16]


class TrainingSet:
    """Holds a dialogue if it has the same words, whatever their case, spacing and speakers."""

    def __init__(self, items: Items) -> None:
        self._wordings = set(map(_wording, items)) - {""}

    def overlap(self, items: Items) -> int:
        return sum(_wording(each) in self._wordings for each in items)

    def overlaps(self, splits: Mapping[str, Items], unit: str) -> dict[str, int]:
        """Of each held-out split, with a warning. Official splits have some, so none is dropped."""
        counts = {name: self.overlap(items) for name, items in splits.items() if name != "train"}
        for name, count in counts.items():
            if count:
                log.warning(
                    "%d of the %d %s %s are also in the training set. They are kept and scored.",
                    *(count, len(splits[name]), name, unit),
                )
        return counts


def _turns(item: Dialogue | Pair) -> Sequence[Turn]:
    return item.turns if isinstance(item, Dialogue) else (*item.context, item.turn)


def _wording(item: Dialogue | Pair) -> str:
    return "".join("".join(turn.text for turn in _turns(item)).casefold().split())
