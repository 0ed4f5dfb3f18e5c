"""A function of one example as a metric."""

import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar, SupportsFloat

import numpy as np

from dialsumm_eval.common.errors import InputError
from dialsumm_eval.corpus import Corpus
from dialsumm_eval.metrics.metric import Measurement, Metric


def as_metric(
    function: Callable[..., float],
    name: str | None = None,
    *,
    heading: str | None = None,
    lower_is_better: bool = False,
) -> type[Metric]:
    """The mean of `function(prediction, reference)`, on the function's own scale.

    It may leave the reference out, and a parameter named `dialogue` gets the turns.
    """
    inner = getattr(function, "func", function)  # of a `partial`
    score = name or str(getattr(inner, "__name__", type(inner).__name__))
    keywords, positional = _inputs(function, score)
    reads_reference = positional or "reference" in keywords
    sign = -1 if lower_is_better else 1  # the best of several references is then the lowest

    def value(corpus: Corpus, index: int, reference: str) -> float:
        given = {"reference": reference, "dialogue": corpus.dialogues and corpus.dialogues[index]}
        named = {key: given[key] for key in keywords}
        found = function(corpus.predictions[index], *[reference] * positional, **named)
        if not (isinstance(found, SupportsFloat) and math.isfinite(found)):
            raise InputError(f"{score} gave {found!r:.40} for example {index + 1}, not a number.")
        return float(found)

    class Mean(Metric):
        headings: ClassVar = {score: heading or score}
        lower_is_better = [score] * (sign < 0)
        needs = ["references"] * reads_reference + ["dialogues"] * ("dialogue" in keywords)

        def measure(self, corpus: Corpus, loaded: Any) -> Measurement:
            if reads_reference:
                pairs = [(n, text) for n, texts in enumerate(corpus.references) for text in texts]
                means = sign * corpus.combine([sign * value(corpus, *pair) for pair in pairs])[:, 0]
            else:
                means = np.array([value(corpus, n, "") for n in range(len(corpus.predictions))])
            settings = {"refs": corpus.describe_references() if reads_reference else "no"}
            return Measurement({score: np.column_stack([means, [100] * len(means)])}, settings)

    Mean.__name__ = score
    return Mean


def _inputs(function: Callable[..., float], score: str) -> tuple[list[str], bool]:
    """What it takes by name, and whether it takes the reference as its second argument."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # compiled code that does not say
        return [], True
    keywords = [key for key in ("reference", "dialogue") if key in parameters]
    required = [x for x in parameters.values() if x.default is x.empty and x.kind != x.VAR_KEYWORD]
    others = [each for each in required if each.name not in keywords]
    if others[2:] or {"predictions", "references", "dialogues"} & set(parameters):
        raise InputError(
            f"{score} takes {', '.join(parameters)}, but is called for one example at a time, with "
            "the prediction and its `reference` or `dialogue`. For whole lists, subclass Metric."
        )
    takes_any = any(each.kind == each.VAR_POSITIONAL for each in others)
    return keywords, "reference" not in keywords and (takes_any or len(others) == 2)
