import signal

import pytest
import torch

import cluster_worker
from dialsumm.runs.stages import predicting
from run_files import curves, weights
from short_runs import arguments


def test_a_signal_in_validation_stops_at_once_and_loses_no_step(
    pretrained, tmp_path, cli, monkeypatch
):
    whole, run = tmp_path / "whole", tmp_path / "run"
    cli("train", *arguments("unclipped", pretrained, whole))
    command = ["train", *arguments("unclipped", pretrained, run)]
    scores, turns = predicting.validation_scores, iter([True, False, True, False])

    def interrupted(outputs):
        if next(turns):
            signal.raise_signal(signal.SIGTERM)
            pytest.fail("validation went on")
        return scores(outputs)

    monkeypatch.setattr(predicting, "validation_scores", interrupted)
    for step in (3, 4):
        with pytest.raises(SystemExit, match="143"):
            cli(*command)
        assert (run / "checkpoints" / f"step-{step}" / "model.safetensors").exists()
    with cluster_worker.happening([(step / 4, "fail") for step in range(4)]):
        cli(*command)
    torch.testing.assert_close(weights(run), weights(whole), atol=1e-5, rtol=0)
    assert [each.keys() for each in curves(run)] == [each.keys() for each in curves(whole)]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
