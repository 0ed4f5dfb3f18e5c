"""Scores for summaries: ROUGE, BLEU, BERTScore, MoverScore, names, faithfulness, and your own."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dialsumm_eval.common.errors import InputError

if TYPE_CHECKING:
    from dialsumm_eval.agreement import auc, auc_interval, balanced_accuracy, best_threshold
    from dialsumm_eval.corpus import MULTI_REFERENCE, Corpus
    from dialsumm_eval.faithfulness.verdicts import Claim, Verdict
    from dialsumm_eval.metrics import METRICS, REGISTRY, own_options
    from dialsumm_eval.metrics.faithfulness import caveat
    from dialsumm_eval.metrics.function import as_metric
    from dialsumm_eval.metrics.metric import Label, Measurement, Metric
    from dialsumm_eval.protocols import PROTOCOLS
    from dialsumm_eval.report import Comparison, Report, pooled_scores
    from dialsumm_eval.resampling import randomization
    from dialsumm_eval.scorer import Scorer, check, score

__all__ = [
    "METRICS",
    "MULTI_REFERENCE",
    "PROTOCOLS",
    "REGISTRY",
    "Claim",
    "Comparison",
    "Corpus",
    "InputError",
    "Label",
    "Measurement",
    "Metric",
    "Report",
    "Scorer",
    "Verdict",
    "as_metric",
    "auc",
    "auc_interval",
    "balanced_accuracy",
    "best_threshold",
    "caveat",
    "check",
    "own_options",
    "pooled_scores",
    "randomization",
    "score",
]
_HOMES = (  # by cost
    *("corpus", "faithfulness.verdicts", "metrics.metric", "metrics", "metrics.faithfulness"),
    *("resampling", "report", "scorer", "agreement"),
)


def __getattr__(name: str) -> Any:
    """Imported at first use, so that borrowing from `common` costs no numpy and no pydantic."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = (import_module(f"{__name__}.{home}") for home in _HOMES)
    return next(getattr(home, name) for home in homes if hasattr(home, name))
