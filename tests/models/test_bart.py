"""The packed BART against the `forward` of transformers."""

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

import tiny
from dialsumm import read
from dialsumm.nn import packing
from dialsumm.nn.dropout import dropout


def padded(arrays, value, device):
    rows = [torch.from_numpy(array).long() for array in arrays]
    return pad_sequence(rows, batch_first=True, padding_value=value).to(device)


def assert_equals_transformers(network, examples, tolerance):
    device = network.device
    ids = padded([example.source.ids for example in examples], 1, device)
    labels = padded([example.targets[0] for example in examples], -100, device)
    expected = network.stock(input_ids=ids, attention_mask=ids != 1, labels=labels)
    [logits] = network.teacher_forcing(examples).logits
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
    network = tiny.network(bart, dropout=0.0)
    network.to(device).train()
    assert_equals_transformers(network, tiny.examples(network, tiny.ENGLISH[:9]), 1e-5)


def test_scaled_embeddings_and_an_output_bias(tmp_path):
    folder = tiny.build_bart(tmp_path, tiny.english_tokenizer(), scale_embedding=True)
    stock = tiny.network(folder).stock
    stock.final_logits_bias.normal_()
    stock.save_pretrained(tmp_path / "biased")
    tiny.english_tokenizer().save_pretrained(tmp_path / "biased")
    network = tiny.network(str(tmp_path / "biased"))
    assert_equals_transformers(network, tiny.examples(network, tiny.ENGLISH[:3]), 1e-5)


@pytest.mark.slow
def test_pretrained_bart_on_real_dialogues(real_data):
    network = tiny.network("facebook/bart-base", dropout=0.0)
    dialogues = read(real_data / "samsum" / "val.json")[:3]
    assert_equals_transformers(network, tiny.examples(network, dialogues), 2e-4)


def test_the_dropout_setting_reaches_every_dropout(tmp_path):
    rates = {"dropout": 0.3, "attention_dropout": 0.3, "activation_dropout": 0.3}
    folder = tiny.build_bart(tmp_path, tiny.english_tokenizer(), **rates)
    for rate, repeats in [(None, False), (0.0, True)]:
        network = tiny.network(folder, dropout=rate)
        examples = tiny.examples(network, tiny.ENGLISH[:2])
        network.train()
        assert torch.equal(network(examples), network(examples)) == repeats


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
