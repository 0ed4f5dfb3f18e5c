"""Scores for summaries: ROUGE, BLEU, BERTScore, MoverScore and the people named."""

from dialsumm_eval.common.errors import InputError
from dialsumm_eval.report import Comparison, Report
from dialsumm_eval.resampling import randomization
from dialsumm_eval.scorer import METRICS, Scorer, score

__all__ = ["METRICS", "Comparison", "InputError", "Report", "Scorer", "randomization", "score"]
