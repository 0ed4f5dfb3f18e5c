"""The two resolvers: turn structure alone, or with a fastcoref network for `he` and `she`."""

from collections.abc import Sequence

import torch

from dialsumm.config.rewriting import CorefSettings
from dialsumm.dialogue import Dialogue
from dialsumm.progress import log
from dialsumm.rewriting.cache import Runner, at_once
from dialsumm.rewriting.coreference.chains import Resolved, gather, replacements
from dialsumm.rewriting.coreference.linking import network_links
from dialsumm.rewriting.coreference.ranker import MentionRanker
from dialsumm.rewriting.coreference.structure import structure_links
from dialsumm.rewriting.edits import Edits
from dialsumm.rewriting.english.dictionary import is_english


class Resolver:
    def __init__(self, settings: CorefSettings, device: torch.device) -> None:
        """Checks that the model can be had. Its weights load when they are first needed."""
        has_network = settings.resolver == "fastcoref"
        self._ranker = MentionRanker(settings.model, device) if has_network else None
        self.signature = self._ranker.signature if self._ranker else "structure"
        self.settings, self._warned = settings, False

    def edits(self, dialogues: Sequence[Dialogue], run: Runner = at_once) -> list[Edits]:
        found = run("resolver", self.signature, self.resolve, dialogues)
        return [replacements(resolved, self.settings) for resolved in found]

    def resolve(self, dialogues: Sequence[Dialogue]) -> list[Resolved]:
        """The slow part: all that `replacements` needs at any threshold, as JSON can hold it."""
        english = {n: dialogue for n, dialogue in enumerate(dialogues) if is_english(dialogue)}
        if len(english) < len(dialogues) / 2 and not self._warned:
            log.warning("Names replace English pronouns only. Other dialogues stay as they are.")
            self._warned = True
        links = {number: structure_links(dialogue) for number, dialogue in english.items()}
        if self._ranker:
            found = network_links(self._ranker, list(english.values()))
            for number, more in zip(english, found, strict=True):
                links[number] += more
        return [gather(dialogue, links.get(n, ())) for n, dialogue in enumerate(dialogues)]
