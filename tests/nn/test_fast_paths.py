"""Each shortcut against the plain computation."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.decoding.search import _top
from dialsumm.decoding.workers import side_by_side
from dialsumm.nn import loss
from dialsumm.nn.quantization import Int8Linear, usual_inputs

on_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
on_x86 = pytest.mark.skipif(
    torch.cuda.is_available() or not torch.cpu._is_avx2_supported(), reason="needs an x86 CPU alone"
)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_cross_entropy_in_pieces(smoothing):
    torch.manual_seed(0)
    logits, labels = torch.randn(23, 50_000, requires_grad=True), torch.randint(50_000, (23,))
    ours = loss.cross_entropy(logits, labels, smoothing) / 7
    plain = F.cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing) / 7
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(each, logits) for each in (ours, plain)))


@pytest.mark.parametrize("words", [8 * 1024, 50_265])
def test_the_top_words_by_blocks(words):
    torch.manual_seed(0)
    x = torch.randn(3, 4, words)
    x[0, 0, -3:], x[1, 1, :8] = torch.arange(10.0, 13), torch.arange(10.0, 18)
    torch.testing.assert_close(_top(x, 8), tuple(x.topk(8)), atol=0, rtol=0)


@on_x86
def test_int8_is_close_and_no_row_changes_another():
    torch.manual_seed(0)
    layer, x = nn.Linear(256, 96), torch.randn(9, 256) * torch.logspace(-2, 3, 9)[:, None]
    x[4] = 0
    quantized = Int8Linear(layer, None, torch.float32, rows=8)
    found, expected = quantized(x), layer(x)
    assert ((found - expected).norm(dim=1) < 0.02 * expected.norm(dim=1)).all()
    assert torch.equal(found, torch.cat([quantized(row[None]) for row in x]))


@on_x86
def test_int8_withstands_a_huge_channel_that_it_has_seen():
    torch.manual_seed(0)
    layer, x = nn.Linear(256, 96), torch.randn(32, 256)
    x[:, 7] *= 200
    layer.weight.data[:, 7] /= 200
    seen = usual_inputs(layer, lambda: layer(x[:16]))[layer]
    blind, evened = (
        (Int8Linear(layer, usual, torch.float32, rows=8)(x[16:]) - layer(x[16:])).norm()
        for usual in (None, seen)
    )
    assert evened < blind / 2


@on_x86
def test_int8_writes_what_a_trained_model_has_learnt(trained):
    exact, rounded = (
        dialsumm.load(trained, x).summarize(tiny.ENGLISH[:12]) for x in ("fp32", "int8")
    )
    assert len(set(exact)) > 6
    assert sum(map(str.__eq__, exact, rounded)) >= 10


@on_x86
@pytest.mark.parametrize("system", ["pgn-both", "bertabs-rac", "t5-rac"])
def test_every_backbone_decodes_in_int8(system, pretrained, tmp_path):
    name, _, method = system.partition("-")
    options = ["data.name=sample", "decode.precision=int8", "train.max_steps=1"]
    recipe = f"tweetsumm/{name.replace('t5', 'bart')}-{method}"
    tiny.train(recipe, pretrained["en"].get(name), tmp_path, *options)
    assert len((tmp_path / "predictions" / "test.jsonl").read_text().splitlines()) == 8


@on_a_gpu
def test_a_gpu_refuses_int8(bart):
    with pytest.raises(UserError, match="not for a GPU"):
        dialsumm.load(bart, "int8")


def test_workers_keep_the_order_and_give_back_the_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        found = list(side_by_side(lambda n: (n, torch.get_num_threads()), range(5), workers=2))
        assert (found, torch.get_num_threads()) == ([(n, 2) for n in range(5)], 4)
    finally:
        torch.set_num_threads(before)
