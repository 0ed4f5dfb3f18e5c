"""Two processes against one. A launch is dear, so one serves both tests."""

import json
from types import SimpleNamespace

import pytest
import torch

import gradient_worker
import tiny
from run_files import curves, weights
from short_runs import ADAGRAD

# Steps of 3, 3 and 1 examples: uneven shares, then an idle rank. Two more follow the validation.
OPTIONS = f"""data.max_train=7 data.max_eval=5 data.roles=final train.batch_size=3 train.max_steps=5
    train.log_every=1 model.dropout=0 {ADAGRAD}""".split()


@pytest.fixture(scope="module")
def two(bart, tmp_path_factory):
    root = tmp_path_factory.mktemp("two")
    train = ["sample/bart-rac", *tiny.overrides(bart, root / "run", *OPTIONS)]
    done = tiny.launch(gradient_worker.__file__, bart, root / "ranks.pt", *train)
    return SimpleNamespace(found=torch.load(root / "ranks.pt"), run=root / "run", done=done)


def test_one_batch_two_passes_and_two_ranks_give_the_gradient_of_transformers(bart, two):
    for lengths in gradient_worker.TARGET_LENGTHS:
        expected = gradient_worker.by_transformers(bart, lengths)
        torch.testing.assert_close(gradient_worker.gradient(bart, lengths, budget=10**6), expected)
        torch.testing.assert_close(gradient_worker.gradient(bart, lengths, budget=1), expected)
        torch.testing.assert_close(two.found[lengths], expected)
    assert two.found["shared"] == [list(range(n)) for n in (1, 5, 8)]


def test_across_a_validation_two_ranks_reach_the_weights_and_summaries_of_one(bart, two, tmp_path):
    tiny.train("sample/bart-rac", bart, tmp_path, *OPTIONS)
    assert [entry["step"] for entry in curves(two.run) if "loss" not in entry] == [3, 5]
    torch.testing.assert_close(weights(two.run), weights(tmp_path), atol=2e-5, rtol=0)
    written = [(run / "predictions" / "test.jsonl").read_text() for run in (tmp_path, two.run)]
    assert written[0] == written[1]
    assert len({json.loads(line)["id"] for line in written[1].splitlines()}) == 5
    assert two.done.stderr.count("A larger train.batch_size") == 1
    assert two.done.stdout.count("ROUGE-1") == 1
