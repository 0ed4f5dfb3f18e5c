"""The stage of a run that keeps its test examples, as the system read and weighed them."""

from collections.abc import Sequence
from functools import partial

from accelerate import Accelerator

from dialsumm.data.tasks import tasks_for
from dialsumm.dialogue import Dialogue
from dialsumm.runs.records import ExampleFile, ShownDialogue
from dialsumm.systems.base import System
from dialsumm.training.distributed.processes import map_shared


def collect_examples(
    accelerator: Accelerator,
    system: System,
    roles: Sequence[str],
    dialogues: Sequence[Dialogue],
    inputs: Sequence[Dialogue],
) -> ExampleFile:
    """On all processes. `inputs` are the dialogues after any rewriting."""
    shown = list(map(_shown, dialogues, inputs))
    order = {
        entry: [
            (n, task.role) for n, each in enumerate(inputs) for task in tasks_for([each], entry)
        ]
        for entry in roles
    }
    asked = [pair for pairs in order.values() for pair in pairs]
    weigh = partial(system.turn_weights, accelerator.device)
    found = map_shared(accelerator, weigh, [(inputs[n], role) for n, role in asked])
    for (number, role), weights in zip(asked, found, strict=True):
        if weights is not None:
            shown[number].weights[role] = weights
    return ExampleFile(dialogues=shown, order=order)


def _shown(dialogue: Dialogue, read: Dialogue) -> ShownDialogue:
    pairs = enumerate(zip(dialogue.turns, read.turns, strict=True))
    return ShownDialogue(
        id=dialogue.id,
        turns=dialogue.pairs,
        summaries={role: list(texts) for role, texts in dialogue.summaries.items()},
        rewritten={index: new.text for index, (old, new) in pairs if new != old},
        weights={},
    )
