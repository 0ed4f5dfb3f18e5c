"""A model's judgement of each sentence against the whole dialogue, which it reads in parts."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from tqdm import tqdm

from dialsumm_eval.common import pretrained
from dialsumm_eval.common.sharing import Share, alone
from dialsumm_eval.corpus import Turns
from dialsumm_eval.faithfulness.critics import load_critic
from dialsumm_eval.faithfulness.verdicts import Claim, Evidence, Verdict, sentences

logger = logging.getLogger(__name__)

RESERVED = 0.25  # of the model's length, for a sentence and the question
OVERLAP = 2  # turns that a part repeats, so that an answer is read with its question

Dialogue = tuple[tuple[str, str], ...]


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
        keys = [tuple(map(tuple, turns)) for turns in dialogues]
        split = list(map(sentences, summaries))
        asked: dict[tuple, dict[str, None]] = defaultdict(dict)
        for key, texts in zip(keys, split, strict=True):
            asked[key] |= dict.fromkeys(texts)
        quiet = None if logger.isEnabledFor(logging.WARNING) else True  # None: but in a terminal

        def work(own: Sequence[Dialogue]) -> list[dict[str, Claim]]:
            bar = tqdm(own, desc="Checking", unit="dialogue", leave=False, disable=quiet)
            return [self._claims(turns, list(asked[turns])) for turns in bar]

        found = dict(zip(asked, self.share(work, list(asked)), strict=True))
        return [
            Verdict(tuple(found[key][text] for text in texts))
            for key, texts in zip(keys, split, strict=True)
        ]

    @torch.inference_mode()
    def _claims(self, turns: Dialogue, texts: list[str]) -> dict[str, Claim]:
        """A sentence is as well supported as it is by the part that supports it best."""
        evidence, best = Evidence(turns), torch.zeros(len(texts))
        for part in self._parts(turns) if texts else ():
            best = best.maximum(self.critic.support(part, texts))
        pairs = zip(texts, best.tolist(), strict=True)
        return {text: Claim(text, support, evidence.turns_for(text)) for text, support in pairs}

    def _parts(self, turns: Dialogue) -> Iterator[str]:
        room = int(self.critic.length * (1 - RESERVED))
        part: list[tuple[str, int]] = []
        for line, size in self._lines(turns, room):
            if sum(each for _, each in part) + size > room:
                yield "\n".join(text for text, _ in part)
                part = part[-OVERLAP:]
                while part and sum(each for _, each in part) > min(room // 4, room - size):
                    part.pop(0)
            part.append((line, size))
        if part:
            yield "\n".join(text for text, _ in part)

    def _lines(self, turns: Dialogue, room: int) -> Iterator[tuple[str, int]]:
        """With their sizes in tokens. Too long a turn becomes several, by the same speaker."""
        for speaker, text in turns:
            pending = [text]
            while pending:
                piece = pending.pop()
                line = f"{speaker}: {piece}" if speaker else piece
                if (size := len(self.critic.ids(line)) + 1) <= room or len(piece) < room // 4:
                    yield line, size
                else:
                    middle = len(piece) // 2
                    cut = max(piece.rfind(" ", middle // 2, middle), 0) or middle
                    pending += piece[cut:].lstrip(), piece[:cut]
