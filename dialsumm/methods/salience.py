"""Salience: how likely each word of a dialogue is to stand in its summary.

A linear head on the encoder learns that beside the summary itself. A search then keeps, of the
hypotheses that it finishes, the one with the highest expected ROUGE-1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

from dialsumm.data.tokens import Example
from dialsumm.methods.base import Method
from dialsumm.nn.packing import Packed, to_device

NO_WORD = 0  # the form of punctuation and of special tokens
UNSEEN = 0.2  # the chance given to a word that the dialogue lacks: about what pays for its place


class Salience(Method):
    def attach(self, network: Any) -> None:
        config, tokenizer = network.decoders[0].config, network.tokenizer
        tokenizer.indent = " "  # or a name would be other tokens at a line's start than within it
        self.add_head(config.d_model, tokenizer.vocabulary(config.vocab_size))

    def add_head(self, size: int, tokens: Sequence[str]) -> None:
        """`tokens` is the vocabulary, as text. Those that differ in case or space share a form."""
        words = [token.strip().lower() for token in tokens]
        self.forms = np.unique([word * word.isalnum() for word in words], return_inverse=True)[1]
        self.head = nn.Linear(size, 1)
        nn.init.zeros_(self.head.weight)
        nn.init.constant_(self.head.bias, -1.0)  # about a quarter of the words

    def files(self, network: Any) -> dict[str, nn.Module]:
        return {"salience.safetensors": self}

    def penalty(self, states: Tensor, examples: Sequence[Example]) -> Tensor:
        """Binary cross-entropy, summed over the sources' words."""
        forms = [self.forms[each.source.ids] for each in examples]
        kept = [np.isin(x, self.forms[e.targets[0]]) for x, e in zip(forms, examples, strict=True)]
        table = np.array([np.concatenate(kept), np.concatenate(forms) != NO_WORD], np.float32)
        labels, counted = to_device(table, states.device)
        logits = self.head(states)[:, 0].float()
        loss = F.binary_cross_entropy_with_logits(logits, labels, counted, reduction="sum")
        return self.settings.weight * loss

    def reranker(self, states: Tensor, packed: Packed) -> "ExpectedOverlap":
        """A word that a source has several times gets the highest of their chances."""
        forms, count = to_device(self.forms, states.device), len(packed.lengths)
        sources = to_device(np.arange(count).repeat(packed.lengths), states.device)
        found = self.head(states)[:, 0].float().sigmoid()
        chances = found.new_full((count, len(forms)), -1.0)
        chances.view(-1).scatter_reduce_(0, sources * len(forms) + forms[packed.ids], found, "amax")
        chances[:, NO_WORD] = 0
        return ExpectedOverlap(forms, chances.where(chances >= 0, UNSEEN), chances.relu().sum(1))


@dataclass(frozen=True)
class ExpectedOverlap:
    """ROUGE-1's F-measure, with expected values for the matches and the reference's length."""

    forms: Tensor  # [vocabulary]
    chances: Tensor  # [sources, forms]
    lengths: Tensor  # [sources]

    def __call__(self, sources: Tensor, tokens: Tensor) -> Tensor:
        words = self.forms[tokens].sort().values
        is_first = words != F.pad(words, (1, -1), value=NO_WORD)  # a repeat matches nothing more
        matches = (self.chances[sources[:, None, None], words] * is_first).sum(-1)
        both = (words != NO_WORD).sum(-1) + self.lengths[sources, None]
        return 2 * matches / both.clamp(min=1)
