"""The pointer-generator's decoder, a step at a time, for training and search alike.

Tensors are [sources, beams, ...]. Equation numbers are those of See et al. (2017).
"""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from dialsumm.decoding.protocol import Move, Reranker, Survivors
from dialsumm.nn.ancestry import PartnerAncestry
from dialsumm.nn.attention import attend_padded
from dialsumm.nn.dropout import dropout


class State(NamedTuple):
    hidden: Tensor
    cell: Tensor
    output: Tensor  # fed to the next step
    coverage: Tensor  # [sources, beams, tokens]: the attention so far


class Written(NamedTuple):
    """What a step leaves for the word distribution and the losses."""

    output: Tensor
    gates: Tensor  # [sources, beams, 1 + sides]: generate, or copy from a side
    attention: Tensor  # [sources, beams, sides, tokens]
    repeated: Tensor  # [sources, beams]: the coverage loss


class PointerCell(nn.Module):
    """One decoder's weights. With two decoders there are two sides, and a partner to attend to."""

    def __init__(self, embedding: int, hidden: int, words: int, sides: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.bridge = nn.Linear(2 * hidden, 2 * hidden)
        self.lstm = nn.LSTMCell(embedding + hidden, hidden)
        self.key = nn.Linear(2 * hidden, hidden, bias=False)
        self.query = nn.Linear(hidden, hidden)
        self.covered = nn.Parameter(torch.zeros(hidden))  # stays zero until the second stage
        self.score = nn.Parameter(torch.empty(hidden).uniform_(-1, 1) * hidden**-0.5)
        self.partner_query = nn.Linear(hidden, hidden) if sides > 1 else None
        features = hidden * (1 + 2 * sides + (sides > 1))
        self.fuse = nn.Linear(features, hidden)
        self.gate = nn.Linear(features + embedding, 1 + sides)
        self.generate = nn.Linear(hidden, words)

    def attend(
        self, keys: Tensor, sides: Tensor, hidden: Tensor, coverage: Tensor | None
    ) -> Tensor:
        """Additive attention (equations 2 and 11), normalised over each side's tokens."""
        features = keys[:, None] + self.query(hidden)[:, :, None]
        if coverage is not None:
            features.addcmul_(coverage[..., None].to(keys.dtype), self.covered.to(keys.dtype))
        scores = (features.tanh_() @ self.score[:, None]).float().mT
        return scores.where(sides, -inf).softmax(-1)

    def log_probs(self, written: Written, ids: Tensor, width: int) -> Tensor:
        """Over the vocabulary and the source's own words (equation 9). `ids` is the source."""
        generated = self.generate(written.output).float().softmax(-1) * written.gates[..., :1]
        copied = (written.gates[..., 1:, None] * written.attention).sum(-2)
        probs = nn.functional.pad(generated, (0, width - generated.size(-1)))
        return probs.scatter_add_(-1, ids[:, None].expand_as(copied), copied).add(1e-30).log()


class PointerDecoder:
    def __init__(
        self,
        cells: Sequence[Any],
        embed: Callable[[Tensor], Tensor],
        states: Tensor,
        ids: Tensor,
        sides: Tensor,
        width: int,
        beams: int,
        covering: bool,
    ) -> None:
        """`states` and `ids` are padded; `sides` [sources, 1, sides, tokens] is a mask."""
        self.cells, self.embed, self.width, self.covering = cells, embed, width, covering
        self.memory, self.ids, self.sides, self.streams = states, ids, sides, len(cells)
        self.reranker: Reranker | None = None
        self.keys = [cell.key(states) for cell in cells]  # after RAC

        # Each direction's last state. Padding repeats a source's last token.
        rightwards, leftwards = states[:, -1].chunk(2, -1)[0], states[:, 0].chunk(2, -1)[1]
        ends = torch.cat([rightwards, leftwards], -1)[:, None].repeat(1, beams, 1)
        self.states = []
        for cell in cells:
            hidden, memory = cell.bridge(ends).relu().chunk(2, -1)
            coverage = states.new_zeros(len(ids), beams, ids.size(1), dtype=torch.float32)
            # Adding a zero gives every weight a gradient in the first stage too, as ZeRO wants.
            output = torch.zeros_like(hidden) + 0 * cell.covered.to(hidden.dtype)
            self.states.append(State(hidden, memory, output, coverage))

        interacting = cells if self.streams > 1 else []
        self.shown = [PartnerAncestry(len(ids), beams, ids.device) for _ in interacting]
        self.pasts = [state.hidden[:, :0] for state in self.states[: len(self.shown)]]

    def advance(self, tokens: Sequence[Tensor]) -> list[Written]:
        words = [self.embed(ids) for ids in tokens]
        for n, (cell, state) in enumerate(zip(self.cells, self.states, strict=True)):
            inputs = torch.cat([words[n], state.output], -1), state.hidden, state.cell
            x, *previous = (each.flatten(0, 1) for each in inputs)
            hidden, memory = (each.view_as(state.hidden) for each in cell.lstm(x, tuple(previous)))
            self.states[n] = state._replace(hidden=hidden, cell=memory)
        for n, ancestry in enumerate(self.shown):
            ancestry.advance()
            self.pasts[n] = torch.cat([self.pasts[n], self.states[n].hidden], 1)
        return [self._write(n, word) for n, word in enumerate(words)]

    def step(self, tokens: Sequence[Tensor]) -> list[Tensor]:
        written = zip(self.cells, self.advance(tokens), strict=True)
        return [cell.log_probs(each, self.ids, self.width) for cell, each in written]

    def select(self, moves: Sequence[Move]) -> None:
        self.states = [
            State(*(x.take_along_dim(move.parents[..., None], dim=1) for x in state))
            for state, move in zip(self.states, moves, strict=True)
        ]
        self.show_partners(moves)

    def show_partners(self, moves: Sequence[Move]) -> None:
        for ancestry, move in zip(self.shown, moves, strict=False):
            ancestry.select(move)

    def keep(self, survivors: Survivors) -> None:
        rows = survivors.rows.to(self.ids.device, non_blocking=True)
        self.memory, *self.keys = (survivors.compact(x) for x in (self.memory, *self.keys))
        self.ids, self.sides, *self.pasts = (x[rows] for x in (self.ids, self.sides, *self.pasts))
        self.states = [State(*(x[rows] for x in state)) for state in self.states]
        for ancestry in self.shown:
            ancestry.keep(survivors)

    def _write(self, n: int, word: Tensor) -> Written:
        cell, state = self.cells[n], self.states[n]
        coverage = state.coverage if self.covering else None
        attention = cell.attend(self.keys[n], self.sides, state.hidden, coverage)
        contexts = attention.flatten(1, 2).to(self.memory.dtype) @ self.memory
        parts = [state.hidden, contexts.view(*word.shape[:2], -1)]
        if self.shown:
            past, mask = self.pasts[1 - n][:, None], self.shown[1 - n].mask[:, None]
            query = cell.partner_query(state.hidden)[:, None].to(past.dtype)
            parts.append(attend_padded(query, past, past, mask)[:, 0])

        features = torch.cat(parts, -1)
        output = dropout(cell.fuse(features).tanh(), cell.rate * cell.training)
        gates = cell.gate(torch.cat([features, word], -1)).float().softmax(-1)  # equation 8
        looked = attention.mean(-2)
        repeated = torch.minimum(looked, state.coverage).sum(-1)  # equation 12
        self.states[n] = state._replace(output=output, coverage=state.coverage + looked)
        return Written(output, gates, attention, repeated)
