"""An incomplete-utterance rewriter: made for some pairs, saved, loaded, and asked for edits."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Self

import numpy as np
import torch

from dialsumm import hardware, storage
from dialsumm.config.rewriting import RewriterSettings
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError, first_line
from dialsumm.nn.vectors import load_vectors
from dialsumm.nn.weights import load_weights, save_weights
from dialsumm.rewriting.edits import Edit, Edits, without_clashes
from dialsumm.rewriting.english.names import names_by_key
from dialsumm.rewriting.rewriter import encoders, matrix
from dialsumm.rewriting.rewriter.agreement import agreeing
from dialsumm.rewriting.rewriter.choosing import choose
from dialsumm.rewriting.rewriter.grid import Grid, Pair, grids_of
from dialsumm.rewriting.rewriter.network import EditNetwork, EncodedGrid
from dialsumm.rewriting.rewriter.traits import SHAPES, traits_of
from dialsumm.rewriting.words import keys_of, words_of
from dialsumm_eval.common.batching import by_length
from dialsumm_eval.common.names import Gender

RECORD, WEIGHTS = "rewriter.json", "rewriter.safetensors"
GRIDS = 4096  # held at once
_PRIVATE = re.compile(r"\w@\w|://|^www\.|\d{5}")


@dataclass
class Rewriter:
    settings: RewriterSettings
    network: EditNetwork
    vocabulary: list[str]  # empty with a pretrained encoder
    names: dict[str, Gender]
    threshold: float = 0.0  # the confidence that an edit needs

    @classmethod
    def create(
        cls,
        settings: RewriterSettings,
        pairs: Sequence[Pair],
        pretrained: str | None = None,
        dropout: float | None = None,
    ) -> Self:
        encoder: encoders.ContextEncoder
        vocabulary, rate = [], dropout or 0.0
        if pretrained:
            encoder = encoders.BertEncoder.open(pretrained, dropout)
        else:
            vocabulary = _vocabulary(pairs, settings)
            encoder = encoders.LstmEncoder(vocabulary, settings, rate)
            if settings.vectors:
                load_vectors(encoder.words, vocabulary, settings.vectors, "rewriter.embedding")
        return cls(settings, EditNetwork(encoder, settings, rate), vocabulary, names_by_key())

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = storage.read_record(folder / RECORD)
        try:
            settings, vocabulary = RewriterSettings(**record["settings"]), record["vocabulary"]
            names = {name: Gender(SHAPES[shape]) for name, shape in record["names"].items()}
            threshold = record["threshold"]
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise UserError(f"{folder / RECORD} is damaged ({first_line(error)}).") from error
        encoder = (
            encoders.LstmEncoder(vocabulary, settings, 0.0)
            if vocabulary
            else encoders.BertEncoder.open(str(folder), 0.0, weights=False)
        )
        network = EditNetwork(encoder, settings, 0.0)
        load_weights(network, folder / WEIGHTS)
        return cls(settings, network, vocabulary, names, threshold)

    def save(self, folder: Path) -> None:
        record = {"settings": self.settings.model_dump(exclude={"vectors"})}
        names = {name: SHAPES.index(gender) for name, gender in self.names.items()}
        lists = {"vocabulary": self.vocabulary, "names": names}
        with storage.atomically(folder) as draft:
            storage.write_record(draft / RECORD, {**record, "threshold": self.threshold, **lists})
            save_weights(self.network, draft / WEIGHTS)
            self.network.encoder.save(draft)

    def examples(self, pairs: Iterable[Pair]) -> Iterator[EncodedGrid]:
        """Of the pairs whose rewrite can be reached, once words that stand nowhere are left out."""
        for pair in pairs:
            grid, rewrite = pair.grid(self.settings), keys_of(pair.rewrite)
            if self._fits(grid) and len(rewrite) <= 2 * self.settings.turn_words:
                known = {line.word.key for line in (*grid.rows, *grid.columns)}
                labels = matrix.derive(grid, [key for key in rewrite if key in known])
                if labels is not None:
                    yield replace(self._encode(grid), matrix=labels)

    def edit_dialogues(self, dialogues: Sequence[Dialogue], precision: str) -> list[Edits]:
        """Every edit that it finds, however unsure."""
        edits: list[Edits] = [[[] for _ in dialogue.turns] for dialogue in dialogues]
        places = (
            (turns[index], grid)
            for turns, dialogue in zip(edits, dialogues, strict=True)
            for index, grid in grids_of(dialogue, self.settings)
        )
        for chunk in batched(places, GRIDS):
            found = self.edit_grids([grid for _, grid in chunk], precision)
            for (turn, _), changes in zip(chunk, found, strict=True):
                turn.extend(changes)
        return edits

    def edit_grids(self, grids: Sequence[Grid], precision: str) -> list[list[Edit]]:
        edits: list[list[Edit]] = [[] for _ in grids]
        examples = {n: self._encode(grid) for n, grid in enumerate(grids) if self._fits(grid)}
        for index, probabilities in self._predict(examples, precision):
            grid, limit = grids[index], self.settings.pieces
            chosen = filter(None, (choose(grid, x, limit) for x in matrix.patches(probabilities)))
            surest = sorted(chosen, key=lambda patch: -patch.confidence)
            checked = partial(agreeing, grid, names=self.names)
            found = map(checked if self.settings.agreement else grid.edit, surest)
            edits[index] = without_clashes(filter(None, found))
        return edits

    def _fits(self, grid: Grid) -> bool:
        return 0 < len(keys_of(grid.turn.text)) <= self.settings.turn_words

    def _encode(self, grid: Grid) -> EncodedGrid:
        rows, columns = grid.rows, grid.columns
        tokens = self.network.encoder.number([line.word for line in (*rows, *columns)])
        return EncodedGrid(tokens, traits_of(grid, self.names), (len(rows), len(columns)))

    def _predict(
        self, examples: dict[int, EncodedGrid], precision: str
    ) -> Iterator[tuple[int, np.ndarray]]:
        device = self.network.traits.weight.device
        budget = hardware.rewriting_cells(device) // self.settings.channels
        for width in {example.width_class for example in examples.values()}:
            cells = {n: x.shape[0] << width for n, x in examples.items() if x.width_class == width}
            for batch in by_length(cells, budget):
                with _evaluating(self.network), hardware.autocast(device, precision):
                    [(_, logits)] = self.network.logits([examples[n] for n in batch])
                    found = logits.float().softmax(-1).cpu().numpy()
                for n, padded in zip(batch, found, strict=True):
                    yield n, padded[: examples[n].shape[0], : examples[n].shape[1]]


def find_rewriter(name: str) -> Path:
    """In a rewriter's run, a ReWriteSum run, or the model of either."""
    root = Path(name).expanduser()
    for place in (".", "model", "rewriter", "rewriter/model", "model/rewriter"):
        if (root / place / RECORD).exists():
            return root / place
    raise UserError(
        f"There is no rewriter in {name}. Give the folder of a finished run of a recipe such as "
        "task/rewriter or samsum/rewritesum."
    )


def _vocabulary(pairs: Sequence[Pair], settings: RewriterSettings) -> list[str]:
    """Given names are left to their traits, so that what is learnt of one holds for all.

    It is saved with the model, so links, addresses and long numbers stay out too.
    """
    texts = {turn.text for pair in pairs for turn in (*pair.context, pair.turn)}
    words, names = (word for text in sorted(texts) for word in words_of(text)), names_by_key()
    counts = Counter(word.key for word in words if word.text.islower() or word.key not in names)
    common = (key for key, count in counts.most_common() if count > 1 and not _PRIVATE.search(key))
    return list(dict.fromkeys(["<unk>", "", *settings.connectives, *common]))[: settings.vocabulary]


@contextmanager
def _evaluating(network: EditNetwork) -> Iterator[None]:
    training = network.training
    with torch.no_grad():
        network.eval()
        yield
    network.train(training)
