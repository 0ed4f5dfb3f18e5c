"""The stages of a rewriter's run: get pairs, train, choose the threshold, score."""

import logging
from collections.abc import Sequence

from accelerate import Accelerator
from accelerate.utils import set_seed

from dialsumm import hardware, storage
from dialsumm.config.recipe import Recipe
from dialsumm.config.rewriting import RewriterSettings
from dialsumm.data.splits import Splits, load_splits
from dialsumm.errors import UserError
from dialsumm.rewriting.edits import Edit, splice
from dialsumm.rewriting.english.usage import Usage
from dialsumm.rewriting.pairs.published import SOURCES, PairSplits, load_pairs
from dialsumm.rewriting.pairs.reductions import make_pairs
from dialsumm.rewriting.rewriter import scores
from dialsumm.rewriting.rewriter.grid import Pair
from dialsumm.rewriting.rewriter.model import Rewriter
from dialsumm.runs.fingerprints import Fingerprints, TrainingSet
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.objective import REWRITER_SCORES
from dialsumm.runs.records import Metrics, TrainingRecord
from dialsumm.runs.stages.job import Job
from dialsumm.systems.base import Choices, TrainingStage
from dialsumm.training.distributed.processes import from_first
from dialsumm_eval.common.sharing import Share

log = logging.getLogger(__name__)


class RewriterJob(Job):
    rewriter: Rewriter
    training: TrainingRecord
    outputs: list[str]
    overlap: dict[str, int]

    def __init__(
        self,
        accelerator: Accelerator,
        recipe: Recipe,
        folder: RunFolder,
        dialogues: Splits | None = None,
    ) -> None:
        """Pairs are read from a set of them, or else made from the recipe's dialogues or these."""
        super().__init__(accelerator, recipe, folder)
        assert recipe.rewriter
        self.settings = recipe.rewriter
        if self.settings.agreement is None:
            made = recipe.data.name not in SOURCES
            self.settings = self.settings.model_copy(update={"agreement": made})
        if recipe.data.name in SOURCES:
            self.pairs = load_pairs(recipe.data)
        else:
            self.pairs = _made_from(dialogues or load_splits(recipe.data), self.settings)
        self.hashes = Fingerprints.of(self.pairs)

    def work(self) -> None:
        self.overlap = TrainingSet(self.pairs["train"]).overlaps(self.pairs, "pairs")
        self.train()
        self.outputs = self._rewrite(self.pairs[self.split])

    def train(self) -> None:
        """On all processes. The first saves the rewriter."""
        stage, validation = self._create(), self.pairs["validation"]
        self.training = self.fit(stage, [], self._validate)
        self.load_best(stage, self.training)

        found = self._edits(validation)
        threshold = scores.lowest_threshold(validation, found, self.settings.min_precision)
        if threshold == scores.NEVER:
            log.warning(
                "The rewriter will edit nothing: it was not reliable on its %d validation pairs. "
                "It needs more dialogues, or more epochs.",
                len(validation),
            )
        self.training.threshold = threshold
        self._export(threshold)

    def export_again(self, roles: list[str]) -> None:
        [training] = self.folder.read_metrics().training
        assert training.threshold is not None
        self.load_best(self._create(), training)
        self._export(training.threshold)

    def score(self) -> Metrics:
        lines = (" ".join(text.split()) + "\n" for text in self.outputs)
        split = self.split
        storage.write_text(self.folder.predictions / f"{split}.txt", "".join(lines))
        tested, unchanged = {}, {}
        for kind in dict.fromkeys(pair.kind for pair in self.pairs[split]):
            both = zip(self.pairs[split], self.outputs, strict=True)
            pairs, outputs = zip(*(each for each in both if each[0].kind == kind), strict=True)
            tested[kind] = scores.score(pairs, outputs)
            unchanged[kind] = scores.score(pairs, [pair.turn.text for pair in pairs])
        found = {split: tested, "unchanged": unchanged, "overlap": self.overlap}
        return Metrics.model_validate(found | {"training": [self.training]})

    def _create(self) -> TrainingStage:
        set_seed(self.recipe.seed)
        model = self.recipe.model.pretrained, self.recipe.model.dropout
        self.rewriter = Rewriter.create(self.settings, self.pairs["train"], *model)
        network = self.rewriter.network
        new = set(network.parameters()) - set(network.encoder.parameters())
        return TrainingStage(network, self._examples, self.recipe.train, new_weights=new)

    def _examples(self, share: Share) -> tuple[Choices, dict[str, int]]:
        pairs = self.pairs["train"]
        found = share(lambda some: [list(self.rewriter.examples([pair])) for pair in some], pairs)
        if not (choices := list(filter(None, found))):
            raise UserError(
                f"None of the {len(pairs)} training pairs can be reached by copying from its "
                "context, within rewriter.context_words and rewriter.turn_words."
            )
        log.info("Rewriter: %d of %d pairs are usable.", len(choices), len(pairs))
        return choices, {"pairs": len(pairs)}

    def _validate(self) -> dict[str, float]:
        found = scores.score(self.pairs["validation"], self._rewrite(self.pairs["validation"]))
        return {name: found[name] for name in REWRITER_SCORES}

    def _export(self, threshold: float) -> None:
        self.rewriter.threshold = threshold
        from_first(self.accelerator, lambda: self.rewriter.save(self.folder.path / "model"))

    def _edits(self, pairs: Sequence[Pair]) -> list[list[Edit]]:
        device = self.accelerator.device
        precision = hardware.float_precision(self.recipe.decode.precision, device)

        def work(share: Sequence[Pair]) -> list[list[Edit]]:
            return self.rewriter.edit_grids([pair.grid(self.settings) for pair in share], precision)

        return self.share(work, pairs)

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
