"""A rewriter and a resolver, as a recipe or a saved model combines them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import torch

from dialsumm import hardware, storage
from dialsumm.config.system import SystemSettings
from dialsumm.dialogue import Dialogue
from dialsumm.rewriting.cache import Runner, at_once, file_digest
from dialsumm.rewriting.coreference.resolver import Resolver
from dialsumm.rewriting.edits import Edit, Edits, edited, without_clashes
from dialsumm.rewriting.rewriter.model import Rewriter

REWRITER, RESOLVER = "rewriter", "resolver"  # in a model's folder


@dataclass
class Rewriting:
    folder: Path
    device: torch.device
    precision: str = "auto"
    threshold: float | None = None  # in place of the rewriter's own

    @cached_property
    def rewriter(self) -> Rewriter:
        rewriter = Rewriter.load(self.folder)
        rewriter.network.to(self.device)
        return rewriter

    def edits(self, dialogues: Sequence[Dialogue], run: Runner = at_once) -> list[Edits]:
        rewriter, precision = self.rewriter, hardware.float_precision(self.precision, self.device)
        least = rewriter.threshold if self.threshold is None else self.threshold
        signature = f"{self._content} {precision}"
        found = run(REWRITER, signature, lambda x: rewriter.edit_dialogues(x, precision), dialogues)
        return [
            [[edit for edit in map(Edit._make, turn) if edit.confidence > least] for turn in turns]
            for turns in found
        ]

    @cached_property
    def _content(self) -> str:
        return file_digest(*filter(Path.is_file, self.folder.iterdir()))


@dataclass
class Editor:
    rewriting: Rewriting | None = None
    resolver: Resolver | None = None

    @classmethod
    def load(
        cls, folder: Path, card: SystemSettings, device: torch.device, precision: str | None
    ) -> Self:
        """From a model's folder: the parts that `prepare` needs."""
        editor, coref = cls(), card.coref
        if card.iur:
            precision = precision or card.decode.precision
            editor.rewriting = Rewriting(folder / REWRITER, device, precision, card.iur.threshold)
        if coref and coref.same_copy:
            if (folder / RESOLVER).is_dir():
                coref = coref.model_copy(update={"model": str(folder / RESOLVER)})
            editor.resolver = Resolver(coref, device)
        return editor

    def save(self, folder: Path) -> None:
        if self.rewriting:
            storage.copy_folder(self.rewriting.folder, folder / REWRITER)
        if self.resolver and (coref := self.resolver.settings).same_copy:
            local = Path(coref.model).expanduser()
            if coref.resolver == "fastcoref" and local.is_dir():
                storage.copy_folder(local, folder / RESOLVER)

    def edits(self, dialogues: Sequence[Dialogue], run: Runner = at_once) -> list[Edits]:
        """For the copy that every split gets. Where both parts edit a word, the name wins."""
        resolver = self.resolver if self.resolver and self.resolver.settings.same_copy else None
        found = [part.edits(dialogues, run) for part in (resolver, self.rewriting) if part]
        return [
            [
                without_clashes(edit for part in found for edit in part[number][index])
                for index in range(len(dialogue.turns))
            ]
            for number, dialogue in enumerate(dialogues)
        ]

    def prepare(self, dialogues: Sequence[Dialogue], run: Runner = at_once) -> list[Dialogue]:
        """As the model read its dialogues in training."""
        return list(map(edited, dialogues, self.edits(dialogues, run)))

    def extra_edits(self, dialogues: Sequence[Dialogue], run: Runner = at_once) -> list[Edits]:
        """For the second copy of each training dialogue, if there is to be one (section 3.4)."""
        if self.resolver and not self.resolver.settings.same_copy:
            return self.resolver.edits(dialogues, run)
        return []
