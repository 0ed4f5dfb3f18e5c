"""The checked input of one evaluation, in the shapes that metrics need."""

import hashlib
import json
import logging
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

import numpy as np

from dialsumm_eval.common.errors import InputError
from dialsumm_eval.protocols import PROTOCOLS, Protocol, detect

logger = logging.getLogger(__name__)

References = Sequence[str | Sequence[str]]
Turns = Sequence[tuple[str, str]]  # (speaker, text)

MULTI_REFERENCE = ("mean", "max", "first")
_NOT_LISTS = (str, bytes, set, Mapping)


@dataclass(frozen=True)
class Corpus:
    """Aligned examples. A list is empty if it was not given; a metric has those that it needs."""

    predictions: list[str]
    references: list[tuple[str, ...]]  # one or more for each example
    dialogues: list[Turns]
    multi_reference: str
    protocol: Protocol

    @classmethod
    def checked(
        cls,
        predictions: Sequence[str],
        references: References | None,
        dialogues: Sequence[Turns] | None,
        multi_reference: str,
        protocol: str,
    ) -> Self:
        texts = [
            _clean(text, "Prediction", number)
            for number, text in enumerate(_items(predictions, "predictions"), 1)
        ]
        targets = None if references is None else clean_references(references, multi_reference)
        turns = None if dialogues is None else _clean_dialogues(dialogues)
        for name, items in (("references", targets), ("dialogues", turns)):
            if items is not None and len(items) != len(texts):
                raise InputError(
                    f"There are {len(texts)} predictions but {len(items)} {name}. "
                    "Give one of each for every example, in the same order."
                )
        if not (targets or turns):
            raise InputError("There is nothing to score against. Give references or dialogues.")
        _warn_empty("predictions", [not text for text in texts])
        _warn_empty("references", [group == ("",) for group in targets or ()])
        return cls(
            texts,
            targets or [],
            turns or [],
            multi_reference,
            choose_protocol(protocol, targets, turns),
        )

    def pairs(self) -> list[tuple[str, str]]:
        """Each prediction with each of its references."""
        return [
            (prediction, reference)
            for prediction, group in zip(self.predictions, self.references, strict=True)
            for reference in group
        ]

    def combine(self, pair_scores: Sequence[float]) -> np.ndarray:
        """Turn the scores of `pairs()` into the statistics of a mean: (score, 1) an example."""
        scores = iter(pair_scores)
        groups = (list(islice(scores, len(group))) for group in self.references)
        if len(pair_scores) == len(self.references):
            combined = pair_scores
        elif self.multi_reference == "max":
            combined = [max(group) for group in groups]
        else:
            combined = [math.fsum(group) / len(group) for group in groups]
        return np.column_stack([combined, np.ones(len(combined))])

    def describe_references(self, method: str | None = None) -> str:
        """The signature's field: how many references an example has, and how they combine."""
        counts = {len(group) for group in self.references}
        if counts == {1}:
            return "first" if self.multi_reference == "first" else "1"
        return f"{min(counts) if len(counts) == 1 else 'var'},{method or self.multi_reference}"

    def test_set(self) -> str:
        """A digest of the references, or else the dialogues: equal for reports that can pair."""
        known = self.references or self.dialogues
        return hashlib.sha256(json.dumps(known).encode()).hexdigest()[:12]


def choose_protocol(
    name: str, references: References | None, dialogues: Sequence[Turns] | None
) -> Protocol:
    """By name or, for "auto", by the script of the references, or else of the dialogues."""
    if name in PROTOCOLS:
        return PROTOCOLS[name]
    texts = [text for group in references or () for text in group]
    return detect(texts or [text for turns in dialogues or () for _, text in turns])


def clean_references(references: References, multi_reference: str) -> list[tuple[str, ...]]:
    """The references that count for each example. A blank one beside others is no reference."""
    groups = []
    for number, item in enumerate(_items(references, "references"), 1):
        texts = [_clean(text, "Reference", number) for text in (item if _is_list(item) else [item])]
        if not texts:
            raise InputError(f"Example {number} has no reference. Give it one, or leave it out.")
        group = tuple(filter(None, texts)) or ("",)
        groups.append(group[:1] if multi_reference == "first" else group)
    if all(group == ("",) for group in groups):
        raise InputError("There are no references to score against. Give at least one summary.")
    return groups


def _is_list(value: Any) -> bool:
    """Whether this holds items in an order, as a list, an array or a data set's column does."""
    return not isinstance(value, _NOT_LISTS) and isinstance(value, Iterable)


def _items(values: Any, name: str) -> list[Any]:
    if not _is_list(values):
        raise InputError(
            f"The {name} must be a list with an item for each example, "
            f"not a {type(values).__name__}. Put a single one in a list."
        )
    return list(values)


def _clean(text: Any, name: str, number: int) -> str:
    if not isinstance(text, str):
        raise InputError(
            f'{name} {number} is {text!r:.40}, not a string. Use "" for a missing one.'
        )
    # The round trip replaces lone surrogates, which the Rust tokenizers refuse.
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode()).strip()


def _clean_dialogues(dialogues: Sequence[Turns]) -> list[Turns]:
    cleaned: list[Turns] = []
    for number, turns in enumerate(_items(dialogues, "dialogues"), 1):
        if not isinstance(turns, list | tuple) or not all(
            isinstance(turn, list | tuple) and len(turn) == 2 for turn in turns
        ):
            raise InputError(f"Dialogue {number} must be a list of (speaker, text) pairs.")
        where = "A speaker or text of dialogue", number
        cleaned.append([(_clean(speaker, *where), _clean(text, *where)) for speaker, text in turns])
    return cleaned


def _warn_empty(name: str, empty: list[bool]) -> None:
    if any(empty):
        logger.warning(
            "Empty %s score 0: %d of %d, the first at example %d.",
            name,
            sum(empty),
            len(empty),
            empty.index(True) + 1,
        )
