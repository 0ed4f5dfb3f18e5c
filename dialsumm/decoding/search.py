"""Beam search. It scores and stops as `transformers` does, and so finds the same tokens."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from dialsumm.errors import UserError
from dialsumm.settings import DecodeSettings


@dataclass(frozen=True)
class Markers:
    """The tokens that frame a summary."""

    start: int  # the decoder's first input
    opening: tuple[int, ...]  # what every summary begins with, such as BART's <s>
    end: int


class Decoder(Protocol):
    """A model's state part way through a search, as its `start` returns it."""

    sources: int
    device: torch.device

    def step(self, tokens: Tensor) -> Tensor:
        """The next token's logits [sources, beams, vocabulary], after `tokens` [sources, beams]."""

    def select(self, parents: Tensor, kept: Tensor | None) -> None:
        """Continue each beam from its parent [sources, beams]; then keep only these sources."""


class Hypothesis(NamedTuple):
    tokens: list[int]  # without the start token; with the end token, unless cut at the limit
    score: float


def beam_search(decoder: Decoder, markers: Markers, settings: DecodeSettings) -> list[Hypothesis]:
    """The best hypothesis for each source."""
    sources, device, beams = decoder.sources, decoder.device, settings.beams
    patience = 1 if device.type == "cpu" else 4  # asking a GPU what has finished stalls it

    best = torch.zeros(sources, settings.max_tokens + 1, dtype=torch.long, device=device)
    best_lengths = torch.zeros(sources, dtype=torch.long, device=device)
    finished = torch.full((sources, beams), -inf, device=device)  # top scores, descending

    active = torch.arange(sources, device=device)
    done = torch.zeros(sources, dtype=torch.bool, device=device)
    tokens = torch.full((sources, beams, settings.max_tokens + 1), markers.start, device=device)
    scores = torch.full((sources, beams), -inf, device=device)
    scores[:, 0] = 0

    for length in range(1, settings.max_tokens + 1):
        log_probs = decoder.step(tokens[..., length - 1]).log_softmax(-1, dtype=torch.float32)
        _constrain(log_probs, tokens[..., :length], markers, settings)

        # Twice as many candidates as beams: even if half of them end, enough go on.
        log_probs, words = log_probs.topk(min(2 * beams, log_probs.size(-1)))
        scores, picks = (scores[..., None] + log_probs).flatten(1).topk(2 * beams)
        parents = picks // words.size(-1)
        tokens = tokens.take_along_dim(parents[..., None], dim=1)
        tokens[..., length] = words.flatten(1).gather(1, picks)
        ended = (tokens[..., length] == markers.end) | (length == settings.max_tokens)

        # A candidate may finish only if it would have earned a beam.
        penalty = length**settings.length_penalty
        ending = (scores / penalty).where(ended & ~done[:, None], -inf)[:, :beams]
        top, ranks = torch.cat([finished[active], ending], dim=1).topk(beams)
        improved = top[:, 0] > finished[active, 0]
        winners = tokens.take_along_dim((ranks[:, :1, None] - beams).clamp(min=0), dim=1)[:, 0]
        best[active] = winners.where(improved[:, None], best[active])
        best_lengths[active] = best_lengths[active].masked_fill(improved, length)
        finished[active] = top

        scores, picks = scores.masked_fill(ended, -inf).topk(beams)
        tokens, parents = tokens.take_along_dim(picks[..., None], dim=1), parents.gather(1, picks)
        done |= ~(scores[:, 0] / penalty > top[:, -1])

        kept = None
        if length % patience == 0 and done.any():
            kept = _close_gaps(done)
            if not len(kept):
                break
            active, done, tokens, scores = active[kept], done[kept], tokens[kept], scores[kept]
        decoder.select(parents, kept)

    if not finished[:, 0].isfinite().all():
        raise UserError(
            "The model's probabilities are not numbers. Its weights have diverged or are damaged, "
            "or they overflow at this precision: try the precision fp32."
        )
    found = zip(best.tolist(), best_lengths.tolist(), finished[:, 0].tolist(), strict=True)
    return [Hypothesis(row[1 : length + 1], score) for row, length, score in found]


def _constrain(
    log_probs: Tensor, history: Tensor, markers: Markers, settings: DecodeSettings
) -> None:
    """Rule out, in place, what may not follow `history` [sources, beams, start + written]."""
    written, n = history.size(-1) - 1, settings.no_repeat_ngram
    if written < len(markers.opening):
        log_probs.fill_(-inf)[..., markers.opening[written]] = 0
        return
    if written < settings.min_tokens:
        log_probs[..., markers.end] = -inf
    if 0 < n <= history.size(-1):
        ngrams = history.unfold(-1, n, 1)
        repeats = (ngrams[..., :-1] == ngrams[..., -1:, 1:]).all(-1)
        log_probs.scatter_add_(-1, ngrams[..., -1], torch.where(repeats, -inf, 0.0))


def _close_gaps(done: Tensor) -> Tensor:
    """The unfinished rows, ordered so that few must move: the last ones fill the gaps."""
    running = (~done).nonzero()[:, 0]
    kept = torch.arange(len(running), device=done.device)
    kept[done[: len(running)]] = running[running >= len(running)]
    return kept
