"""The stage of a run that asks how far its scores depend on what the speakers are called."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from accelerate import Accelerator

from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.editor import Editor
from dialsumm.rewriting.renaming import renamed
from dialsumm.runs.stages import evaluation
from dialsumm.runs.stages.editing import edit_dialogues
from dialsumm.runs.stages.evaluation import Outputs
from dialsumm.systems.model import Model
from dialsumm_eval import Scorer, randomization


def effect_of_renaming(
    accelerator: Accelerator,
    model: Model,
    scorer: Scorer,
    editor: Editor,
    dialogues: Sequence[Dialogue],
    outputs: Mapping[str, Outputs],
) -> dict[str, dict[str, Any]]:
    """For each role of the model's `outputs`, over the examples in which a name changes."""
    others = {id(x): new for x in dialogues if (new := renamed(x, keep=model.card.roles)) != x}
    changed = list(others.values())
    inputs = edit_dialogues(accelerator, editor, changed)
    found = evaluation.predict(accelerator, model, changed, inputs, "Summarizing under other names")
    effects = {}
    for entry, before in outputs.items():
        places = [n for n, task in enumerate(before.tasks) if id(task.dialogue) in others]
        before = Outputs([before.tasks[n] for n in places], [before.summaries[n] for n in places])
        change = _compare(before, found[entry], scorer) if places else {}
        effects[entry] = {"count": len(places)} | change
    return effects


def _compare(before: Outputs, after: Outputs, scorer: Scorer) -> dict[str, Any]:
    """Each is scored against its own references."""
    old, new = (each.score(scorer) for each in (before, after))
    ends = {name: np.array([x.per_example[name] for x in (old, new)]) for name in new.scores}
    return {
        "change": {name: score - old.scores[name] for name, score in new.scores.items()},
        "p_value": randomization(new.statistics, old.statistics, trials=1000, seed=0),
        "mean_absolute_change": {name: float(abs(b - a).mean()) for name, (a, b) in ends.items()},
    }
