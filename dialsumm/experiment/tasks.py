"""The summaries that a split asks for, and the examples and sources that they become."""

import logging
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dialsumm.data.tokens import Example, Source
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.models.model import Model

log = logging.getLogger(__name__)


class Task(NamedTuple):
    dialogue: Dialogue
    role: str

    @property
    def references(self) -> tuple[str, ...]:
        return self.dialogue.summaries[self.role]


def tasks_for(dialogues: Sequence[Dialogue], entry: str) -> list[Task]:
    """For an entry of `data.roles`: every summary that has a reference."""
    return [
        Task(dialogue, role)
        for dialogue in dialogues
        for role in dialogue.expand(entry)
        if role in dialogue.summaries
    ]


def check_roles(splits: Mapping[str, Sequence[Dialogue]], roles: Sequence[str]) -> None:
    for split, dialogues in splits.items():
        for entry in roles:
            if not tasks_for(dialogues, entry):
                found = dict.fromkeys(role for each in dialogues for role in each.summaries)
                raise UserError(
                    f"None of the {len(dialogues)} {split} dialogues has a {entry} summary. Set "
                    f"data.roles to roles that they have ({', '.join(list(found)[:8]) or 'none'})."
                )


def cut_sources(model: Model, tasks: Sequence[Task]) -> tuple[list[Source], int]:
    """Sources that fit the model, and how many lost their end."""
    whole, limit = model.codec.sources(tasks), model.card.max_source_tokens
    return [source.cut(limit) for source in whole], sum(len(source) > limit for source in whole)


def training_choices(
    model: Model, tasks: Sequence[Task], max_target_tokens: int
) -> tuple[list[list[Example]], dict[str, int]]:
    """For each task, an example for each of its references; and counts of what was cut."""
    sources, cut = cut_sources(model, tasks)
    limit = min(max_target_tokens, model.positions)
    targets = model.codec.targets([text for task in tasks for text in task.references])
    long = sum(len(target) > limit for target in targets)
    if cut or long:
        log.warning(
            "Cut to fit: %d of %d training dialogues (at %d tokens), %d of %d summaries (at %d).",
            *(cut, len(tasks), model.card.max_source_tokens, long, len(targets), limit),
        )
    fitted = (np.append(target[:-1][: limit - 1], target[-1]) for target in targets)
    choices = [
        [Example(source, target) for target in islice(fitted, len(task.references))]
        for source, task in zip(sources, tasks, strict=True)
    ]
    return choices, {"examples": len(tasks), "cut_dialogues": cut, "cut_references": long}
