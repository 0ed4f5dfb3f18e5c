"""Beam search. It scores and stops as `transformers` does, and so finds the same tokens."""

from math import inf

import torch
from torch import Tensor

from dialsumm.config.decoding import DecodeSettings
from dialsumm.decoding.protocol import Decoder, Markers, Move, Reranker, Survivors
from dialsumm.errors import UserError

BLOCK = 128  # words


def beam_search(
    decoder: Decoder, sources: int, markers: Markers, settings: DecodeSettings, device: torch.device
) -> list[tuple[list[int], ...]]:
    """For each source, the best tokens of each stream: with the end token, unless cut short."""
    streams = [
        Beams(sources, markers, settings, decoder.reranker, device) for _ in range(decoder.streams)
    ]
    patience = 1 if device.type == "cpu" else 4  # asking a GPU what has finished stalls it

    for length in range(1, settings.max_tokens + 1):
        logits = decoder.step([beams.tokens[..., length - 1] for beams in streams])
        decoder.select([beams.extend(x, length) for beams, x in zip(streams, logits, strict=True)])

        done = torch.stack([beams.done for beams in streams]).all(0)
        if length % patience == 0 and done.any():
            survivors = Survivors(done)
            if not survivors:
                break
            decoder.keep(survivors)
            for beams in streams:
                beams.keep(survivors)
    return list(zip(*(beams.results() for beams in streams), strict=True))


class Beams:
    """The hypotheses of one stream, for all sources."""

    def __init__(
        self,
        sources: int,
        markers: Markers,
        settings: DecodeSettings,
        reranker: Reranker | None,
        device: torch.device,
    ) -> None:
        self.markers, self.settings, self.reranker = markers, settings, reranker
        with device:
            # Of the sources still being searched:
            self.active = torch.arange(sources)
            self.done = torch.zeros(sources, dtype=torch.bool)
            self.tokens = torch.full((sources, settings.beams, settings.max_tokens + 1), -1)
            self.scores = torch.full((sources, settings.beams), -inf)
            # Of all sources: the top finished scores, descending, and the best one's tokens.
            self.finished, self.best = self.scores.clone(), self.tokens[:, 0].clone()
            self.merit = torch.full((sources,), -inf)  # of that one
        self.tokens[..., 0], self.scores[:, 0] = markers.start, 0

    def extend(self, logits: Tensor, length: int) -> Move:
        """Grow the hypotheses to `length` tokens."""
        beams = self.settings.beams
        log_probs = logits.log_softmax(-1, dtype=torch.float32)
        self._constrain(log_probs, self.tokens[..., :length])

        # Twice as many candidates as beams: even if half of them end, enough go on.
        log_probs, words = _top(log_probs, min(2 * beams, log_probs.size(-1)))
        scores, picks = (self.scores[..., None] + log_probs).flatten(1).topk(2 * beams)
        parents = picks // words.size(-1)
        tokens = self.tokens.take_along_dim(parents[..., None], dim=1)
        tokens[..., length] = words.flatten(1).gather(1, picks)
        ended = (tokens[..., length] == self.markers.end) | (length == self.settings.max_tokens)

        # A candidate may finish only if it would have earned a beam.
        penalty = self.settings.penalty(length)
        ending = (scores / penalty).where(ended & ~self.done[:, None], -inf)[:, :beams]
        worst = self._finish(ending, tokens[:, :beams], length)

        self.scores, picks = scores.masked_fill(ended, -inf).topk(beams)
        self.tokens = tokens.take_along_dim(picks[..., None], dim=1)
        self.done |= ~(self.scores[:, 0] / penalty > worst)
        if self.settings.early_stopping:
            self.done |= worst > -inf
        return Move(parents.gather(1, picks), parents[:, 0], ended[:, 0])

    def keep(self, survivors: Survivors) -> None:
        state = self.active, self.done, self.tokens, self.scores
        self.active, self.done, self.tokens, self.scores = (x[survivors.rows] for x in state)

    def results(self) -> list[list[int]]:
        if not (self.finished[:, 0] + self.merit).isfinite().all():
            raise UserError(
                "The model's probabilities are not numbers. Its weights have diverged or are "
                "damaged, or they overflow at this precision: try the precision fp32."
            )
        return [[token for token in row if token >= 0] for row in self.best[:, 1:].tolist()]

    def _finish(self, scores: Tensor, tokens: Tensor, length: int) -> Tensor:
        """Record the candidates that end here, and return the lowest score still kept."""
        active, merits = self.active, scores
        if self.reranker:
            merits = self.reranker(active, tokens[..., 1 : length + 1]).where(scores > -inf, -inf)
        top, winners = merits.max(1)
        winner = tokens.take_along_dim(winners[:, None, None], dim=1)[:, 0]
        self.best[active] = winner.where((top > self.merit[active])[:, None], self.best[active])
        self.merit[active] = self.merit[active].maximum(top)
        both = torch.cat([self.finished[active], scores], 1)
        self.finished[active] = kept = both.topk(scores.size(1)).values
        return kept[:, -1]

    def _constrain(self, log_probs: Tensor, history: Tensor) -> None:
        """Rule out, in place, what may not follow `history` [sources, beams, start + written]."""
        markers, written, n = self.markers, history.size(-1) - 1, self.settings.no_repeat_ngram
        if written < len(markers.opening):
            log_probs.fill_(-inf)[..., markers.opening[written]] = 0
            return
        for token in (*markers.banned, *[markers.end] * (written < self.settings.min_tokens)):
            log_probs[..., token] = -inf
        if 0 < n <= history.size(-1):
            ngrams = history.unfold(-1, n, 1)
            repeats = (ngrams[..., :-1] == ngrams[..., -1:, 1:]).all(-1)
            log_probs.scatter_add_(-1, ngrams[..., -1], torch.where(repeats, -inf, 0.0))


def _top(x: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`topk`, which on a CPU is several times as slow as finding the blocks that must hold it."""
    blocks = x.size(-1) // BLOCK
    if not x.is_cpu or blocks < 4 * k:
        return x.topk(k)
    best = x.unfold(-1, BLOCK, BLOCK).amax(-1).topk(k).indices
    rest = torch.arange(blocks * BLOCK, x.size(-1)).expand(*x.shape[:-1], -1)
    places = torch.cat([(best[..., None] * BLOCK + torch.arange(BLOCK)).flatten(-2), rest], dim=-1)
    values, picks = x.gather(-1, places).topk(k)
    return values, places.gather(-1, picks)
