"""What a scheduler does to a job, with stand-ins for Slurm and for a GPU's driver."""

import os
import signal
import subprocess
import sys
import time

import pytest
import torch

import tiny
from dialsumm import hardware

ROOT = tiny.ROOT

COMMANDS = {
    "srun": 'while [[ $1 == --* ]]; do shift; done; echo $$ > task; SLURM_NODEID=0 exec "$@"',
    "scancel": 'kill -s "${1#--signal=}" "$(cat task)"',  # the task alone, as under cgroup
    "scontrol": 'if [[ $1 == show ]]; then echo localhost; else echo "$@" > told; fi',
    "squeue": "cat state",
    "accelerate": f'"{sys.executable}" trainer.py; exit $?',
}
TRAINER = """
import pathlib, signal, sys, time

def save(number, frame):
    time.sleep(0.2)
    pathlib.Path("saved").write_text(signal.Signals(number).name)
    sys.exit(128 + number)

signal.signal(signal.SIGUSR1, save)
signal.signal(signal.SIGTERM, save)
pathlib.Path("training").touch()
time.sleep(15)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Slurm runs on Linux")
@pytest.mark.parametrize("event", ["warning", "cancelling"])
def test_a_signal_to_slurms_task_alone_reaches_the_trainers(tmp_path, event):
    for name, body in COMMANDS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "trainer.py").write_text(TRAINER)
    (tmp_path / "state").write_text("RUNNING" if event == "warning" else "COMPLETING")
    names = ("JOB_ID", "JOB_NUM_NODES", "JOB_NODELIST", "CPUS_ON_NODE")
    environment = {f"SLURM_{name}": "1" for name in names}
    environment |= {"PATH": f"{tmp_path}:{os.defpath}", "CONFIG": str(ROOT / "launch/ddp.yaml")}

    with subprocess.Popen(["bash", ROOT / "launch/slurm.sh"], cwd=tmp_path, env=environment) as job:
        while not (tmp_path / "training").exists():
            assert job.poll() is None
            time.sleep(0.02)
        number = signal.SIGUSR1 if event == "warning" else signal.SIGTERM
        os.kill(job.pid if event == "warning" else int((tmp_path / "task").read_text()), number)
    assert job.returncode == 128 + number
    assert (tmp_path / "saved").read_text() == number.name
    told = [path.read_text() for path in tmp_path.glob("told")]
    assert told == ["requeue 1\n"] * (event == "warning")


@pytest.fixture
def old_driver(monkeypatch, tmp_path):
    """On a machine with one GPU. Gives a function that sets the job's variables."""

    def init():
        raise RuntimeError("The driver is too old (found version 12040). Much advice follows.")

    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr(hardware, "DEVICES", tmp_path, raising=False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", init)
    for name in ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID", "SLURM_GPUS_ON_NODE"):
        monkeypatch.delenv(name, raising=False)

    def set_variables(settings):
        for setting in settings.split():
            monkeypatch.setenv(*setting.split("="))

    return set_variables


@pytest.mark.parametrize(
    "job", ["", "CUDA_VISIBLE_DEVICES=2,3", "SLURM_JOB_ID=1 SLURM_GPUS_ON_NODE=4"]
)
def test_a_job_whose_gpus_are_unusable_is_refused(old_driver, cli, bart, tmp_path, job):
    old_driver(job)
    run = tmp_path / "run"
    with pytest.raises(SystemExit, match=r"too old \(found version 12040\)\)\. Install a build"):
        cli("train", "sample/bart", *tiny.overrides(bart, run, "train.max_steps=1"))
    with pytest.raises(SystemExit, match="cannot use it"):
        cli("train-resolver", tmp_path, "--out", run)
    assert not run.exists()


@pytest.mark.parametrize(
    "job",
    [
        "CUDA_VISIBLE_DEVICES= SLURM_JOB_ID=1 SLURM_GPUS_ON_NODE=4",
        "CUDA_VISIBLE_DEVICES=-1",
        "CUDA_VISIBLE_DEVICES=0 ACCELERATE_USE_CPU=true",
        "SLURM_JOB_ID=1",
    ],
)
def test_the_cpu_may_be_chosen(old_driver, job):
    old_driver(job)
    hardware.refuse_unusable_gpus()
