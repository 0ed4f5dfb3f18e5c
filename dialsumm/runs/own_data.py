"""A run's own data, known by its content wherever it lies now."""

import logging
from pathlib import Path

from dialsumm.config.data import DataSettings
from dialsumm.data.splits import Splits, load_given, load_splits
from dialsumm.errors import UserError
from dialsumm.io.sources import STDIN
from dialsumm.runs.fingerprints import fingerprint


def is_whole(data: DataSettings, hashes: dict[str, str]) -> bool:
    """Whether the run's test set comes out of this, perhaps drawn by chance."""
    found = peek(data) or peek(data.model_copy(update={"validation": None}))
    return bool(found) and fingerprint(found["test"]) == hashes.get("test")


def begins_as_a_split(data: DataSettings, hashes: dict[str, str]) -> bool:
    """The hashes cover no more than `max_train` and `max_eval` let the run read."""
    alone = data.model_copy(update={"validation": None})
    return any(fingerprint(peek(alone, split).get(split, [])) == hashes[split] for split in hashes)


def peek(data: DataSettings, split: str | None = None) -> Splits:
    """Any splits that can be read, in silence: a remark would be taken to be on the test set."""
    if data.path and (data.path == STDIN or Path(data.path).is_fifo()):  # it can be read only once
        return {}
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        return load_given(data, [split]) if split else load_splits(data)
    except UserError:
        return {}
    finally:
        logging.disable(before)
