"""launch/slurm.sh under a real Slurm of one node, which the test starts on loopback."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import tiny
from run_files import reached, saved, starts

pytestmark = [pytest.mark.slow, pytest.mark.service]

# Under pgid, as under the usual cgroup, no signal from Slurm reaches the training processes: each
# is a process group of its own.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller}
SlurmdPort={node}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket,cred_expire=5
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SchedulerParameters=sched_interval=2
SlurmdParameters=config_overrides
MpiDefault=none
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


@pytest.fixture(scope="module")
def slurm():
    """Runs a command of the cluster, and gives what it printed."""
    host = socket.gethostname().partition(".")[0]
    if not all(map(shutil.which, ("slurmctld", "slurmd", "munged"))) or os.getuid():
        pytest.skip("needs Slurm and MUNGE (Debian's slurm-wlm), and root")
    if socket.gethostbyname(host) != "127.0.0.1":
        pytest.skip("Slurm binds to the host's name, which is not loopback here")

    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ports = {"controller": tiny.free_port(), "node": tiny.free_port()}
        (home / "slurm.conf").write_text(CONFIGURATION.format(host=host, home=home, **ports))
        (home / "munge.key").touch(0o600)
        (home / "munge.key").write_bytes(os.urandom(128))
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = {"SLURM_CONF": str(home / "slurm.conf"), "PATH": path, "PROCESSES": "2"}
        environment = os.environ | tiny.ON_CPU | variables

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command, env=environment))
            stack.callback(daemon.terminate)

        def run(*command):
            words = list(map(str, command))
            return subprocess.check_output(words, env=environment, cwd=tiny.ROOT, text=True).strip()

        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={home}/munge.socket", *files)
        wait_until((home / "munge.socket").exists, 20)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: run("sinfo", "--noheader", "--format=%T") == "idle", 60)
        yield run
        run("scancel", "--partition=all")
        wait_until(lambda: not run("squeue", "--noheader"), 60)


def submit(slurm, bart, run, steps, *flags):
    options = [f"train.max_steps={steps}", f"train.validate_every={steps}", "train.log_every=1"]
    command = ["launch/slurm.sh", "sample/bart", *tiny.overrides(bart, run, *options)]
    return slurm(
        "sbatch", "--parsable", f"--output={run}.log", "--cpus-per-task=2", *flags, *command
    )


def state(slurm, job):
    shown = slurm("scontrol", "show", "job", job)
    return re.search(r"JobState=(\w+)", shown)[1], int(re.search(r"Restarts=(\d+)", shown)[1])


def test_a_job_saves_and_requeues_on_the_warning_and_on_sigterm_but_not_when_cancelled(
    slurm, bart, tmp_path
):
    run, stops = tmp_path / "run", []
    job = submit(slurm, bart, run, 99_999, "--time=2", "--signal=B:USR1@50")

    def ends_as(expected):
        wait_until(lambda: state(slurm, job) == expected)
        assert max(stops, default=0) < saved(run) == reached(run)
        stops.append(saved(run))

    ends_as(("PENDING", 1))  # by Slurm's own warning
    wait_until(lambda: reached(run) > stops[-1])
    slurm("scancel", "--batch", "--signal=TERM", job)
    ends_as(("PENDING", 2))
    wait_until(lambda: reached(run) > stops[-1])
    slurm("scancel", job)
    ends_as(("CANCELLED", 2))

    resumed = re.findall(r"Resuming after step (\d+)", (tmp_path / "run.log").read_text())
    assert list(map(int, resumed)) == stops[:2]
    assert [start["processes"] for start in starts(run)] == [2, 2, 2]


def test_a_job_that_finishes_is_not_requeued(slurm, bart, tmp_path):
    job = submit(slurm, bart, tmp_path / "run", 3)
    wait_until(lambda: state(slurm, job)[0] not in ("PENDING", "RUNNING", "COMPLETING"))
    assert state(slurm, job) == ("COMPLETED", 0)
    assert "ROUGE-1" in (tmp_path / "run.log").read_text()
