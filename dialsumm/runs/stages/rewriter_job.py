"""The stages of a rewriter's run: get pairs, train, choose the threshold, score."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from accelerate import Accelerator
from accelerate.utils import set_seed

from dialsumm import hardware, storage
from dialsumm.config.recipe import Recipe
from dialsumm.config.rewriting import RewriterSettings
from dialsumm.data.batching import plan_steps
from dialsumm.data.splits import Splits, load_splits
from dialsumm.errors import UserError
from dialsumm.nn.weights import load_weights
from dialsumm.rewriting.edits import Edit, splice
from dialsumm.rewriting.english.usage import Usage
from dialsumm.rewriting.pairs.published import SOURCES, PairSplits, load_pairs
from dialsumm.rewriting.pairs.reductions import make_pairs
from dialsumm.rewriting.rewriter import scores
from dialsumm.rewriting.rewriter.grid import Pair
from dialsumm.rewriting.rewriter.model import Rewriter
from dialsumm.rewriting.rewriter.network import EncodedGrid
from dialsumm.runs.fingerprints import Fingerprints, TrainingSet
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.objective import REWRITER_SCORES
from dialsumm.runs.tracking import Tracker
from dialsumm.training.checkpoints import best_weights
from dialsumm.training.distributed.processes import from_first, map_shared
from dialsumm.training.distributed.strategies import make_stepper
from dialsumm.training.loop import train

log = logging.getLogger(__name__)


class RewriterJob:
    accelerator: Accelerator
    rewriter: Rewriter
    training: dict[str, Any]
    outputs: list[str]
    overlap: dict[str, int]

    def __init__(self, recipe: Recipe, folder: RunFolder, dialogues: Splits | None = None) -> None:
        """Pairs are read from a set of them, or else made from the recipe's dialogues or these."""
        assert recipe.rewriter
        self.recipe, self.folder, self.settings = recipe, folder, recipe.rewriter
        if self.settings.agreement is None:
            made = recipe.data.name not in SOURCES
            self.settings = self.settings.model_copy(update={"agreement": made})
        if recipe.data.name in SOURCES:
            self.pairs = load_pairs(recipe.data)
        else:
            self.pairs = _made_from(dialogues or load_splits(recipe.data), self.settings)
        self.hashes = Fingerprints.of(self.pairs)

    def work(self, accelerator: Accelerator, tracker: Tracker) -> None:
        self.overlap = TrainingSet(self.pairs["train"]).overlaps(self.pairs, "pairs")
        self.train(accelerator, tracker)
        self.outputs = self._rewrite(self.pairs[self.recipe.eval.split])

    def train(self, accelerator: Accelerator, tracker: Tracker) -> None:
        """On all processes. The first saves the rewriter."""
        self.accelerator, validation = accelerator, self.pairs["validation"]
        self.rewriter = rewriter = self._create()
        self._fit(tracker)

        found = self._edits(validation)
        rewriter.threshold = scores.lowest_threshold(validation, found, self.settings.min_precision)
        if rewriter.threshold == scores.NEVER:
            log.warning(
                "The rewriter will edit nothing: it was not reliable on its %d validation pairs. "
                "It needs more dialogues, or more epochs.",
                len(validation),
            )
        from_first(accelerator, lambda: rewriter.save(self.folder.path / "model"))

    def export_again(self, accelerator: Accelerator, roles: list[str]) -> None:
        """A finished run's rewriter, with the weights and the threshold that it was scored with."""
        rewriter, record = self._create(), self.folder.training(roles)
        best = best_weights(self.folder.path / "checkpoints", record["best"][0]["step"])
        load_weights(rewriter.network, best)
        rewriter.threshold = record["threshold"]
        from_first(accelerator, lambda: rewriter.save(self.folder.path / "model"))

    def score(self) -> dict[str, Any]:
        """On the first process."""
        lines = (" ".join(text.split()) + "\n" for text in self.outputs)
        split = self.recipe.eval.split
        storage.write_text(self.folder.predictions / f"{split}.txt", "".join(lines))
        tested, unchanged = {}, {}
        for kind in dict.fromkeys(pair.kind for pair in self.pairs[split]):
            both = zip(self.pairs[split], self.outputs, strict=True)
            pairs, outputs = zip(*(each for each in both if each[0].kind == kind), strict=True)
            tested[kind] = scores.score(pairs, outputs)
            unchanged[kind] = scores.score(pairs, [pair.turn.text for pair in pairs])
        training = [{**self.training, "threshold": self.rewriter.threshold}]
        return {
            split: tested,
            "unchanged": unchanged,
            "overlap": self.overlap,
            "training": training,
        }

    def _create(self) -> Rewriter:
        set_seed(self.recipe.seed)
        model = self.recipe.model.pretrained, self.recipe.model.dropout
        return Rewriter.create(self.settings, self.pairs["train"], *model)

    def _fit(self, tracker: Tracker) -> None:
        recipe, network, pairs = self.recipe, self.rewriter.network, self.pairs["train"]

        def encode(share: Sequence[Pair]) -> list[list[EncodedGrid]]:
            return [list(self.rewriter.examples([pair])) for pair in share]

        choices = list(filter(None, map_shared(self.accelerator, encode, pairs)))
        if not choices:
            raise UserError(
                f"None of the {len(pairs)} training pairs can be reached by copying from its "
                "context, within rewriter.context_words and rewriter.turn_words."
            )
        steps = plan_steps(choices, recipe.train, recipe.seed)
        log.info(
            "Rewriter: %d of %d pairs are usable, %d steps.", len(choices), len(pairs), len(steps)
        )

        def validate() -> dict[str, float]:
            found = scores.score(self.pairs["validation"], self._rewrite(self.pairs["validation"]))
            return {name: found[name] for name in REWRITER_SCORES}

        new = set(network.parameters()) - set(network.encoder.parameters())
        stepper = make_stepper(
            self.accelerator, network, recipe.train, len(steps), recipe.seed, new
        )
        checkpoints, curves = self.folder.path / "checkpoints", self.folder.path / "curves.jsonl"
        observe = partial(tracker.observe, "")
        progress = train(stepper, steps, validate, checkpoints, curves, observe)
        load_weights(network, best_weights(checkpoints, progress.best(1)[0]["step"]))
        counts = {"pairs": len(pairs), "examples": len(choices)}
        self.training = {**counts, "best": progress.best(1), **asdict(progress)}

    def _edits(self, pairs: Sequence[Pair]) -> list[list[Edit]]:
        device = self.accelerator.device
        precision = hardware.float_precision(self.recipe.decode.precision, device)

        def work(share: Sequence[Pair]) -> list[list[Edit]]:
            return self.rewriter.edit_grids([pair.grid(self.settings) for pair in share], precision)

        return map_shared(self.accelerator, work, pairs)

    def _rewrite(self, pairs: Sequence[Pair]) -> list[str]:
        least = self.rewriter.threshold
        return [
            splice(pair.turn.text, (edit for edit in edits if edit.confidence > least))
            for pair, edits in zip(pairs, self._edits(pairs), strict=True)
        ]


def _made_from(dialogues: Splits, settings: RewriterSettings) -> PairSplits:
    usage = Usage.of(dialogues["train"])
    pairs = {split: make_pairs(each, usage, settings) for split, each in dialogues.items()}
    if empty := [split for split, each in pairs.items() if not each]:
        raise UserError(
            f"No pairs for a rewriter can be made from the {empty[0]} dialogues: none has a "
            "second turn. Give more dialogues, or a trained rewriter as iur.model."
        )
    return pairs
