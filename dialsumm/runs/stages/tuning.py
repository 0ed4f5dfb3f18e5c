"""The stage of a run that chooses its search on the validation set."""

import logging
from collections.abc import Callable
from statistics import fmean
from typing import Any

from dialsumm.config.decoding import TuneSettings
from dialsumm.runs.records import Search
from dialsumm.systems.base import System
from dialsumm.training.curves import Scores

log = logging.getLogger(__name__)


def tune_search(
    system: System, tune: TuneSettings, validate: Callable[[], Scores], known: Scores
) -> list[Search]:
    """Leave the system with the best search, and return all that were tried, best first.

    The system's present search always takes part. `known` is what `validate` gave for it.
    """
    present = system.card.decode.model_dump(include=set(tune.grid[0]))
    tried: list[Search] = []
    for changes in [present, *(each for each in tune.grid if each != present)]:
        system.search_with(changes)
        scores = known if changes == present else validate()
        log.info("Validation with %s: %s", _listed(changes, "g"), _listed(scores, ".2f"))
        tried.append(Search(decode=changes, scores=scores))
    tried.sort(key=lambda entry: -fmean(entry.scores.values()))
    system.search_with(tried[0].decode)
    return tried


def _listed(values: dict[str, Any], form: str) -> str:
    return ", ".join(f"{name} {value:{form}}" for name, value in values.items())
