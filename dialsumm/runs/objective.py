"""What a sweep optimises: the validation scores of a run's best checkpoint and search."""

from statistics import fmean

from dialsumm.config.recipe import Recipe
from dialsumm.runs.records import Metrics
from dialsumm.systems import learns

PREFIX = "best_validation/"
MEAN = f"{PREFIX}mean"  # by which a run chooses that checkpoint

SUMMARIZER_SCORES = ("rouge1", "rouge2", "rougeL")
REWRITER_SCORES = ("exact_match", "restoration_f1")


def objective_names(recipe: Recipe) -> list[str]:
    scores = REWRITER_SCORES if recipe.rewriter else SUMMARIZER_SCORES
    return [MEAN, *(PREFIX + name for name in scores)] if learns(recipe.system) else []


def objectives(metrics: Metrics) -> dict[str, float]:
    """With a model for each role, the mean over them."""
    best = [(model.tuning or model.best)[0].scores for model in metrics.training if model.best]
    if not best:
        return {}
    scores = {PREFIX + name: fmean(each[name] for each in best) for name in best[0]}
    return {MEAN: fmean(scores.values()), **scores}
