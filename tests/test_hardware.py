"""A GPU that torch cannot use, with a stand-in for its driver."""

import pytest
import torch

import tiny
from dialsumm import hardware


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
