"""The files in launch/, as users run them: on this machine's hardware, signalled and killed."""

import os
import random
import subprocess
import time
from contextlib import contextmanager, suppress
from functools import partial

import psutil
import pytest
import torch

import cluster_worker
import tiny
from dialsumm import UserError
from run_files import curves, reached, saved, starts, weights
from short_runs import arguments

ROOT = tiny.ROOT
GPUS = torch.cuda.device_count()
KILLS = int(os.environ.get("KILLS", 2))  # each takes a launch


@contextmanager
def launched(config, flags, command, environment=()):
    options = [f"--config_file={ROOT / config}", *flags.split(), "-m", "dialsumm", "train"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | dict(environment)
    with subprocess.Popen([*tiny.LAUNCHER, *options, *command], env=environment) as launcher:
        try:
            yield launcher
        finally:
            kill(launcher)


def kill(launcher):
    """With the processes that it started, as a node's failure would."""
    if launcher.poll() is None:
        started = psutil.Process(launcher.pid).children(recursive=True)
        for process in (*started, launcher):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        launcher.wait()


def wait_until(condition, launcher, pause=0.02):
    while not condition():
        assert launcher.poll() is None
        time.sleep(pause)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"ACCELERATE_USE_FSDP": "true"}, "DDP or ZeRO"),
        (
            {
                "ACCELERATE_USE_DEEPSPEED": "true",
                "ACCELERATE_DEEPSPEED_OFFLOAD_PARAM_DEVICE": "nvme",
            },
            "NVMe",
        ),
    ],
)
def test_what_is_not_supported_is_refused_before_any_work(
    bart, tmp_path, monkeypatch, variables, message
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UserError, match=message):
        tiny.train("sample/bart", bart, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_one_process_under_the_launcher_gets_every_core(bart, tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    options = tiny.overrides(bart, tmp_path, "train.max_steps=1")
    done = tiny.launch("-m", "dialsumm", "train", "sample/bart", *options, processes=1)
    cores = min(psutil.cpu_count(logical=False), len(psutil.Process().cpu_affinity()))
    assert f"CPU, {cores} thread" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "flags", "processes"),
    [("accelerate_config.yaml", "", GPUS or 1), ("launch/zero2.yaml", "--num_processes=2", 2)],
)
def test_sigterm_to_the_launcher_saves_the_step_under_way(
    bart, tmp_path, capfd, config, flags, processes
):
    options = ["train.max_steps=9999", "train.validate_every=9999", "train.log_every=1"]
    command = ["sample/bart", *tiny.overrides(bart, tmp_path, *options)]
    with launched(config, flags, command, tiny.ON_CPU if flags else {}) as launcher:
        wait_until(lambda: reached(tmp_path) >= 3, launcher)
        with pytest.raises(UserError, match="going on now"):
            tiny.train("sample/bart", bart, tmp_path, *options)
        assert not saved(tmp_path)
        before = reached(tmp_path)
        launcher.terminate()
        assert launcher.wait(25)
    assert before <= saved(tmp_path) == reached(tmp_path)
    assert [start["processes"] for start in starts(tmp_path)] == [processes]
    assert capfd.readouterr().err.count("Stopped by SIGTERM") == 1


@pytest.mark.slow
def test_a_node_that_cannot_reach_the_others_does_not_train_alone(bart, tmp_path):
    nodes = "--num_machines=2 --num_processes=2 --main_process_ip=127.0.0.1"
    nodes += f" --main_process_port={tiny.free_port()}"
    train = ["-m", "dialsumm", "train", "sample/bart", *tiny.overrides(bart, tmp_path)]
    with pytest.raises(AssertionError, match="one of several"):
        tiny.launch("--cpu", *nodes.split(), *train, processes=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "system"),
    [("zero2", "bart-rac"), ("zero3", "bart-rac"), ("offload", "bart-rac"), ("zero2", "pgn-both")],
)
def test_zero_trains_in_bf16_on_this_machine(pretrained, tmp_path, cli, config, system):
    """It takes over from plain training after 4 steps of 16, and must follow its losses."""
    options = ["train.precision=bf16", "decode.precision=bf16", "train.max_steps=16"]
    options += ["train.validate_every=8", "train.schedule=constant"]
    options += ["train.lr=3e-3", "train.optimizer=adamw"]
    options += ["pgn.coverage_from=0", "train.lr=1e-2"] if system == "pgn-both" else []
    plain, zero = tmp_path / "plain", tmp_path / "zero"
    cli("train", *arguments(system, pretrained, plain, *options))
    command = arguments(system, pretrained, zero, *options)
    with cluster_worker.happening([(3 / 16, "term")]), pytest.raises(SystemExit):
        cli("train", *command)
    with launched(f"launch/{config}.yaml", "", command) as launcher:
        assert launcher.wait(240) == 0

    start = starts(zero)[-1]
    assert start["strategy"].startswith("ZeRO") and start["train_precision"] == "bf16"
    assert start["processes"] == (GPUS or 1) and ("CPU" in start["hardware"]) == (not GPUS)
    expected, found = ([x["loss"] for x in curves(run) if "loss" in x] for run in (plain, zero))
    assert found == pytest.approx(expected, abs=0.05)
    assert sum(found[-3:]) / 3 < sum(found[4:7]) / 3 - 0.2
    assert {x.dtype for each in weights(zero).values() for x in each.values()} == {torch.float32}


