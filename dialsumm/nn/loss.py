"""Losses over a large vocabulary."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

CACHED = 2**19  # logits that a CPU works through at once


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Summed, in fp32."""
    if logits.is_cpu and logits.numel() > CACHED:
        return _InPieces.apply(logits, labels, smoothing)
    return _summed(logits, labels, smoothing)


def disagreement(first: Tensor, second: Tensor) -> Tensor:
    """The mean of the KL divergences, each way, between two sets of logits. Summed, in fp32."""
    p, q = first.float().log_softmax(-1), second.float().log_softmax(-1)
    return ((p.exp() - q.exp()) * (p - q)).sum() / 2


def _summed(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    return F.cross_entropy(logits.float(), labels, reduction="sum", label_smoothing=smoothing)


class _InPieces(torch.autograd.Function):
    """A few rows at a time, gradient included, which spares five fp32 copies of all the logits."""

    @staticmethod
    def forward(context: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        gradient, losses, rows = torch.empty_like(logits), [], max(1, CACHED // logits.size(1))
        for x, y, out in zip(
            *(each.split(rows) for each in (logits, labels, gradient)), strict=True
        ):
            with torch.enable_grad():
                x = x.detach().float().requires_grad_()
                loss = _summed(x, y, smoothing)
            out.copy_(*torch.autograd.grad(loss, x))
            losses.append(loss.detach())
        context.save_for_backward(gradient)
        return torch.stack(losses).sum()

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, None, None]:
        return context.saved_tensors[0].mul_(upstream[0].item()), None, None
