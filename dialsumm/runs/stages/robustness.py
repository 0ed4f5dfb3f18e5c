"""The stage of a run that asks how far its scores depend on what the speakers are called."""

from collections.abc import Mapping, Sequence

import numpy as np
from accelerate import Accelerator

from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.editor import Editor
from dialsumm.rewriting.renaming import renamed
from dialsumm.runs.records import Renaming
from dialsumm.runs.stages import predicting
from dialsumm.runs.stages.editing import edit_dialogues
from dialsumm.runs.stages.predicting import Predictions
from dialsumm.systems.base import System
from dialsumm_eval import Scorer, randomization


def effect_of_renaming(
    accelerator: Accelerator,
    system: System,
    scorer: Scorer,
    editor: Editor,
    dialogues: Sequence[Dialogue],
    predictions: Mapping[str, Predictions],
) -> dict[str, Renaming]:
    """For each role of the system's `predictions`, over the examples in which a name changes."""
    others = {id(x): new for x in dialogues if (new := renamed(x, keep=system.card.roles)) != x}
    changed = list(others.values())
    inputs = edit_dialogues(accelerator, editor, changed)
    title = "Summarizing under other names"
    found = predicting.predict(accelerator, system, list(predictions), changed, inputs, title)
    effects = {}
    for entry, before in predictions.items():
        places = [n for n, task in enumerate(before.tasks) if id(task.dialogue) in others]
        before = Predictions(
            [before.tasks[n] for n in places], [before.summaries[n] for n in places]
        )
        effects[entry] = _compare(before, found[entry], scorer) if places else Renaming(count=0)
    return effects


def _compare(before: Predictions, after: Predictions, scorer: Scorer) -> Renaming:
    """Each is scored against its own references."""
    old, new = (each.score(scorer) for each in (before, after))
    ends = {name: np.array([x.per_example[name] for x in (old, new)]) for name in new.scores}
    return Renaming(
        count=len(before.tasks),
        change={name: score - old.scores[name] for name, score in new.scores.items()},
        p_value=randomization(new.statistics, old.statistics, trials=1000, seed=0),
        mean_absolute_change={name: float(abs(b - a).mean()) for name, (a, b) in ends.items()},
    )
