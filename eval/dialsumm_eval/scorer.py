"""The entry points: choose a protocol, load what the metrics need, and run them."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from dialsumm_eval.common.errors import InputError, check_choice, explain
from dialsumm_eval.common.sharing import Share, alone
from dialsumm_eval.corpus import (
    MULTI_REFERENCE,
    Corpus,
    References,
    Turns,
    choose_protocol,
    clean_references,
)
from dialsumm_eval.faithfulness.verdicts import Verdict
from dialsumm_eval.groups import group
from dialsumm_eval.metrics import METRICS, REGISTRY, own_legend, own_metrics
from dialsumm_eval.metrics.function import as_metric
from dialsumm_eval.metrics.metric import Measurement, Metric, legend
from dialsumm_eval.protocols import PROTOCOLS, Protocol
from dialsumm_eval.report import Report

Choice = str | type[Metric] | Callable[..., float]

DEFAULT_METRICS = ("rouge", "bleu")
_SOURCES = {
    "references": "Give the summaries to score against.",
    "dialogues": "Give a data set file as the references or, in Python, pass `dialogues`.",
}


class Scorer:
    """Scores any number of systems, keeping its models and recent embeddings between calls.

    Args:
        metrics: Names, from `METRICS` or an installed package, as a sequence or joined by commas.
            A subclass of `Metric`, or a function as `as_metric` takes it, may stand for a name.
        protocol: A name from `PROTOCOLS`; "auto" follows the references' script.
        multi_reference: How an example's several references count: "mean", "max" or "first".
        device: Where models run; by default a CUDA GPU if there is one.
        share: For several processes that all make the same calls. `share(work, items)` has each
            run `work` on a part of the items, and gives all of them every result, in order.
        options: The metrics' own, such as `bertscore_model`.
    """

    def __init__(
        self,
        metrics: Choice | Sequence[Choice] = DEFAULT_METRICS,
        *,
        protocol: str = "auto",
        multi_reference: str = "mean",
        device: str | None = None,
        share: Share = alone,
        **options: Any,
    ) -> None:
        check_choice("protocol", protocol, ["auto", *PROTOCOLS])
        check_choice("way to combine references", multi_reference, MULTI_REFERENCE)
        self.protocol, self.multi_reference = protocol, multi_reference
        self.device, self.share = device, share
        chosen = _choose(metrics)
        configured = _configure(own_metrics() | chosen, options)
        self.metrics = {name: metric for name, metric in configured.items() if name in chosen}
        self._loaded: dict[Protocol, dict[str, Any]] = {}

    def needs(self, source: str) -> list[str]:
        """The metrics that read the "references", or the "dialogues"."""
        return [name for name, metric in self.metrics.items() if source in metric.needs]

    def load(self, references: References) -> None:
        """Load the models that these references will need, to meet any failure early."""
        cleaned = clean_references(references, self.multi_reference)
        self._load(choose_protocol(self.protocol, cleaned, None))

    def score(
        self,
        predictions: Sequence[str],
        references: References | None = None,
        dialogues: Sequence[Turns] | None = None,
    ) -> Report:
        """Score `predictions[i]` against `references[i]`, which is one text or several.

        `dialogues[i]`, as (speaker, text) pairs, gives breakdowns, and some metrics need it.
        """
        for source, given in {"references": references, "dialogues": dialogues}.items():
            if given is None and (names := self.needs(source)):
                raise InputError(f"The {names[0]} metric needs the {source}. {_SOURCES[source]}")
        corpus = Corpus.checked(
            predictions, references, dialogues, self.multi_reference, self.protocol
        )
        loaded = self._load(corpus.protocol)
        statistics: dict[str, np.ndarray] = {}
        signatures, verdicts = {}, list[Verdict]()
        for name, metric in self.metrics.items():
            measured = metric.measure(corpus, loaded[name])
            statistics |= _checked(name, metric, measured, len(corpus.predictions))
            verdicts = verdicts or list(measured.verdicts)
            settings = {**measured.settings, "version": metric.version}
            signatures[name] = "|".join(f"{key}:{value}" for key, value in settings.items())
        groups = group(corpus.dialogues) if corpus.dialogues else {}
        labels = legend(self.metrics)
        return Report(statistics, signatures, corpus.test_set(), groups, labels, verdicts)

    def _load(self, protocol: Protocol) -> dict[str, Any]:
        if protocol not in self._loaded:
            self._loaded[protocol] = {
                name: metric.load(protocol, self.device, self.share)
                for name, metric in self.metrics.items()
            }
        return self._loaded[protocol]


def score(
    predictions: Sequence[str],
    references: References | None = None,
    metrics: Choice | Sequence[Choice] = DEFAULT_METRICS,
    *,
    dialogues: Sequence[Turns] | None = None,
    **options: Any,
) -> Report:
    """Score one system. The options are those of `Scorer`."""
    return Scorer(metrics, **options).score(predictions, references, dialogues)


def check(summaries: Sequence[str], dialogues: Sequence[Turns], **options: Any) -> list[Verdict]:
    """Judge each sentence of `summaries[i]` by `dialogues[i]`. Options: `checker` and `device`."""
    return list(score(summaries, None, "faithfulness", dialogues=dialogues, **options).verdicts)


def _choose(metrics: Choice | Sequence[Choice]) -> dict[str, type[Metric]]:
    if isinstance(metrics, str):
        metrics = metrics.replace(",", " ").split()
    if not (chosen := list(map(_find, dict.fromkeys([metrics] if callable(metrics) else metrics)))):
        raise InputError(f"No metric was named. Choose from: {', '.join(REGISTRY.names())}.")
    # Results are kept by name, so another's metric may take none of ours, chosen or not.
    others = (each for each in chosen if each not in own_metrics().items())
    names = Counter({*METRICS, *own_legend()})
    names.update(key for name, kind in others for key in {name, *kind.headings})
    if taken := [name for name, times in names.items() if times > 1]:
        raise InputError(
            f"Two metrics use the name {taken[0]}. Rename yours: as_metric(function, NAME)."
        )
    return dict(chosen)


def _find(choice: Choice) -> tuple[str, type[Metric]]:
    name = None if callable(choice) else str(choice)
    if name is not None and name not in REGISTRY:  # our own need no search of the packages
        check_choice("metric", name, REGISTRY.names())
    found: Any = REGISTRY[name] if name else choice
    is_class = Metric in getattr(found, "__mro__", ())
    kind = found if is_class else as_metric(found, name)
    return name or kind.__name__, kind


def _configure(kinds: dict[str, Any], options: dict[str, Any]) -> dict[str, Metric]:
    """Each metric takes the options that are its fields."""
    if not options and kinds == own_metrics():  # the usual case need not wait for pydantic
        return {name: kind() for name, kind in kinds.items()}
    from pydantic import TypeAdapter, ValidationError

    known = dict.fromkeys(each.name for kind in kinds.values() for each in fields(kind))
    for key in options:
        check_choice("option", key, ["protocol", "multi_reference", "device", *known])
    plain = {key: os.fspath(x) if isinstance(x, os.PathLike) else x for key, x in options.items()}
    try:
        return {name: TypeAdapter(kind).validate_python(plain) for name, kind in kinds.items()}
    except ValidationError as error:
        raise InputError(" ".join(explain(error))) from error


def _checked(name: str, metric: Metric, measured: Measurement, count: int) -> dict[str, np.ndarray]:
    """A row too few would pair the wrong examples, and a NaN would spoil a run's records."""
    tables = {key: np.asarray(measured.statistics.get(key, ()), float) for key in metric.headings}
    for key, rows in tables.items():
        if key != "bleu" and not (rows.shape == (count, 2) and np.isfinite(rows).all()):
            raise InputError(
                f"The {name} metric must measure {key} as a finite (part, whole) for each of the "
                f"{count} examples."
            )
    return tables
