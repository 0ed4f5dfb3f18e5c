"""The two resolvers: turn structure alone, or with a fastcoref network for `he` and `she`."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING

from dialsumm.config.rewriting import CorefSettings
from dialsumm.dialogue import Dialogue
from dialsumm.progress import log
from dialsumm.rewriting.coreference.chains import Resolved, gather
from dialsumm.rewriting.coreference.structure import structure_links
from dialsumm.rewriting.english.dictionary import is_english

if TYPE_CHECKING:
    import torch

    from dialsumm.rewriting.coreference.ranker import MentionRanker

WORD_LISTS = ("faker", "lemminflect", "spacy")  # the packages that they come from


class Resolver:
    def __init__(self, network: MentionRanker | None = None) -> None:
        self._network = network
        self._warned = False
        parts = [f"{name} {version(name)}" for name in WORD_LISTS]
        self.signature = ", ".join([*parts, network.signature] if network else parts)

    def resolve(self, dialogues: Sequence[Dialogue]) -> list[Resolved]:
        """For each dialogue, all that `replacements` needs, in a form that JSON can hold."""
        english = {n: dialogue for n, dialogue in enumerate(dialogues) if is_english(dialogue)}
        if len(english) < len(dialogues) / 2 and not self._warned:
            log.warning("Names replace English pronouns only. Other dialogues stay as they are.")
            self._warned = True
        links = {number: structure_links(dialogue) for number, dialogue in english.items()}
        if self._network:
            from dialsumm.rewriting.coreference.linking import network_links

            found = network_links(self._network, list(english.values()))
            for number, more in zip(english, found, strict=True):
                links[number] += more
        return [gather(dialogue, links.get(n, ())) for n, dialogue in enumerate(dialogues)]


def open_resolver(settings: CorefSettings, device: torch.device) -> Resolver:
    """Checks that the model can be had. Its weights load when they are first needed."""
    if settings.resolver == "structure":
        return Resolver()
    from dialsumm.rewriting.coreference.ranker import MentionRanker

    return Resolver(MentionRanker(settings.model, device))
