"""A metric's progress, in a terminal."""

import logging

from tqdm import tqdm


def progress_bar(logger: logging.Logger, title: str, total: int, unit: str = "it") -> tqdm:
    """Hidden where `logger` is told to keep even its warnings to itself."""
    hidden = None if logger.isEnabledFor(logging.WARNING) else True  # None: but in a terminal
    return tqdm(total=total, desc=title, unit=unit, leave=False, disable=hidden)
