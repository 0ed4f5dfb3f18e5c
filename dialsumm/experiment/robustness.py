"""The stage of a run that asks how far its scores depend on what the speakers are called."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from accelerate import Accelerator

from dialsumm.data.renaming import renamed
from dialsumm.dialogue import Dialogue
from dialsumm.experiment import evaluation
from dialsumm.experiment.editing import edit_dialogues
from dialsumm.experiment.evaluation import Outputs
from dialsumm.models.model import Model
from dialsumm.rewriting.editor import Editor
from dialsumm_eval import Scorer, resampling


def predict(
    accelerator: Accelerator, model: Model, editor: Editor, dialogues: Sequence[Dialogue]
) -> dict[str, Outputs]:
    """On all processes. Every system meets the same new names, and so does its rewriter."""
    others = list(map(renamed, dialogues))
    inputs = edit_dialogues(accelerator, editor, others)
    return evaluation.predict(accelerator, model, others, inputs, "Summarizing under other names")


def describe(before: Outputs, after: Outputs) -> dict[str, Any]:
    """Each is scored against its own references."""
    old, new = (each.score(Scorer(["rouge"])) for each in (before, after))
    moves = {name: np.subtract(new.per_example[name], old.per_example[name]) for name in new.scores}
    return {
        "dialogues": sum(a != b for a, b in zip(before.tasks, after.tasks, strict=True)),
        "scores": new.scores,
        "change": {name: score - old.scores[name] for name, score in new.scores.items()},
        "p_value": resampling.randomization(new.statistics, old.statistics, 1000, seed=0),
        "mean_absolute_change": {name: float(abs(each).mean()) for name, each in moves.items()},
    }
