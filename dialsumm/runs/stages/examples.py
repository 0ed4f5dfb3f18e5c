"""The stage of a run that keeps its test examples, as the model read and weighed them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from accelerate import Accelerator

from dialsumm import hardware
from dialsumm.data.batching import by_length
from dialsumm.data.tasks import Task, tasks_for
from dialsumm.data.tokens import FIRST_TURN
from dialsumm.dialogue import Dialogue
from dialsumm.methods.rac import turn_weights
from dialsumm.runs.example_file import ExampleFile
from dialsumm.systems.model import Abstractive, Model
from dialsumm.training.distributed.processes import map_shared


def collect_examples(
    accelerator: Accelerator,
    model: Model,
    roles: Sequence[str],
    dialogues: Sequence[Dialogue],
    inputs: Sequence[Dialogue],
) -> ExampleFile:
    """On all processes. `inputs` are the dialogues after any rewriting."""
    stored = list(map(_record, dialogues, inputs))
    order = {
        entry: [
            (n, task.role) for n, each in enumerate(inputs) for task in tasks_for([each], entry)
        ]
        for entry in roles
    }
    if isinstance(model, Abstractive) and model.card.rac:
        asked = [pair for pairs in order.values() for pair in pairs]
        weigh = partial(_weigh, model.frozen(accelerator.device))
        found = map_shared(accelerator, weigh, [Task(inputs[n], role) for n, role in asked])
        for (number, role), weights in zip(asked, found, strict=True):
            stored[number]["weights"][role] = weights
    return ExampleFile.model_validate({"dialogues": stored, "order": order})


def _record(dialogue: Dialogue, read: Dialogue) -> dict[str, Any]:
    pairs = enumerate(zip(dialogue.turns, read.turns, strict=True))
    return {
        "id": dialogue.id,
        "turns": [(turn.speaker, turn.text) for turn in dialogue.turns],
        "summaries": dialogue.summaries,
        "rewritten": {index: new.text for index, (old, new) in pairs if new != old},
        "weights": {},
    }


@torch.inference_mode()
def _weigh(model: Abstractive, tasks: Sequence[Task]) -> list[list[float]]:
    """RAC's weight on each turn that the model reads. It takes one pass of the encoder."""
    network, card, device = model.network, model.card, model.network.device
    assert card.rac
    sources = [source.cut(card.max_source_tokens) for source in network.tokenizer.sources(tasks)]
    spoken = [index for index, source in enumerate(sources) if not source.is_empty]
    budget = hardware.training_tokens(device)
    found: list[list[float]] = [[] for _ in tasks]
    for positions in by_length([len(sources[index]) for index in spoken], budget):
        batch = [sources[spoken[position]] for position in positions]
        states = network.read(batch, network.pack(batch))
        segments = list(map(network.rac_segments, batch))
        weights = turn_weights(states, segments, card.rac).tolist()
        for position, numbers, row in zip(positions, segments, weights, strict=True):
            found[spoken[position]] = [round(x, 5) for x in row[FIRST_TURN : numbers.max() + 1]]
    return found
