"""The metrics. Each is a value of `--metrics` and `eval.metrics`, and a subclass of `Metric`.

Every command imports these modules for their options, so each imports its libraries late.
"""

from collections.abc import Callable
from functools import cache
from typing import cast

from pydantic.fields import FieldInfo

from dialsumm_eval.common.registry import Registry
from dialsumm_eval.metrics.metric import Label, Metric, legend

REGISTRY = Registry[type[Metric] | Callable[..., float]](
    {
        "rouge": "dialsumm_eval.metrics.rouge:Rouge",
        "bleu": "dialsumm_eval.metrics.bleu:Bleu",
        "bertscore": "dialsumm_eval.metrics.bertscore:BertScore",
        "moverscore": "dialsumm_eval.metrics.moverscore:MoverScore",
        "names": "dialsumm_eval.metrics.names:Names",
    },
    group="dialsumm.metrics",
)
METRICS = tuple(REGISTRY.own)


@cache
def own_metrics() -> dict[str, type[Metric]]:
    return {name: cast(type[Metric], REGISTRY[name]) for name in METRICS}


def own_options() -> dict[str, FieldInfo]:
    """Each is a flag of `score`, a key of a recipe's `eval`, and a keyword of `Scorer`."""
    return {k: field for kind in own_metrics().values() for k, field in kind.model_fields.items()}


@cache
def own_legend() -> dict[str, Label]:
    return legend(own_metrics())
