"""A new fastcoref network on a pretrained encoder, with its loss.

fastcoref's own trainer finds mentions only by way of their links, which takes far more steps. Here
the mentions have a loss of their own.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dialsumm import storage
from dialsumm.errors import LoadError
from dialsumm.nn.weights import save_weights
from dialsumm.rewriting.coreference.fcoref import HEAD, FCoref
from dialsumm.rewriting.coreference.sampling import MAX_SPAN, Window
from dialsumm_eval.common.pretrained import (
    load_config,
    load_pretrained,
    load_tokenizer,
    loading,
    max_length,
)

COREF_HEAD = {
    "max_span_length": MAX_SPAN,
    "top_lambda": 0.4,
    "ffnn_size": 256,
    "dropout_prob": 0.1,
}
WINDOWS = (128, 192, 256, 384)  # tokens
PRONOUN_WEIGHT = 4.0  # of `he` and `she`, against other mentions


class TrainableRanker(nn.Module):
    def __init__(self, encoder: str) -> None:
        super().__init__()
        with loading(f"the encoder {encoder}", "Name a BERT or RoBERTa model."):
            config = load_config(encoder)
            if config.model_type not in ("bert", "roberta"):
                raise LoadError(f"it is a {config.model_type} model")
            self.tokenizer = load_tokenizer(encoder, config)
            config.coref_head, config.architectures = COREF_HEAD, ["FCorefModel"]
            config.attention_probs_dropout_prob = 0.0  # it would rule out fused attention on a CPU
            self.model = model = load_pretrained(FCoref, encoder, config, HEAD)
        self.sizes = [min(size, max_length(self.tokenizer, model.base_model)) for size in WINDOWS]
        model.config.coref_head = COREF_HEAD | {"max_segment_len": max(self.sizes)}
        model.base_model.embeddings.requires_grad_(False)
        self.head = [weight for name, weight in model.named_parameters() if name.startswith(HEAD)]

    def forward(self, windows: Sequence[Window], progress: float = 1.0) -> Tensor:
        """The summed loss of finding mentions, and the marginal likelihood of their antecedents."""
        device = self.model.device
        ids = torch.tensor(np.stack([window.ids for window in windows]), device=device)
        firsts, lasts, spans, links = self.model.score(ids, torch.ones_like(ids))

        entities = torch.zeros(spans.shape, dtype=torch.long)  # [b, n, n]; 0 for no mention
        weights = torch.ones(ids.shape)
        for row, window in enumerate(windows):
            first, last, entity, is_he_or_she = torch.tensor(window.mentions).long().T
            entities[row, first, last] = entity
            weights[row, first[is_he_or_she.bool()]] = PRONOUN_WEIGHT
        entities, weights = entities.to(device), weights.to(device)
        is_mention = entities.bool().float()
        finding = F.binary_cross_entropy_with_logits(spans.float(), is_mention, reduction="sum")

        kept = entities[torch.arange(len(windows))[:, None], firsts, lasts]  # [b, k]
        same = ((kept[:, :, None] == kept[:, None, :]) & kept[:, :, None].bool()).tril(-1)
        gold = torch.cat([same, ~same.any(-1, keepdim=True)], -1)
        linking = -links.float().log_softmax(-1).masked_fill(~gold, -torch.inf).logsumexp(-1)
        return finding / 2 + (linking * weights.gather(1, firsts)).sum()

    def save(self, folder: Path) -> None:
        with storage.atomically(folder) as draft:
            self.model.config.save_pretrained(draft)
            save_weights(self.model, draft / "model.safetensors")
            self.tokenizer.save_pretrained(draft)
