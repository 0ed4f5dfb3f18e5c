"""Progress on standard error: a bar in a terminal, and an occasional line in a log."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

log = logging.getLogger("dialsumm")

LOG_SECONDS = 30


@contextmanager
def progress_bar(title: str, total: int, unit: str, initial: int = 0) -> Iterator[tqdm]:
    """Shown where the `dialsumm` logger lets information through."""
    shown, terminal = log.isEnabledFor(logging.INFO), sys.stderr.isatty()
    if shown and terminal:
        with (
            logging_redirect_tqdm([log]),
            tqdm(desc=title, total=total, unit=unit, initial=initial, leave=False) as bar,
        ):
            yield bar
    else:
        with _Lines(
            desc=title,
            total=total,
            unit=unit,
            initial=initial,
            disable=not shown,
            delay=LOG_SECONDS,
            mininterval=LOG_SECONDS,
            miniters=1,
            leave=False,
            bar_format="{desc}: {n}/{total} in {elapsed}, {remaining} left{postfix}",
        ) as bar:
            yield bar


class _Lines(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:  # an empty message would erase the bar
            log.info("%s", self)
