"""What a sweep optimises: the validation scores of a run's best checkpoint and search."""

from statistics import fmean
from typing import Any

from dialsumm.config.recipe import Recipe
from dialsumm.systems.extractive import EXTRACTORS

PREFIX = "best_validation/"
MEAN = f"{PREFIX}mean"  # by which a run chooses that checkpoint

SUMMARIZER_SCORES = ("rouge1", "rouge2", "rougeL")
REWRITER_SCORES = ("exact_match", "restoration_f1")


def objective_names(recipe: Recipe) -> list[str]:
    if recipe.system in EXTRACTORS:
        return []
    scores = REWRITER_SCORES if recipe.rewriter else SUMMARIZER_SCORES
    return [MEAN, *(PREFIX + name for name in scores)]


def objectives(metrics: dict[str, Any]) -> dict[str, float]:
    """From a run's metrics.json. With a model for each role, the mean over them."""
    ranked = (model.get("tuning") or model.get("best") for model in metrics["training"])
    best = [each[0]["scores"] for each in ranked if each]
    if not best:
        return {}
    scores = {PREFIX + name: fmean(each[name] for each in best) for name in best[0]}
    return {MEAN: fmean(scores.values()), **scores}
