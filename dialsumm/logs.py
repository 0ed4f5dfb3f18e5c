"""Progress and warnings go to standard error, from the first process alone."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

LOGGERS = "dialsumm", "dialsumm_eval"


def log_as_command() -> None:
    for logger in map(logging.getLogger, LOGGERS):
        logger.handlers = [logging.StreamHandler()]
        logger.setLevel(_level())


@contextmanager
def log_as_guest() -> Iterator[None]:
    """Inside another program, whose own levels and handlers hold where it has set any."""
    with ExitStack() as undo:
        for logger in map(logging.getLogger, LOGGERS):
            set_up = logger.hasHandlers() or logging.root.level != logging.WARNING
            muted = _level() > max(logging.INFO, logger.getEffectiveLevel())  # a later process
            if not logger.level and (muted or not set_up):
                logger.setLevel(_level())
                undo.callback(logger.setLevel, logging.NOTSET)
            if not logger.hasHandlers():
                logger.addHandler(handler := logging.StreamHandler())
                undo.callback(logger.removeHandler, handler)
        yield


def _level() -> int:
    return logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR
