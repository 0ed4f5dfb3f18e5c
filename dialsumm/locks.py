"""Locks that outlast no holder, on any node of a shared disk.

The system frees a dead process's `flock`. On a disk that has none, as some Lustre mounts, a lock is
a lease: a file that its holder keeps touching, and that others take over once it has fallen still.
"""

import errno
import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, LeaseCompromise, SoftFileLease, Timeout

log = logging.getLogger(__name__)

LEASE_SECONDS = 60.0  # the same for all who share a lock, or filelock refuses
HEARTBEAT_SECONDS = 1.0
POLL_SECONDS = 0.1
NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}


@contextmanager
def held(path: Path) -> Iterator[None]:
    """Waits for as long as a living process holds it."""
    lock = _lock(path)
    try:
        holding = lock.acquire(timeout=5 * HEARTBEAT_SECONDS)
    except Timeout:
        log.info("Waiting for the process that holds %s.", path)
        holding = lock.acquire(poll_interval=POLL_SECONDS)
    with holding:
        yield


@contextmanager
def first_free(paths: Iterable[Path]) -> Iterator[Path | None]:
    """Holds one that no living process holds, if there is any. Leases are watched together."""
    locks = {path: _lock(path) for path in paths}
    watched = {path: _heartbeat(lock) for path, lock in locks.items()}
    while watched:
        for path, before in list(watched.items()):
            try:
                holding = locks[path].acquire(blocking=False)
            except Timeout:
                if not isinstance(locks[path], SoftFileLease) or _heartbeat(locks[path]) != before:
                    del watched[path]
            else:
                with holding:
                    yield path
                return
        if watched:
            time.sleep(POLL_SECONDS)
    yield None


def _lock(path: Path) -> BaseFileLock:
    lock = FileLock(path, fallback_to_soft=False)  # its own fallback outlasts another node's holder
    try:
        with suppress(Timeout), lock.acquire(blocking=False):
            pass
    except OSError as error:
        if error.errno not in NO_FLOCK:
            raise
        return SoftFileLease(
            f"{path}.lease",
            lease_duration=LEASE_SECONDS,
            heartbeat_interval=HEARTBEAT_SECONDS,
            on_compromise=_give_way,
        )
    return lock


def _heartbeat(lock: BaseFileLock) -> int | None:
    with suppress(FileNotFoundError), Path(lock.lock_file).open("rb") as file:
        return os.fstat(file.fileno()).st_mtime_ns  # opened, to get past NFS's cache
    return None


def _give_way(lost: LeaseCompromise) -> None:
    """After a long suspension, say. Even a last checkpoint could spoil the new holder's work."""
    log.error("Lost the lock %s (%s). The same command resumes.", lost.lock_file, lost.reason)
    os._exit(1)
