"""The pointer-generator network (See et al., 2017): a BiLSTM, and a decoder that can copy."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from dialsumm.data.tokenizer import role_prompt
from dialsumm.data.tokens import Example, Source
from dialsumm.data.words import END, START, UNKNOWN, WordTokenizer
from dialsumm.decoding.protocol import Markers, Move, Survivors
from dialsumm.dialogue import Dialogue
from dialsumm.models.backbone import WEIGHTS, Backbone, Predicted
from dialsumm.models.card import Card
from dialsumm.models.pointer import PointerCell, PointerDecoder, Written
from dialsumm.nn.dropout import dropout
from dialsumm.nn.packing import Group, Packed, to_device
from dialsumm.nn.recurrent import BiLstm
from dialsumm.nn.vectors import load_vectors
from dialsumm.nn.weights import load_weights

log = logging.getLogger(__name__)


def build(card: Card, dialogues: Sequence[Dialogue]) -> Backbone:
    assert card.pgn
    if card.model.pretrained:
        log.warning("PGN starts from scratch, and does not use %s.", card.model.pretrained)
    prompts = [role_prompt(role, card.prompts) for role in card.roles] if card.prompts else []
    texts = [*map(str, dialogues), *(text for each in dialogues for text in each.references)]
    tokenizer = WordTokenizer.learn(prompts, texts, card.pgn.vocabulary, card.prompts)
    network = Pgn(card, tokenizer)
    if card.pgn.vectors:
        load_vectors(network.words, tokenizer.words, card.pgn.vectors, "pgn.embedding")
    return network


def restore(card: Card, name: str) -> Backbone:
    network = Pgn(card, WordTokenizer.load(Path(name), card.prompts))
    load_weights(network, Path(name) / WEIGHTS)
    return network


class Pgn(Backbone):
    takes = ("rac", "both")

    def __init__(self, card: Card, tokenizer: WordTokenizer) -> None:
        super().__init__(card, tokenizer, Markers(START, (), END, banned=(UNKNOWN, START)))
        assert card.pgn
        self.sizes, self.rate = card.pgn, card.model.dropout or 0.0
        embedding, hidden, words = card.pgn.embedding, card.pgn.hidden, len(tokenizer.words)
        self.words = nn.Embedding(words, embedding)
        self.lstm = BiLstm(embedding, hidden)
        count = self.streams.count
        self.cells = nn.ModuleList(
            PointerCell(embedding, hidden, words, count, self.rate) for _ in range(count)
        )

    def embed(self, ids: Tensor) -> Tensor:
        known = ids.masked_fill(ids >= self.words.num_embeddings, UNKNOWN)
        return dropout(self.words(known), self.rate * self.training)

    def read(self, sources: Sequence[Source], packed: Packed) -> Tensor:
        return self.lstm(self.embed(packed.ids), packed.lengths)

    def start(self, sources: Sequence[Source]) -> PointerDecoder:
        return self._decoder(sources, self.card.decode.beams, covering=True)

    def teacher_forcing(self, examples: Sequence[Example], progress: float = 1.0) -> Predicted:
        """The search's own steps, with one beam that follows the references."""
        covering = self.sizes.coverage_weight > 0 and progress >= self.sizes.coverage_from
        decoder = self._decoder([example.source for example in examples], 1, covering)
        source_ids, sides, device = decoder.ids, decoder.sides, self.device

        lengths = np.array([[len(target) for target in each.targets] for each in examples]).T
        real = np.arange(lengths.max()) < lengths[..., None]  # [streams, examples, steps]
        inputs = np.zeros(real.shape, np.int64)
        inputs[real] = np.concatenate(
            [x for n in range(len(real)) for x in self.shifted(examples, n)]
        )
        steps, places = _force(decoder, to_device(inputs, device), lengths)

        logits, shares, repeated = [], [], []
        weight = self.streams.attention_weight(progress)
        for stream, cell in enumerate(decoder.cells):
            picks = to_device(places[real[stream]], device)
            parts = zip(*(step[stream] for step in steps), strict=True)
            written = Written(*(torch.cat(part).index_select(0, picks) for part in parts))
            rows = to_device(real[stream].nonzero()[0], device)
            logits.append(cell.log_probs(written, source_ids[rows], decoder.width)[:, 0])
            repeated.append(written.repeated.sum())
            if weight:
                total = written.attention.new_zeros(sides.shape)
                total.index_add_(0, rows, written.attention)
                mean = total / to_device(lengths[stream], device)[:, None, None, None]
                shares.append([mean[:, :, n][sides[:, :, n]] for n in range(len(real))])

        penalty = covering * self.sizes.coverage_weight * sum(repeated)
        if weight:
            penalty = penalty + weight * self.streams.attention_loss(shares, examples)
        return Predicted(logits, penalty)

    def _decoder(self, sources: Sequence[Source], beams: int, covering: bool) -> PointerDecoder:
        states, packed = self.encode(sources)
        batch = Group(packed.lengths, self.device)
        masks = np.concatenate([self.streams.sides(source).T for source in sources])
        sides = batch.real[..., None] & batch.rows(to_device(masks, self.device))
        width = max(self.words.num_embeddings, *(int(each.ids.max()) + 1 for each in sources))
        inputs = batch.rows(states), batch.rows(packed.ids), sides.mT[:, None]
        return PointerDecoder(list(self.cells), self.embed, *inputs, width, beams, covering)


def _force(
    decoder: PointerDecoder, inputs: Tensor, lengths: np.ndarray
) -> tuple[list[list[Written]], np.ndarray]:
    """Every step, and each [example, step]'s place among their rows laid end to end."""
    steps, places = [], np.zeros(inputs.shape[1:], np.int64)
    active, count = np.arange(lengths.shape[1]), 0
    ends = to_device(lengths, inputs.device)
    for t in range(inputs.size(2)):
        done = lengths.max(0)[active] <= t
        if done.mean() >= 0.2:  # dropping rows copies the others, so wait for several
            survivors = Survivors(torch.from_numpy(done))
            active = active[survivors.rows.numpy()]
            decoder.keep(survivors)
            inputs, ends = inputs[:, survivors.rows], ends[:, survivors.rows]
        steps.append(decoder.advance(list(inputs[..., t, None])))
        places[active, t], count = count + np.arange(len(active)), count + len(active)
        only = torch.zeros_like(ends[0])  # the one beam
        decoder.show_partners([Move(only[:, None], only, end == t + 1) for end in ends])
    return steps, places
