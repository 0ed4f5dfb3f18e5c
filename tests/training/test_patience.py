"""Stopping early, when validation no longer improves."""

import signal

import pytest
import torch
from safetensors.torch import load_file

import tiny
from dialsumm.runs.stages import predicting
from dialsumm.training.checkpoints import Checkpoints

OPTIONS = "train.max_steps=20 train.validate_every=2 train.batch_size=2 train.patience=2"
SCORES = [10, 5, 30, 30, 20]  # one lapse is forgiven, and a tie is no gain


@pytest.fixture
def train(bart, monkeypatch):
    """With these validation scores. One more validation fails the test."""

    def run(folder, scores):
        left = list(scores)
        monkeypatch.setattr(predicting, "validation_scores", lambda _: {"rouge1": left.pop(0)})
        tiny.train("sample/bart", bart, folder, *OPTIONS.split(), "data.max_eval=1")
        return tiny.metrics(folder)["training"][0]

    return run


def test_it_stops_and_keeps_only_the_best_weights(train, tmp_path):
    training = train(tmp_path, SCORES)
    assert (training["step"], training["best"][0]["step"]) == (10, 8)
    kept = {path.name for path in (tmp_path / "checkpoints").rglob("*.*")}
    assert kept == {"best-8.safetensors", "progress.json"}


@pytest.mark.skipif(torch.cuda.is_available(), reason="GPU kernels do not repeat bit for bit")
def test_a_resumed_run_counts_on_and_a_stopped_one_trains_no_more(train, tmp_path, monkeypatch):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    expected, add = train(whole, SCORES), Checkpoints.add_validation

    def add_and_stop(checkpoints, progress):
        add(checkpoints, progress)
        if progress.step in (8, 10):
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Checkpoints, "add_validation", add_and_stop)
    for scores in (SCORES[:4], SCORES[4:]):
        with pytest.raises(SystemExit):
            train(broken, scores)
    assert train(broken, []) | {"seconds": 0} == expected | {"seconds": 0}
    weights = [load_file(run / "model" / "model.safetensors") for run in (broken, whole)]
    torch.testing.assert_close(*weights, atol=0, rtol=0)
