"""launch/slurm.sh, with stand-ins for Slurm's commands."""

import os
import signal
import subprocess
import sys
import time

import pytest

import tiny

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


@pytest.mark.slow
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
