"""R-Drop: two copies of each example, held to agree under different dropout."""

import pytest
import torch
from torch.nn import functional as F

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.config.training import TrainSettings
from dialsumm.models.transformer import Transformer
from dialsumm.runs.recipes import load_recipe

METHODS = [{"rac": {}}, {"both": {}}, {"salience": {}}]


@pytest.mark.parametrize("method", METHODS)
def test_the_loss_is_half_of_the_papers(bart, method):
    network = tiny.network(bart, dropout=0.3, roles=("user",), **method).train()
    network.objective = TrainSettings(r_drop=5)
    examples = sorted(tiny.examples(network, tiny.SUPPORT[:4]), key=lambda x: -len(x.source))
    torch.manual_seed(1)
    found = network(examples)

    torch.manual_seed(1)
    streams, likelihood = network.teacher_forcing([each for each in examples for _ in range(2)])
    divergence = 0
    for stream, logits in enumerate(streams):
        for example in examples:
            labels = torch.tensor(example.targets[stream]).long()
            p, q = logits[: 2 * len(labels)].log_softmax(-1).chunk(2)
            logits = logits[2 * len(labels) :]
            for x, y in ((p, q), (q, p)):
                likelihood += F.nll_loss(x, labels, reduction="sum")
                divergence += F.kl_div(x, y, reduction="sum", log_target=True)
    assert divergence > 1e-3 * likelihood
    torch.testing.assert_close(found, (likelihood + 5 / 2 * divergence) / 2)


@pytest.mark.parametrize("method", METHODS)
def test_without_dropout_it_changes_nothing(bart, method):
    network = tiny.network(bart, dropout=0.0, roles=("user",), **method).train()
    examples = tiny.examples(network, tiny.SUPPORT[:4])
    plain = network(examples)
    network.objective = TrainSettings(r_drop=5)
    torch.testing.assert_close(network(examples), plain)


def test_a_pass_holds_no_more_examples_than_without_it(bart, tmp_path, monkeypatch):
    teacher_forcing, sizes = Transformer.teacher_forcing, []

    def counted(network, examples, progress):
        sizes.append(len(examples))
        return teacher_forcing(network, examples, progress)

    monkeypatch.setattr(Transformer, "teacher_forcing", counted)
    data = tiny.write_data(tmp_path / "data", [{"dialogue": "Ann: hi", "summary": "Hi."}] * 8)
    example = tiny.examples(tiny.network(bart), dialsumm.read(data / "test.jsonl"))[0]
    options = [f"data.path={data}", "train.max_steps=1", "train.batch_size=8"]
    options.append(f"train.micro_batch_tokens={4 * example.size}")
    tiny.train("custom/bart", bart, tmp_path / "plain", *options)
    assert sizes == [4, 4]
    tiny.train("custom/bart", bart, tmp_path / "twice", *options, "train.r_drop=1")
    assert sizes[2:] == [4, 4, 4, 4]


@pytest.mark.parametrize("recipe", ["csds/pgn", "custom/rewriter"])
def test_it_is_refused_without_a_fixed_vocabulary(recipe):
    with pytest.raises(UserError, match="fixed vocabulary"):
        load_recipe(recipe, ["train.r_drop=1"])
