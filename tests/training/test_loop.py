"""The loop: exact resumption, and nothing lost."""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

import pytest
import torch
from filelock import FileLock
from safetensors.torch import load_file

import tiny
from dialsumm import UserError
from dialsumm.models.backbone import Backbone
from dialsumm.runs.stages import predicting
from tiny import contents

EVERY_STEP = ["train.log_every=1", "train.checkpoint_minutes=0"]


def weights(run):
    return load_file(run / "model" / "model.safetensors")


def saved_steps(run):
    return sorted(int(path.name[5:]) for path in run.glob("checkpoints/step-*"))


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="GPU kernels do not repeat bit for bit")
def test_killed_twice_in_the_second_epoch_it_ends_as_an_unbroken_run(bart, tmp_path):
    options = ["data.max_train=20", "train.batch_size=1", "model.dropout=0.2", *EVERY_STEP]
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    tiny.train("sample/bart-rac", bart, whole, *options)
    steps = tiny.metrics(whole)["training"][0]["step"]

    command = [sys.executable, "-m", "dialsumm", "train", "sample/bart-rac"]
    for step in (0.55 * steps, 0.7 * steps):
        with subprocess.Popen(command + tiny.overrides(bart, broken, *options)) as process:
            while max(saved_steps(broken), default=0) < step:
                assert process.poll() is None
                time.sleep(0.005)
            process.kill()
        assert saved_steps(broken)[-1] < steps
    tiny.train("sample/bart-rac", bart, broken, *options)

    torch.testing.assert_close(weights(broken), weights(whole), atol=0, rtol=0)
    losses = [tiny.metrics(run)["training"][0]["losses"] for run in (whole, broken)]
    assert losses[0] == losses[1]
    assert len(json.loads((broken / "run.json").read_text())["starts"]) == 3


@pytest.fixture
def from_step(monkeypatch):
    """Pass the loss through a function from a step on, counting from 1 at each call."""
    forward = Backbone.forward

    def install(first, change, last=10**9):
        steps = iter(range(1, 10**9))

        def changed(*arguments):
            loss = forward(*arguments)
            return change(loss) if first <= next(steps) <= last else loss

        monkeypatch.setattr(Backbone, "forward", changed)

    return install


def test_a_full_disk_and_a_half_written_checkpoint_lose_nothing(bart, tmp_path, from_step):
    options = ["train.max_steps=6", *EVERY_STEP]
    whole, run = tmp_path / "whole", tmp_path / "run"
    tiny.train("sample/bart", bart, whole, *options)

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    from_step(
        4, lambda loss: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1])) or loss
    )
    try:
        with pytest.raises(UserError, match=r"Could not write .*step-4"):
            tiny.train("sample/bart", bart, run, *options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in (run / "checkpoints").iterdir()] == ["step-3"]

    for draft in (".step-4.partial", ".step-9.partial"):  # as a kill while saving leaves them
        (run / "checkpoints" / draft).mkdir()
        (run / "checkpoints" / draft / "model.safetensors").write_text("half")
    from_step(4, lambda _: pytest.fail("more than the three remaining steps"))
    tiny.train("sample/bart", bart, run, *options)
    torch.testing.assert_close(weights(run), weights(whole), atol=1e-4, rtol=0)
    assert {path.name for path in (run / "checkpoints").iterdir()} == {
        "best-6.safetensors",
        "step-6",
    }


def test_a_loss_that_stays_nan_stops_the_run_at_its_last_good_checkpoint(bart, tmp_path, from_step):
    from_step(4, lambda loss: loss * torch.nan)
    with pytest.raises(UserError, match="not been finite since step 4"):
        tiny.train("sample/bart", bart, tmp_path, "train.max_steps=20", *EVERY_STEP)
    assert saved_steps(tmp_path) == [3]
    saved = load_file(tmp_path / "checkpoints" / "step-3" / "model.safetensors")
    assert all(weight.isfinite().all() for weight in saved.values())


