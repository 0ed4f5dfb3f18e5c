"""`dialsumm.train`, and several seeds in one command."""

import json
import logging
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import torch
from accelerate import Accelerator

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.config.overrides import as_overrides
from dialsumm.models.backbone import Backbone
from dialsumm.runs.seeds import plan_runs

SHORT = ["train.max_steps=2", "train.batch_size=2", "train.lr=1e-2", "data.max_eval=2"]


@pytest.fixture
def train(bart):
    def run(folder, **more):
        quick = dict(each.split("=") for each in tiny.overrides(bart, folder, *SHORT))
        python = {"output_dir": folder, "eval.metrics": ("rouge",), "train.lr": 1e-2}
        return dialsumm.train("sample/bart", quick | python | more)

    return run


def test_it_trains_in_one_precision_after_another_and_leaves_the_hosts(train, tmp_path):
    own = Accelerator(mixed_precision="bf16")
    with torch.no_grad():
        first = train(tmp_path / "fp32")
    assert own.mixed_precision == "bf16"
    second = train(tmp_path / "bf16", train={"precision": "bf16"})
    starts = [json.loads((run.path / "run.json").read_text())["starts"] for run in (first, second)]
    assert [start["train_precision"] for [start] in starts] == ["fp32", "bf16"]

    assert first.scores == tiny.metrics(tmp_path / "fp32")["test"]
    assert f"{first.scores['final']['rouge1']:.2f}" in repr(first)
    assert dialsumm.load(first).roles == ["final"]


@pytest.mark.parametrize("key", ["decode.min_tokens", "tune.min_tokens"])
def test_a_minimum_that_the_model_has_no_room_for_is_refused(train, bart, tmp_path, key):
    positions = json.loads(Path(bart, "config.json").read_text())["max_position_embeddings"]
    with pytest.raises(UserError, match=f"{key} must be below the model's {positions} "):
        train(tmp_path, **{key: positions, "decode.max_tokens": positions + 1})
    assert not (tmp_path / "checkpoints").exists()


def test_threads_take_turns_and_leave_the_hosts_output_alone(train, tmp_path, monkeypatch):
    forward, outputs = Backbone.forward, set()
    monkeypatch.setattr(Backbone, "forward", lambda *x: outputs.add(sys.stdout) or forward(*x))
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(train, [tmp_path / "one", tmp_path / "two"]))
    one, two = (run.metrics[0]["training"][0]["losses"][-1]["loss"] for run in runs)
    assert one == pytest.approx(two)
    assert outputs == {sys.stdout}


def test_progress_is_shown_for_the_time_of_the_call(tmp_path, capsys, monkeypatch):
    logger = logging.getLogger("dialsumm")
    logger.setLevel(logging.NOTSET)
    monkeypatch.setattr(logger, "propagate", False)  # to pytest's own handlers
    dialsumm.train("samsum/lead3", lead3(tmp_path))
    assert "Running on 1 x" in capsys.readouterr().err
    assert (logger.level, logger.handlers) == (logging.NOTSET, [])


@pytest.mark.parametrize("level", [logging.INFO, logging.WARNING, logging.ERROR])
def test_the_hosts_logging_level_holds(tmp_path, caplog, level):
    logging.getLogger("dialsumm").setLevel(logging.NOTSET)
    with caplog.at_level(level):
        caplog.handler.setLevel(logging.NOTSET)  # as `basicConfig` leaves its own
        dialsumm.train("samsum/lead3", lead3(tmp_path))
    assert ("Running on 1 x" in caplog.text) == (level == logging.INFO)


def test_a_finished_run_serves_as_a_path_among_the_overrides(tmp_path):
    run = dialsumm.train("samsum/lead3", lead3(tmp_path))
    for given in ({"iur.model": run}, {"iur": {"model": run}}):
        _, [recipe] = plan_runs("sample/rewritesum", as_overrides(given))
        assert recipe.iur.model == str(tmp_path)


@pytest.mark.parametrize("seeds", [np.arange(1, 3), list(np.arange(1, 3))])
def test_seeds_may_come_from_numpy(seeds):
    _, recipes = plan_runs("sample/bart", as_overrides({"seed": seeds}))
    assert [recipe.seed for recipe in recipes] == [1, 2]


def lead3(folder):
    return {"data.path": tiny.SAMPLE / "en", "eval.metrics": "rouge", "output_dir": folder}


def test_seeds_get_a_folder_each_resume_and_are_averaged(train, cli, tmp_path, monkeypatch):
    forward, steps = Backbone.forward, []

    def interrupted(*arguments):
        steps.append(arguments)
        if len(steps) == 3:
            signal.raise_signal(signal.SIGINT)
        return forward(*arguments)

    monkeypatch.setattr(Backbone, "forward", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, seed=[1, 2])
    both = train(tmp_path, seed=range(1, 3))
    assert len(steps) == 4
    assert both.runs == [tmp_path / "seed-1", tmp_path / "seed-2"]

    each = [tiny.metrics(run)["test"]["final"]["rouge1"] for run in both.runs]
    assert each[0] != each[1]
    assert both.scores["final"]["rouge1"] == fmean(each)
    printed = cli("train", both.runs[0] / "recipe.yaml", "seed=1,2", f"output_dir={tmp_path}")
    assert re.search(rf"mean of 2 seeds +{fmean(each):.2f} ", printed)
    assert printed in cli("leaderboard", tmp_path, "--out", tmp_path / "board")
    with pytest.raises(UserError, match=r"a run for each seed\. Name one, such as .*seed-1"):
        dialsumm.load(both.path)
    with pytest.raises(UserError, match=r"Take one of `\.runs`"):
        dialsumm.load(both)


@pytest.mark.parametrize(
    ("seeds", "folders"),
    [("7", ["out"]), ("7,", ["out/seed-7"]), ("[2, 1, 02]", ["out/seed-2", "out/seed-1"])],
)
def test_the_folders_of_seeds(seeds, folders):
    _, recipes = plan_runs("sample/bart", ["seed=3,4", "output_dir=out", f"--seed={seeds}"])
    assert [recipe.output_dir for recipe in recipes] == folders


@pytest.mark.parametrize("seeds", ["1,two", "1,,2", "[]", "1,-1"])
def test_every_seed_is_checked_before_any_work(seeds):
    with pytest.raises(UserError, match="seed cannot be"):
        plan_runs("sample/bart", [f"seed={seeds}"])


@pytest.mark.slow
def test_seeds_and_patience_on_two_processes(bart, tmp_path):
    """At a rate too low to change a summary, the second validation is no better than the first."""
    options = "seed=1,2 train.max_steps=9 train.validate_every=2 train.patience=1 train.lr=1e-12"
    overrides = tiny.overrides(bart, tmp_path, *SHORT, *options.split())
    done = tiny.launch("-m", "dialsumm", "train", "sample/bart", *overrides)
    assert done.stdout.count("ROUGE-1") == 1
    assert done.stderr.count("Stopped early, at step 4 of 9") == 2
    assert [tiny.metrics(run)["training"][0]["step"] for run in tmp_path.iterdir()] == [4, 4]
