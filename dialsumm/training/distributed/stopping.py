"""Ending early: on a signal, with nothing lost, and on a failure, all processes at once."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from accelerate import Accelerator
from torch import distributed

from dialsumm.training.distributed import launcher
from dialsumm.training.distributed.processes import highest

log = logging.getLogger(__name__)

SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGUSR1")]
POLL_SECONDS = 0.5


class Stopped(SystemExit):
    """By a signal. The exit code is 128 plus its number."""


@dataclass
class _StopRequest:
    number: int = 0  # of the signal, once one has come
    deferred: bool = False


_request = _StopRequest()


@contextmanager
def on_signals() -> Iterator[None]:
    """A signal raises `Stopped`: at once, unless it is `deferred`. So does the launcher's death."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    parent = os.getppid()

    def check_launcher(done: threading.Event) -> None:
        if os.getppid() != parent and launcher.is_parent():
            os.kill(os.getpid(), signal.SIGTERM)

    before = {each: signal.signal(each, _handle) for each in SIGNALS}
    try:
        with _polling(check_launcher):
            yield
    finally:
        for each, handler in before.items():
            if signal.getsignal(each) is _handle:
                signal.signal(each, handler)
        _request.number = 0


@contextmanager
def deferred() -> Iterator[None]:
    """For work that is lost unless the block ends. A signal takes effect after it."""
    _request.deferred = True
    try:
        yield
    finally:
        _request.deferred = False
    if _request.number:
        raise Stopped(128 + _request.number)


@contextmanager
def on_preemption(tell: Callable[[], None]) -> Iterator[None]:
    """Calls `tell` as soon as a scheduler's signal has come: a kill may cut the block short."""
    untold = threading.Lock()

    def check(done: object = None) -> None:
        if _request.number not in (0, signal.SIGINT) and untold.acquire(blocking=False):
            tell()

    try:
        with _polling(check):
            yield
    finally:
        check()


def requested(accelerator: Accelerator) -> bool:
    """Whether any process has had a signal. All must ask, and they get the same answer."""
    if number := highest(accelerator, _request.number):
        _request.number = number
    return bool(number)


@contextmanager
def ending_together(accelerator: Accelerator) -> Iterator[None]:
    """The first process to fail or stop says why. The others end in silence, whatever they do."""
    ended = _FirstExit(connected=accelerator.num_processes > 1)

    def follow(done: threading.Event) -> None:
        if ended.read() and not done.wait(2 * POLL_SECONDS):
            os._exit(ended.code)  # the main thread may be deep in a collective, or in a long stage

    try:
        with _polling(follow):
            yield
    except BaseException as error:
        stopped = isinstance(error, Stopped)
        if not ended.post(128 + _request.number if stopped else 1):
            raise SystemExit(ended.code) from None
        if stopped:
            name = signal.Signals(_request.number).name
            log.error("Stopped by %s, with all training saved. The same command resumes.", name)
        raise


class _FirstExit:
    """The exit code of the first process to end early, in the store at which all of them met."""

    def __init__(self, connected: bool) -> None:
        self.code, self._store = 0, None
        self._key = f"dialsumm/ended/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}"
        if connected:
            address = os.environ.get("MASTER_ADDR", "127.0.0.1"), int(os.environ["MASTER_PORT"])
            self._store = distributed.TCPStore(*address)

    def read(self) -> int:
        try:
            if self._store and not self.code and self._store.check([self._key]):
                self.code = int(self._store.get(self._key).split()[0])
        except distributed.DistError:  # it went with the first node's launcher
            self._store = None
        return self.code

    def post(self, code: int) -> bool:
        """Whether this process is the first."""
        if self._store:
            # The launcher is about to end what is left, and must not cut the message short.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            with suppress(distributed.DistError):
                entry = f"{code} {distributed.get_rank()}"
                if self._store.compare_set(self._key, "", entry).decode() == entry:
                    time.sleep(2 * POLL_SECONDS)  # for all to read it, before the store goes
                    return True
        return not self.read()


def _handle(number: int, frame: object) -> None:
    if _request.number and number == signal.SIGINT:
        raise KeyboardInterrupt  # a second Ctrl-C does not wait
    if not _request.number:
        _request.number = number
        if not _request.deferred:
            raise Stopped(128 + number)


@contextmanager
def _polling(check: Callable[[threading.Event], None]) -> Iterator[None]:
    """In a thread. `check` gets the event that is set when the block ends."""
    done = threading.Event()

    def poll() -> None:
        while not done.wait(POLL_SECONDS):
            check(done)

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(POLL_SECONDS)
