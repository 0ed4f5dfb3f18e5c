"""The metrics. Each is a value of `--metrics` and `eval.metrics`, and a subclass of `Metric`.

Every command imports these modules for their options, so each imports its libraries late.
"""

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any, get_type_hints

from dialsumm_eval.common.registry import Registry
from dialsumm_eval.metrics.metric import Label, Metric, legend

REGISTRY = Registry[type[Metric] | Callable[..., float]](
    {
        "rouge": "dialsumm_eval.metrics.rouge:Rouge",
        "bleu": "dialsumm_eval.metrics.bleu:Bleu",
        "bertscore": "dialsumm_eval.metrics.bertscore:BertScore",
        "moverscore": "dialsumm_eval.metrics.moverscore:MoverScore",
        "names": "dialsumm_eval.metrics.names:Names",
        "faithfulness": "dialsumm_eval.metrics.faithfulness:Faithfulness",
        "entities": "dialsumm_eval.metrics.entities:Entities",
    },
    group="dialsumm.metrics",
)
METRICS = tuple(REGISTRY.own)


@cache
def own_metrics() -> dict[str, Any]:
    return {name: REGISTRY[name] for name in METRICS}


def own_options() -> dict[str, Any]:
    """The type and the field of each. They are flags of `score`, and keys of a recipe's `eval`."""
    kinds = own_metrics().values()
    return {x.name: (get_type_hints(kind)[x.name], x) for kind in kinds for x in fields(kind)}


@cache
def own_legend() -> dict[str, Label]:
    return legend(own_metrics())
