"""A model's judgement of each sentence against the whole dialogue, which it reads in parts."""

import logging
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import batched
from math import inf
from pathlib import Path

from scipy.special import expit

from dialsumm_eval.common import pretrained
from dialsumm_eval.common.progress import progress_bar
from dialsumm_eval.common.sharing import Share, alone
from dialsumm_eval.corpus import Turns
from dialsumm_eval.faithfulness.critics import load_critic
from dialsumm_eval.faithfulness.verdicts import Claim, Evidence, Verdict, sentences

logger = logging.getLogger(__name__)

CONTEXT, SENTENCE = 0.72, 0.16  # of the model's length. The rest is for the question.
CHUNK = 64  # dialogues whose sentences are sorted into batches together
OVERLAP = 2  # turns that a part repeats, so that an answer is read with its question


class Checker:
    def __init__(self, name: str, device: str | None = None, share: Share = alone) -> None:
        """`name` is an encoder-decoder, a causal instruction model or an entailment classifier."""
        self.critic, self.share = load_critic(name, pretrained.choose_device(device)), share
        self.settings: dict[str, object] = {
            "checker": f"{Path(name).name}@{self.critic.fingerprint}",
            "by": self.critic.method,
        }

    def check(self, summaries: Sequence[str], dialogues: Sequence[Turns]) -> list[Verdict]:
        """A dialogue's summaries are checked together, and each distinct sentence once."""
        keys = [tuple((speaker, text) for speaker, text in turns) for turns in dialogues]
        split = list(map(sentences, summaries))
        asked: dict[Turns, dict[str, None]] = defaultdict(dict)
        for key, texts in zip(keys, split, strict=True):
            asked[key] |= dict.fromkeys(texts)

        def work(own: Sequence[Turns]) -> list[dict[str, Claim]]:
            claims: list[dict[str, Claim]] = []
            with progress_bar(logger, "Checking", len(own)) as bar:
                for chunk in batched(own, CHUNK):
                    claims += self._claims({turns: list(asked[turns]) for turns in chunk})
                    bar.update(len(chunk))
            return claims

        found = dict(zip(asked, self.share(work, list(asked)), strict=True))
        return [
            Verdict(tuple(found[key][text] for text in texts))
            for key, texts in zip(keys, split, strict=True)
        ]

    def _claims(self, asked: dict[Turns, list[str]]) -> Iterator[dict[str, Claim]]:
        """A sentence is judged by the part that affirms it most, and by its weakest piece."""
        parts = {turns: list(self._parts(turns)) for turns in asked}
        room = int(self.critic.length * SENTENCE)
        pieces = {text: self._fitted("", text, room) for each in asked.values() for text in each}
        pairs = [
            (part, piece)
            for turns, texts in asked.items()
            for text in texts
            for piece, _ in pieces[text]
            for part in parts[turns]
        ]
        answers = dict(zip(pairs, self.critic.answer(pairs).tolist(), strict=True))

        def support(turns: Turns, piece: str) -> float:
            yes, no = max((answers[part, piece] for part in parts[turns]), default=(-inf, 0))
            return float(expit(yes - no))

        for turns, texts in asked.items():
            find = Evidence(turns).turns_for
            yield {
                text: Claim(text, min(support(turns, x) for x, _ in pieces[text]), find(text))
                for text in texts
            }

    def _parts(self, turns: Turns) -> Iterator[str]:
        room = int(self.critic.length * CONTEXT)
        part: deque[tuple[str, int]] = deque()
        used = 0
        for speaker, text in turns:
            for line, size in self._fitted(speaker and f"{speaker}: ", text, room):
                if part and used + size > room:
                    yield "\n".join(each for each, _ in part)
                    while len(part) > OVERLAP or used > max(0, min(room // 4, room - size)):
                        used -= part.popleft()[1]
                part.append((line, size))
                used += size
        if part:
            yield "\n".join(each for each, _ in part)

    def _fitted(self, label: str, text: str, room: int) -> list[tuple[str, int]]:
        """The text after its label, with its size in tokens; in halves, if that is too much."""
        size, middle = self.critic.size(label + text) + 1, len(text) // 2
        if size <= room or not middle:
            return [(label + text, size)]
        if self.critic.size(label) > room // 2:  # a name with no end is text like any other
            return self._fitted("", label + text, room)
        cut = max(text.rfind(" ", middle // 2, middle + 1), 0) or middle
        halves = text[:cut], text[cut:].lstrip()
        return [piece for half in halves for piece in self._fitted(label, half, room)]
