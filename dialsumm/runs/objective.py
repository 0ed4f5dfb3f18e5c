"""What a sweep optimises: the validation scores of a run's best checkpoint and search."""

from statistics import fmean

from dialsumm.config.recipe import Recipe
from dialsumm.runs.records import Metrics
from dialsumm.systems import learns
from dialsumm.training.curves import Scores
from dialsumm_eval import METRICS, REGISTRY

PREFIX = "best_validation/"
MEAN = f"{PREFIX}mean"  # by which a run chooses that checkpoint

SUMMARIZER_SCORES = ("rouge1", "rouge2", "rougeL")
REWRITER_SCORES = ("exact_match", "restoration_f1")


def objective_names(recipe: Recipe) -> list[str]:
    scores = list(REWRITER_SCORES if recipe.rewriter else SUMMARIZER_SCORES)
    if recipe.eval.split == "validation" and not recipe.rewriter:
        scores += (name for each in recipe.eval.scorer().metrics.values() for name in each.headings)
    names = [MEAN, *(PREFIX + name for name in dict.fromkeys(scores))]
    return names if learns(recipe.system) else []


def is_final_score(objective: str) -> bool:
    """Whether it comes from `eval.metrics`, and not from the validations during training."""
    return objective.removeprefix(PREFIX) not in ("mean", *SUMMARIZER_SCORES, *REWRITER_SCORES)


def overrides_for(objective: str) -> list[str]:
    """What has a run measure it, if it is a final score of one of our own metrics."""
    for name in METRICS if is_final_score(objective) else ():
        if objective.removeprefix(PREFIX) in getattr(REGISTRY[name], "headings", ()):
            metrics = ",".join(dict.fromkeys(["rouge", name]))
            return ["eval.split=validation", f"eval.metrics={metrics}"]
    return []


def objectives(metrics: Metrics) -> dict[str, float]:
    """With several models or roles, the mean over them."""
    best = [(model.tuning or model.best)[0].scores for model in metrics.training if model.best]
    if not best:
        return {}
    scores = _means(best)
    final = [each.checkpoint_scores[0] for each in metrics.details.values() if metrics.validation]
    return {MEAN: fmean(scores.values()), **_means(final), **scores}


def _means(scores: list[Scores]) -> Scores:
    return {PREFIX + name: fmean(x[name] for x in scores) for name in (scores[0] if scores else ())}
