"""An evaluation: the run of a model that is trained already."""

import logging
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from accelerate import Accelerator

from dialsumm.config.recipe import Recipe
from dialsumm.data.splits import Splits, is_local, load_given, load_splits
from dialsumm.dialogue import SPEAKERS, Dialogue
from dialsumm.errors import UserError
from dialsumm.models.card import Card
from dialsumm.rewriting.cache import file_digest
from dialsumm.rewriting.editor import RESOLVER, REWRITER, Editor
from dialsumm.runs.fingerprints import digest, fingerprint
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.own_data import peek
from dialsumm.runs.records import Evaluated, RunRecord, TrainingRecord
from dialsumm.runs.stages.summarizer_job import SummarizerJob
from dialsumm.systems import learns
from dialsumm.systems.saved import loading_model, restore
from dialsumm_eval.common.pretrained import hub_commit

log = logging.getLogger(__name__)


class Subject(NamedTuple):
    """What is evaluated."""

    name: str
    cards: dict[str, Card]  # by folder or Hub name, with the search that is asked for
    run: RunFolder | None  # that trained it
    on_own_data: bool  # so its splits are to be drawn as that run drew them
    tuned: dict[str, list[float]]  # see `Evaluated`


class EvaluationJob(SummarizerJob):
    trains = False

    def __init__(
        self, accelerator: Accelerator, recipe: Recipe, folder: RunFolder, subject: Subject
    ) -> None:
        super().__init__(accelerator, recipe, folder)
        self.subject = subject
        self.models = {roles[0]: self._model_for(roles) for roles in recipe.role_groups}
        trained_on = RunRecord.read(subject.run.record).data.get("train") if subject.run else None

        splits = self._read()
        train = splits.pop("train", None)
        self.take(splits, train if recipe.data.train else self._training_set(trained_on, train))
        if trained_on:  # which tells the leaderboard whose baseline it may be
            self.hashes.data["train"] = trained_on
        evaluated = Evaluated(
            model=subject.name, hash=digest(_contents(subject)), tuned=subject.tuned
        )
        self.hashes = self.hashes._replace(evaluated=evaluated)

    def open_editor(self) -> Editor:
        name, card = next(iter(self.subject.cards.items()))
        return Editor.load(Path(name), card, self.accelerator.device, None)

    def run_model(self, roles: list[str]) -> TrainingRecord:
        name = self.models[roles[0]]
        reading = self.recipe.data.model_dump(include={"language", "max_source_tokens"})
        system = restore(name, decode=self.subject.cards[name].decode, **reading)
        differences = dict(set(system.card.decode) - set(self.recipe.decode))
        training = TrainingRecord.start(roles=roles, decode=dict(sorted(differences.items())))
        self.tune(system, training)
        self.test(system, roles)
        return training

    def _model_for(self, roles: list[str]) -> str:
        cards = self.subject.cards
        for name, card in cards.items():
            if SPEAKERS in card.roles or set(roles) <= set(card.roles):
                return name
        (name, card), *others = cards.items()
        known = ", ".join(role for each in cards.values() for role in each.roles)
        if others or card.rac or card.both:
            raise UserError(f"{self.subject.name} has the roles {known}. Set data.roles to those.")
        log.warning("It writes %s summaries, which are scored as %s ones.", known, ", ".join(roles))
        return name

    def _read(self) -> Splits:
        """The splits that are summarized, and any training set that comes with them."""
        recipe, data = self.recipe, self.recipe.data
        wanted = dict.fromkeys([*["validation"] * bool(recipe.tune), self.split])
        if self.subject.on_own_data or data.options["split_seed"] is not None:
            splits = load_splits(data)
        else:
            splits = load_given(data, [*wanted, *["train"] * bool(data.train)])
        if len(wanted) > 1 and fingerprint(splits["validation"]) == fingerprint(splits["test"]):
            raise UserError("tune needs dialogues besides the test set. Set data.validation.")
        cap = f" (data.max_eval={data.max_eval})" if data.max_eval else ""
        log.info("%s: %d %s dialogues%s.", data.name, len(splits[self.split]), self.split, cap)
        return {split: splits[split] for split in ("train", *wanted) if split in splits}

    def _training_set(self, hash: str | None, read: list[Dialogue] | None) -> list[Dialogue] | None:
        """The run's, if it can be had as it was: where it lay then, or in what is given now."""
        if not (run := self.subject.run) or not learns(self.recipe.system):
            return None
        then = run.stored_recipe().data
        moved = then.model_copy(update={"path": self.recipe.data.path})
        local = (peek(data).get("train") for data in (then, moved) if is_local(data))
        for found in chain([read], local):
            if found and fingerprint(found) == hash:
                return found
        log.warning("The run's training set is not at hand as it was, so no overlap is counted.")
        return None


def _contents(subject: Subject) -> Iterator[object]:
    """All that decides the summaries: a Hub model's commit, or a folder's files."""
    for name, card in subject.cards.items():
        yield card.decode.model_dump(exclude={"batch_tokens"})
        with loading_model(name):
            yield hub_commit(name)
        homes = (Path(name, part) for part in ("", REWRITER, RESOLVER))
        files = (path for home in homes for path in home.glob("[!.]*") if path.suffix != ".md")
        yield file_digest(*filter(Path.is_file, files))
