"""Train a fastcoref checkpoint on little data, in minutes on a CPU.

fastcoref's own trainer opens a W&B run, computes in fp32 on a CPU, and finds mentions only by way
of its links, which takes far more steps. Here the mentions have a loss of their own.
"""

import random
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import get_linear_schedule_with_warmup

from dialsumm import hardware
from dialsumm.errors import UserError
from dialsumm.nn.weights import save_weights
from dialsumm.progress import progress_bar
from dialsumm.rewriting.coreference.corpora import Document
from dialsumm.rewriting.coreference.fcoref import HEAD, FCoref
from dialsumm.rewriting.coreference.sampling import Window, WindowSampler
from dialsumm.storage import atomically
from dialsumm_eval.common.errors import LoadError
from dialsumm_eval.common.pretrained import load_config, load_pretrained, load_tokenizer, loading
from dialsumm_eval.metrics.loading import max_length

COREF_HEAD = {"max_span_length": 20, "top_lambda": 0.4, "ffnn_size": 256, "dropout_prob": 0.1}
WINDOWS = (128, 192, 256, 384)  # tokens; a step has windows of one size, so nothing is padded
STEP_TOKENS = 768
ENCODER_LR, HEAD_LR = 6e-5, 5e-4
PRONOUN_WEIGHT = 4.0  # of `he` and `she`, against other mentions


def train_network(
    corpora: Sequence[Sequence[Document]], encoder: str, out: Path, steps: int, seed: int
) -> None:
    """Each corpus gives an equal share of the windows, whatever its size."""
    device, generator = hardware.default_device(), random.Random(seed)
    torch.manual_seed(seed)
    with loading(f"the encoder {encoder}", "Name a BERT or RoBERTa model.", UserError):
        config = load_config(encoder)
        if config.model_type not in ("bert", "roberta"):
            raise LoadError(f"it is a {config.model_type} model")
        tokenizer = load_tokenizer(encoder, config)
        config.coref_head, config.architectures = COREF_HEAD, ["FCorefModel"]
        config.attention_probs_dropout_prob = 0.0  # it would rule out fused attention on a CPU
        model = load_pretrained(FCoref, encoder, config, HEAD).to(device).train()
    sizes = [min(size, max_length(tokenizer, model.base_model)) for size in WINDOWS]
    config = model.config
    config.coref_head = COREF_HEAD | {"max_segment_len": max(sizes)}

    model.base_model.embeddings.requires_grad_(False)
    head = [weight for name, weight in model.named_parameters() if name.startswith(HEAD)]
    groups = [{"params": model.base_model.encoder.parameters()}, {"params": head, "lr": HEAD_LR}]
    optimizer = torch.optim.AdamW(groups, ENCODER_LR, betas=(0.9, 0.98), fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    precision = hardware.resolve_precision("auto", device)

    sources = [WindowSampler(documents) for documents in corpora]
    with progress_bar("Training", steps) as bar:
        for step in range(steps):
            size = generator.choice(sizes)
            examples = [
                sources[(step + row) % len(sources)].draw(tokenizer, size, generator)
                for row in range(STEP_TOKENS // size)
            ]
            ids = torch.tensor([example.ids for example in examples], device=device)
            with hardware.autocast(device, precision):
                scores = model.score(ids, torch.ones_like(ids))
            loss = _loss(examples, *scores)
            if not loss.isfinite():
                raise UserError(f"The loss is not finite at step {step + 1}. Try another --seed.")
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            bar.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
            bar.update()

    with atomically(out) as draft:
        config.save_pretrained(draft)
        save_weights(model, draft / "model.safetensors")
        tokenizer.save_pretrained(draft)


def _loss(
    examples: Sequence[Window], firsts: Tensor, lasts: Tensor, spans: Tensor, links: Tensor
) -> Tensor:
    """Per gold mention: the finding of mentions, and the marginal likelihood of antecedents."""
    entities = torch.zeros(spans.shape, dtype=torch.long)  # [b, n, n]; 0 for no mention
    weights = torch.ones(spans.shape[:2])
    for row, example in enumerate(examples):
        numbers: dict[str, int] = {}
        for first, last, entity in example.spans:
            if last - first < COREF_HEAD["max_span_length"]:
                entities[row, first, last] = numbers.setdefault(entity, len(numbers) + 1)
        weights[row, list(example.weighty)] = PRONOUN_WEIGHT
    entities, weights = entities.to(spans.device), weights.to(spans.device)
    finding = F.binary_cross_entropy_with_logits(spans, entities.bool().float(), reduction="sum")

    kept = entities[torch.arange(len(examples))[:, None], firsts, lasts]  # [b, k]
    same = ((kept[:, :, None] == kept[:, None, :]) & kept[:, :, None].bool()).tril(-1)
    gold = torch.cat([same, ~same.any(-1, keepdim=True)], -1)
    linking = -links.log_softmax(-1).masked_fill(~gold, -torch.inf).logsumexp(-1)
    total = finding / 2 + (linking * weights.gather(1, firsts)).sum()
    return total / entities.count_nonzero().clamp(min=1)
