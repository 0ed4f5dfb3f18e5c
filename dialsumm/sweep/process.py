"""Each trial has a process of its own, so that no crash and no leak outlives it."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

from dialsumm import locks
from dialsumm.errors import first_line

# Imported once, and forked for each trial. None of them may start CUDA, which survives no fork.
SLOW_IMPORTS = ["dialsumm.runs.run", "torch._dynamo", "transformers.modeling_utils"]
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)
LONGEST_REASON = 2000  # characters; the pipe must take it unread

Main = Callable[[list[str]], None]


def run_apart(main: Main, launcher: list[str], arguments: list[str], folder: Path) -> str | None:
    """Run a command by `launcher`, or else by `main`. Gives the reason if it fails.

    A signal to stop, whichever process gets it, ends both once the trial has saved its work.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([] if launcher else SLOW_IMPORTS)
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=_trial, args=(main, launcher, arguments, folder, writer))
    with reader, writer:
        process.start()
        with _passing_on_stops(process.terminate):
            process.join()
        return reader.recv() if reader.poll() else _ending(process.exitcode or 0)


def _trial(
    main: Main, launcher: list[str], arguments: list[str], folder: Path, reasons: Connection
) -> None:
    threading.Thread(target=_end_with_the_sweep, daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # a run prints its test scores
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        if folder.exists():
            with locks.held(folder / ".lock"):  # the trial of a killed sweep may be saving still
                pass
        if launcher:
            command = [*launcher, *arguments]
            with subprocess.Popen(command) as launched, _passing_on_stops(launched.terminate):
                launched.wait()
            reasons.send(_ending(launched.returncode))
        else:
            main(arguments)
    except SystemExit as stop:
        if not isinstance(stop.code, str):
            raise
        reasons.send(stop.code.removeprefix("error: ")[:LONGEST_REASON])
    except Exception as error:  # a bug too: it is shown whole, and fails this trial alone
        traceback.print_exc()
        reasons.send(f"{type(error).__name__}: {first_line(error)}"[:LONGEST_REASON])


@contextmanager
def _passing_on_stops(terminate: Callable[[], None]) -> Iterator[None]:
    """Around the wait for a process. If a signal came, exit after it."""
    received = []

    def handle(number: int, frame: object) -> None:
        received.append(number)
        terminate()

    before = {number: signal.signal(number, handle) for number in STOPS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        sys.exit(128 + received[0])


def _end_with_the_sweep() -> None:
    sweep = multiprocessing.parent_process()
    assert sweep
    sweep.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _ending(status: int) -> str | None:
    number = -status if status < 0 else status - 128
    if number in STOPS:  # interrupted, and not failed
        sys.exit(128 + number)
    if status < 0:
        return f"Ended by {signal.Signals(number).name}."
    return f"Exit status {status}." if status else None