@pytest.mark.slow
def test_processes_save_and_end_when_only_their_launcher_is_killed(bart, tmp_path):
    options = ["train.max_steps=9999", "train.validate_every=9999", "train.log_every=1"]
    command = ["sample/bart", *tiny.overrides(bart, tmp_path, *options)]
    with launched("launch/ddp.yaml", "--num_processes=2", command, tiny.ON_CPU) as launcher:
        wait_until(lambda: reached(tmp_path) >= 3, launcher)
        orphans = psutil.Process(launcher.pid).children()
        launcher.kill()
        launcher.wait()
    _, alive = psutil.wait_procs(orphans, timeout=20)
    alive = [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    for process in alive:
        process.kill()
    assert not alive
    assert saved(tmp_path) == reached(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("config", ["ddp", "zero3"])
def test_killed_at_random_moments_it_ends_as_an_unbroken_run(bart, tmp_path, config):
    """Two processes, with dropout. Every other kill is aimed at a file that is being written."""
    steps, generator = 8 * KILLS, random.Random(0)
    options = f"""train.max_steps={steps} train.validate_every=6 train.batch_size=4 train.lr=3e-3
        model.dropout=0.2 train.log_every=1 train.checkpoint_minutes=0 train.keep_best=2"""
    whole, broken = tmp_path / "whole", tmp_path / "broken"

    def start(run):
        command = ["sample/bart-rac", *tiny.overrides(bart, run, *options.split())]
        return launched(f"launch/{config}.yaml", "--num_processes=2", command, tiny.ON_CPU)

    def drafts(since):
        with suppress(FileNotFoundError):
            found = [*broken.glob(".*.partial"), *broken.glob("checkpoints/.*.partial")]
            return [path.name for path in found if path.stat().st_mtime > since]

    def paused_in_a_draft(processes, since):
        """Paused, they cannot finish the file before the kill lands."""
        if not drafts(since):
            return False
        for process in processes:
            process.suspend()
        if drafts(since):
            return True
        for process in processes:
            process.resume()
        return False

    moments = [*sorted(generator.sample(range(1, steps - 5), KILLS - 1)), steps]
    hit = []
    for number, step in enumerate(moments, 1):
        began, step = time.time(), min(max(step, saved(broken) + 1), steps)
        with start(broken) as launcher:
            wait_until(lambda step=step: saved(broken) >= step, launcher, pause=0.005)
            processes = psutil.Process(launcher.pid).children()
            if number % 2 == KILLS % 2:
                wait_until(partial(paused_in_a_draft, processes, began), launcher, pause=0.0005)
            else:
                time.sleep(generator.uniform(0, 0.15))
            for process in processes:
                process.kill()
        assert not (broken / "metrics.json").exists()
        hit += drafts(began) or []
    print(f"{len(hit)} of {KILLS} kills left a half-written file: {hit}")
    assert hit

    for run in (whole, broken):
        with start(run) as launcher:
            assert launcher.wait(500) == 0
    assert len(starts(broken)) == KILLS + 1
    torch.testing.assert_close(weights(broken), weights(whole), atol=0, rtol=0)
    assert curves(broken) == curves(whole)
    assert tiny.metrics(broken)["test"] == tiny.metrics(whole)["test"]
