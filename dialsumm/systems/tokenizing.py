"""From a split's dialogues to training examples."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import batched, islice
from typing import NamedTuple

import numpy as np

from dialsumm.data.tasks import Task
from dialsumm.data.tokens import Example
from dialsumm.dialogue import Dialogue
from dialsumm.models.backbone import Backbone
from dialsumm_eval.common.sharing import Share, alone

log = logging.getLogger(__name__)


def training_choices(
    network: Backbone, dialogues: Sequence[Dialogue], max_target_tokens: int, share: Share = alone
) -> tuple[list[list[Example]], dict[str, int]]:
    """For each source, an example for each of its references; and counts of what was cut."""
    card = network.card
    tasks = network.streams.training_tasks(dialogues, card.roles)
    limit = min(max_target_tokens, network.positions)
    found = share(partial(_tokenize, network, limit), tasks)
    cut, long = sum(each.cut for each in found), sum(each.cut_targets for each in found)
    if cut or long:
        log.warning(
            "Cut to fit: %d of %d training dialogues (at %d tokens), %d of %d summaries (at %d).",
            *(cut, len(tasks), card.max_source_tokens, long, sum(len(x) for _, x in tasks), limit),
        )
    return [each.examples for each in found], {"cut_dialogues": cut, "cut_references": long}


class _Fitted(NamedTuple):
    examples: list[Example]
    cut: bool
    cut_targets: int


def _tokenize(
    network: Backbone, limit: int, items: Sequence[tuple[Task, tuple[str, ...]]]
) -> list[_Fitted]:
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
        examples = [Example(source, each) for each in batched(fitted, network.streams.count)]
        long = sum(len(target) > limit for target in own)
        found.append(_Fitted(examples, len(uncut) > card.max_source_tokens, long))
    return found
