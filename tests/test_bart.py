"""The packed BART against the `forward` of transformers."""

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

import tiny
from dialsumm import read
from dialsumm.models import packing
from dialsumm.models.dropout import dropout
from dialsumm.models.model import Card, Model
from dialsumm.settings import DecodeSettings


def padded(arrays, value, device):
    rows = [torch.from_numpy(array).long() for array in arrays]
    return pad_sequence(rows, batch_first=True, padding_value=value).to(device)


def assert_equals_transformers(model, examples, tolerance):
    network, device = model.network, model.network.device
    ids = padded([example.source.ids for example in examples], 1, device)
    labels = padded([example.target for example in examples], -100, device)
    expected = network.stock(input_ids=ids, attention_mask=ids != 1, labels=labels)
    logits = network.logits(examples)
    torch.testing.assert_close(logits, expected.logits[labels >= 0], atol=tolerance, rtol=1e-4)

    weights = list(network.parameters())
    loss = network(examples) / len(logits)
    torch.testing.assert_close(loss, expected.loss)
    theirs = torch.autograd.grad(expected.loss, weights)
    torch.testing.assert_close(
        torch.autograd.grad(loss, weights), theirs, atol=tolerance, rtol=1e-3
    )


@pytest.mark.parametrize("call_cost", [0, 10_000, 10**9], ids=["alone", "groups", "one group"])
def test_logits_and_gradients(bart, device, call_cost, monkeypatch):
    monkeypatch.setitem(packing.CALL_COST, device.type, call_cost)
    model = Model.load(bart, Card(), dropout=0.0)
    model.network.to(device).train()
    assert_equals_transformers(model, tiny.examples(model, tiny.ENGLISH[:9]), 1e-5)


def test_scaled_embeddings_and_an_output_bias(tmp_path):
    folder = tiny.build_bart(tmp_path, tiny.english_tokenizer(), scale_embedding=True)
    stock = Model.load(folder, Card()).network.stock
    stock.final_logits_bias.normal_()
    stock.save_pretrained(tmp_path / "biased")
    tiny.english_tokenizer().save_pretrained(tmp_path / "biased")
    model = Model.load(str(tmp_path / "biased"), Card())
    model.network.eval()
    assert_equals_transformers(model, tiny.examples(model, tiny.ENGLISH[:3]), 1e-5)


def test_pretrained_bart_on_real_dialogues(real_data):
    model = Model.load("facebook/bart-base", Card(), dropout=0.0)
    dialogues = read(real_data / "samsum" / "val.json")[:3]
    assert_equals_transformers(model, tiny.examples(model, dialogues), 2e-4)


def test_bf16_gradients_are_near_fp32(bart, device):
    model = Model.load(bart, Card(), dropout=0.0)
    network, examples = model.network.to(device).train(), tiny.examples(model, tiny.ENGLISH[:9])

    def gradient(low):
        with torch.autocast(device.type, torch.bfloat16, enabled=low):
            loss = network(examples)
        return torch.cat([g.flatten() for g in torch.autograd.grad(loss, network.parameters())])

    exact = gradient(low=False)
    assert 0 < (gradient(low=True) - exact).norm() / exact.norm() < 0.02


def test_steps_equal_teacher_forcing(bart, device):
    model = Model.load(bart, Card())
    network, examples = model.network.to(device).eval(), tiny.examples(model, tiny.ENGLISH[:3])
    targets = padded([example.target[:10] for example in examples], 1, device)
    inputs = torch.cat([torch.full_like(targets[:, :1], model.markers.start), targets], dim=1)
    with torch.no_grad():
        forced = network.logits(examples).split([len(example.target) for example in examples])
        decoder = network.start([example.source for example in examples], DecodeSettings(beams=1))
        stepped = torch.cat([decoder.step(inputs[:, [t]]) for t in range(10)], dim=1)
    torch.testing.assert_close(stepped, torch.stack([x[:10] for x in forced]), atol=1e-5, rtol=0)


def test_the_dropout_setting_reaches_every_dropout(tmp_path):
    rates = {"dropout": 0.3, "attention_dropout": 0.3, "activation_dropout": 0.3}
    folder = tiny.build_bart(tmp_path, tiny.english_tokenizer(), **rates)
    for rate, repeats in [(None, False), (0.0, True)]:
        model = Model.load(folder, Card(), dropout=rate)
        examples = tiny.examples(model, tiny.ENGLISH[:2])
        network = model.network.train()
        assert torch.equal(network.logits(examples), network.logits(examples)) == repeats


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_dropout_is_unbiased_and_follows_the_seed(rate):
    x = torch.ones(1001, 499, requires_grad=True)
    torch.manual_seed(0)
    first, second = dropout(x, rate), dropout(x, rate)
    assert (first == 0).float().mean() == pytest.approx(rate, abs=0.003)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(rate**2, abs=0.003)
    assert first.mean().item() == pytest.approx(1, abs=0.005)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    torch.manual_seed(0)
    assert torch.equal(dropout(x, rate), first)
