"""The loss in pieces against the plain computation."""

import pytest
import torch
from torch.nn import functional as F

from dialsumm.nn import loss


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_cross_entropy_in_pieces(smoothing):
    torch.manual_seed(0)
    logits, labels = torch.randn(23, 50_000, requires_grad=True), torch.randint(50_000, (23,))
    ours = loss.cross_entropy(logits, labels, smoothing) / 7
    plain = F.cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing) / 7
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each, logits) for each in (ours, plain)))
