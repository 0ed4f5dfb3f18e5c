"""The summaries that a split asks for, and the training examples that they become."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from dialsumm.data.batching import batched
from dialsumm.data.tokens import Example
from dialsumm.dialogue import USER, Dialogue
from dialsumm.errors import UserError
from dialsumm.limits import check_speakers
from dialsumm.methods import role_interaction
from dialsumm.models.backbone import Backbone
from dialsumm_eval.metrics import Share, alone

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
            for dialogue in dialogues:
                check_speakers(dialogue.id, len(tasks_for([dialogue], entry)))
            if not tasks_for(dialogues, entry):
                found = dict.fromkeys(role for each in dialogues for role in each.summaries)
                raise UserError(
                    f"None of the {len(dialogues)} {split} dialogues has a {entry} summary. Set "
                    f"data.roles to roles that they have ({', '.join(list(found)[:8]) or 'none'})."
                )


def training_choices(
    network: Backbone, dialogues: Sequence[Dialogue], max_target_tokens: int, share: Share = alone
) -> tuple[list[list[Example]], dict[str, int]]:
    """For each source, an example for each of its references; and counts of what was cut."""
    card = network.card
    if card.both:
        tasks, references = _paired(dialogues)
    else:
        tasks = [task for entry in card.roles for task in tasks_for(dialogues, entry)]
        references = [task.references for task in tasks]

    limit = min(max_target_tokens, network.positions)
    found = share(partial(_tokenize, network, limit), list(zip(tasks, references, strict=True)))
    cut, long = sum(each.cut for each in found), sum(each.cut_targets for each in found)
    if cut or long:
        log.warning(
            "Cut to fit: %d of %d training dialogues (at %d tokens), %d of %d summaries (at %d).",
            *(cut, len(tasks), card.max_source_tokens, long, sum(map(len, references)), limit),
        )
    counts = {"examples": len(tasks), "cut_dialogues": cut, "cut_references": long}
    return [each.examples for each in found], counts


class _Tokenized(NamedTuple):
    examples: list[Example]
    cut: bool
    cut_targets: int


def _tokenize(
    network: Backbone, limit: int, items: Sequence[tuple[Task, tuple[str, ...]]]
) -> list[_Tokenized]:
    card, tokenizer = network.card, network.tokenizer
    references = [texts for _, texts in items]
    whole = tokenizer.sources([task for task, _ in items])
    sources = [source.cut(card.max_source_tokens) for source in whole]
    owners = [source for source, texts in zip(sources, references, strict=True) for _ in texts]
    targets = iter(tokenizer.targets([text for texts in references for text in texts], owners))

    found = []
    for uncut, source, texts in zip(whole, sources, references, strict=True):
        own = list(islice(targets, len(texts)))
        fitted = (np.append(target[:-1][: limit - 1], target[-1]) for target in own)
        examples = [Example(source, tuple(each)) for each in batched(fitted, card.decoders)]
        long = sum(len(target) > limit for target in own)
        found.append(_Tokenized(examples, len(uncut) > card.max_source_tokens, long))
    return found


def _paired(dialogues: Sequence[Dialogue]) -> tuple[list[Task], list[tuple[str, ...]]]:
    """For role interaction: references that alternate between the user's and the agent's."""
    usable = [
        each for each in dialogues if all(role in each.summaries for role in role_interaction.ROLES)
    ]
    if not any(turn.role == USER for dialogue in usable for turn in dialogue.turns):
        raise UserError(
            "Role interaction needs training dialogues with a user and an agent summary, in which "
            "the user's turns are labelled User, Customer or Patient, or mapped by data.speakers."
        )
    if len(usable) < len(dialogues):
        left_out = len(dialogues) - len(usable)
        log.warning("Skipped in training: %d dialogues lack a user or an agent summary.", left_out)
    references = []
    for dialogue in usable:
        pair = [dialogue.summaries[role] for role in role_interaction.ROLES]
        rounds = range(max(map(len, pair)))
        references.append(tuple(texts[n % len(texts)] for n in rounds for texts in pair))
    return [Task(dialogue, USER) for dialogue in usable], references
