"""int8 against floating point."""

import pytest
import torch
from torch import nn

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.nn.quantization import Int8Linear, usual_inputs

on_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
on_x86 = pytest.mark.skipif(
    torch.cuda.is_available() or not torch.cpu._is_avx2_supported(), reason="needs an x86 CPU alone"
)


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
