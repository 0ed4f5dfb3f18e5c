"""Locks on a disk without `flock`, whose holders are on another node."""

import errno
import fcntl
import os
import signal
import socket
import time
from contextlib import contextmanager
from multiprocessing import get_context

import pytest

from dialsumm import UserError, locks
from dialsumm.rewriting import cache
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.recipes import load_recipe
from dialsumm.sweep.worker import work
from formula_sweeps import column, formula


@pytest.fixture(autouse=True)
def no_flock(monkeypatch, request):
    def flock(*_):
        raise OSError(getattr(request, "param", errno.ENOSYS), "No flock here")

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.7)
    monkeypatch.setattr(locks, "HEARTBEAT_SECONDS", 0.05)


@contextmanager
def on_another_node(hold):
    """`hold` gets a function that never returns. The process is killed when the block ends."""
    context = get_context("fork")
    reader, writer = context.Pipe()

    def main():
        socket.gethostname = lambda: "another-node"
        hold(lambda *_: (writer.send(None), time.sleep(60)))

    process = context.Process(target=main)
    process.start()
    try:
        assert reader.poll(30)
        yield process
    finally:
        process.kill()
        process.join()


def claim(folder, stay=lambda: None):
    with RunFolder(folder).claimed(load_recipe("sample/bart"), {}):
        stay()


@pytest.mark.parametrize("no_flock", [errno.ENOSYS, errno.ENOLCK], indirect=True)
def test_a_runs_folder_is_taken_over_only_from_the_dead(tmp_path):
    with on_another_node(lambda stay: claim(tmp_path, stay)):
        time.sleep(locks.LEASE_SECONDS)
        with pytest.raises(UserError, match="going on now"):
            claim(tmp_path)
    claim(tmp_path)


def test_the_cache_does_not_wait_for_the_dead(tmp_path, monkeypatch):
    monkeypatch.setenv("DIALSUMM_CACHE", str(tmp_path))
    with on_another_node(lambda stay: cache.cached("test", "key", stay)):
        pass
    assert cache.cached("test", "key", lambda: 7) == 7


def test_a_worker_leaves_a_live_trial_alone_and_takes_over_a_dead_one(ledger):
    sweep = ledger()
    with on_another_node(lambda stay: work(sweep, stay)):
        work(sweep, formula)
        assert column(sweep, "state") == ["running", "finished", "finished"]
    work(sweep, formula)
    assert column(sweep, "state") == ["finished"] * 3


def test_a_holder_that_slept_through_its_lease_ends(tmp_path):
    with on_another_node(lambda stay: claim(tmp_path, stay)) as sleeper:
        os.kill(sleeper.pid, signal.SIGSTOP)
        claim(tmp_path)
        os.kill(sleeper.pid, signal.SIGCONT)
        sleeper.join(10)
        assert sleeper.exitcode == 1
