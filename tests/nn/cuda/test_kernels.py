"""Each GPU kernel against the plain formula in fp32."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

if not torch.cuda.is_available():
    pytest.skip("needs a GPU", allow_module_level=True)

from dialsumm.nn.cuda.kernels.cached_attention import attend_cached
from dialsumm.nn.cuda.kernels.gelu import GeluDropout
from dialsumm.nn.cuda.kernels.norm import add_and_norm

HALVES = pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])


def noise(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda").to(dtype).requires_grad_()


def assert_near(found, expected):
    for x, y in zip(found, expected, strict=True):
        assert (x.float() - y.float()).norm() < 0.01 * y.float().norm()


def kept_by(function, rate):
    """The scales that a kernel's dropout draws after `manual_seed(1)`."""
    torch.manual_seed(1)
    kept = function()
    assert kept.float().mean().item() == pytest.approx(1 - rate, abs=0.01)
    assert not rate or len(kept.unique(dim=0)) > 0.9 * len(kept)
    torch.manual_seed(1)
    return kept / (1 - rate)


@HALVES
@pytest.mark.parametrize("rate", [0.0, 0.3])
def test_gelu_and_dropout(dtype, rate):
    torch.manual_seed(0)
    x, upstream = noise(301, 200, dtype=dtype), noise(301, 200, dtype=dtype)
    scales = kept_by(lambda: GeluDropout.apply(torch.ones_like(x), rate) > 0, rate)
    ours, plain = GeluDropout.apply(x, rate), F.gelu(x.float()) * scales
    assert_near(*([y, *torch.autograd.grad(y, x, upstream)] for y in (ours, plain)))


@HALVES
@pytest.mark.parametrize(("size", "rate"), [(1024, 0.1), (768, 0.0), (72, 0.3)])
def test_add_and_norm(dtype, size, rate):
    torch.manual_seed(0)
    x, update, norm = noise(1100, size), noise(1100, size, dtype=dtype), nn.LayerNorm(size).cuda()
    zeros, ones = torch.zeros_like(x), torch.ones_like(update)
    scales = kept_by(lambda: add_and_norm(zeros, ones, norm, rate)[0] >= 0, rate)
    norm.weight.data, norm.bias.data = noise(2, size).detach()
    upstream = noise(1100, size), noise(1100, size, dtype=dtype)

    torch.manual_seed(1)
    ours, plain = add_and_norm(x, update, norm, rate), norm(x + update * scales)
    leaves = x, update, *norm.parameters()
    pairs = ours, (plain, plain.to(dtype))
    assert_near(*([*ys, *torch.autograd.grad(ys, leaves, upstream)] for ys in pairs))


@HALVES
@pytest.mark.parametrize(("beams", "size"), [(1, 16), (4, 64), (17, 40)])
@torch.no_grad()
def test_cached_attention(dtype, beams, size):
    torch.manual_seed(0)
    spans = [(200, 100), (0, 17), (20, 0), (40, 64)]
    q, *new = noise(3, len(spans) * beams, 3, size, dtype=dtype)
    cache = noise(2, 300, 3, size, dtype=dtype)
    mask = torch.rand(len(spans), beams, 110, device="cuda") < 0.1
    mask[:, :, 5] = True

    def plain(cache, mask):
        for queries, (first, count), seen in zip(q.split(beams), spans, mask, strict=True):
            k, v = cache[:, first : first + count].float()
            scores = torch.einsum("bhd,shd->hbs", queries.float(), k) * size**-0.5
            weights = scores.where(seen[:, :count], -torch.inf).softmax(-1)
            yield torch.einsum("hbs,shd->bhd", weights, v)

    table, stored = torch.tensor(spans, device="cuda"), cache.clone()
    found = attend_cached(q, cache, table, beams)
    assert_near([found], [torch.cat(list(plain(cache, torch.ones_like(mask))))])

    for (first, count), rows in zip(spans, torch.stack(new).split(beams, 1), strict=True):
        if count:
            stored[:, first + count - beams : first + count] = rows
    found = attend_cached(q, cache, table, beams, new, mask.to(torch.int8))
    assert torch.equal(cache, stored)
    assert_near([found], [torch.cat(list(plain(stored, mask)))])