@pytest.mark.parametrize("optimizer", ["adamw", "adagrad"])
def test_one_bad_step_is_skipped(bart, tmp_path, from_step, caplog, optimizer):
    from_step(4, lambda loss: loss * torch.inf)
    tiny.train("sample/bart", bart, tmp_path, "train.max_steps=4", f"train.optimizer={optimizer}")
    assert tiny.metrics(tmp_path)["training"][0]["best"][0]["step"] == 4
    assert all(weight.isfinite().all() for weight in weights(tmp_path).values())
    assert "Skipped 1 step" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["train.lr=0.5", "seed=1"], r"seed \(42 there, 1 here\), train.lr \(0.0001 there, 0.5"),
        (["rac.lambda=0.5"], r"rac.lambda \(None there"),
        ([f"data.path={Path(tiny.SAMPLE, 'zh')}"], "other data"),
    ],
)
def test_another_recipe_may_not_overwrite_a_run(bart, tmp_path, change, message):
    tiny.train("sample/bart", bart, tmp_path, "train.max_steps=1")
    before = contents(tmp_path)
    with pytest.raises(UserError, match=message):
        tiny.train("sample/bart", bart, tmp_path, "train.max_steps=1", *change)
    tiny.train("sample/bart", bart, tmp_path, "train.max_steps=1", "train.log_every=3")
    assert contents(tmp_path) == before


def test_a_failure_in_scoring_is_mended_without_training_again(bart, tmp_path, from_step):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(predicting, "describe", lambda *_: 1 / 0)
        tiny.train("sample/bart", bart, tmp_path, "train.max_steps=2")
    from_step(1, lambda _: pytest.fail("trained again"))
    tiny.train("sample/bart", bart, tmp_path, "train.max_steps=2", "eval.metrics=bleu")
    assert list(tiny.metrics(tmp_path)["test"]["final"]) == ["bleu"]
    with pytest.raises(UserError, match=r"eval\.metrics"):
        tiny.train("sample/bart", bart, tmp_path, "train.max_steps=2", "eval.metrics=rouge")


def test_five_bad_steps_between_two_reports_stop_the_run(bart, tmp_path, from_step):
    from_step(2, lambda loss: loss * torch.nan, last=6)
    with pytest.raises(UserError, match="since step 2"):
        tiny.train("sample/bart", bart, tmp_path, "train.max_steps=10")


def test_a_folder_in_use_or_with_the_users_files_is_refused(bart, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(UserError, match="going on now"):
        tiny.train("sample/bart", bart, tmp_path)
    (tmp_path / "model").mkdir()
    with pytest.raises(UserError, match="model, which no dialsumm run wrote"):
        tiny.train("sample/bart", bart, tmp_path)


def test_a_metric_that_cannot_load_fails_first_and_leaves_the_folder_free(
    bart, tmp_path, from_step
):
    from_step(1, lambda _: pytest.fail("training started"))
    missing = ["eval.metrics=bertscore", f"eval.bertscore_model={tmp_path}"]
    with pytest.raises(ValueError, match="Cannot load"):
        tiny.train("sample/bart", bart, tmp_path / "run", *missing)
    from_step(1, lambda loss: loss)
    assert tiny.train("sample/bart", bart, tmp_path / "run", "train.max_steps=1")


def test_the_best_model_is_kept_and_the_best_three_are_averaged(bart, tmp_path, monkeypatch):
    scores = iter([10, 40, 20, 30, 5])
    monkeypatch.setattr(predicting, "validation_scores", lambda _: {"rouge1": next(scores)})
    options = "train.max_steps=50 train.validate_every=10 train.keep_best=3 train.lr=1e-2"
    tiny.train("sample/bart", bart, tmp_path, *options.split(), "train.batch_size=2")

    metrics = tiny.metrics(tmp_path)
    assert [entry["step"] for entry in metrics["training"][0]["best"]] == [20, 40, 30]
    each = [scores["rouge1"] for scores in metrics["details"]["final"]["checkpoint_scores"]]
    assert len(set(each)) > 1
    assert metrics["test"]["final"]["rouge1"] == pytest.approx(fmean(each))
    name = "model.encoder.layers.0.fc1.weight"
    best = load_file(tmp_path / "checkpoints" / "best-20.safetensors")
    assert torch.equal(weights(tmp_path)[name], best[f"stock.{name}"])


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_learns(bart, tmp_path, precision):
    options = ["train.max_steps=20", "train.lr=3e-3", "train.batch_size=4"]
    options += [f"{section}.precision={precision}" for section in ("train", "decode")]
    if precision == "fp16" and not torch.cuda.is_available():
        with pytest.raises(UserError, match="needs a GPU"):
            tiny.train("sample/bart-rac", bart, tmp_path, *options)
        return
    tiny.train("sample/bart-rac", bart, tmp_path, *options)
    first, second = tiny.metrics(tmp_path)["training"][0]["losses"]
    assert second["loss"] < first["loss"] - 0.1
    assert (
        json.loads((tmp_path / "run.json").read_text())["starts"][0]["train_precision"] == precision
    )
