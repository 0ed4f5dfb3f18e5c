"""The stage of a run that chooses its search on the validation set."""

import logging
from collections.abc import Callable
from statistics import fmean
from typing import Any

from dialsumm.config.decoding import TuneSettings
from dialsumm.systems.model import Abstractive

log = logging.getLogger(__name__)

Scores = dict[str, float]


def tune_search(
    model: Abstractive, tune: TuneSettings, validate: Callable[[], Scores], known: Scores
) -> list[dict[str, Any]]:
    """Leave the model with the best search, and return all that were tried, best first.

    The model's present search always takes part. `known` is what `validate` gave for it.
    """
    present = model.card.decode.model_dump(include=set(tune.grid[0]))
    tried: list[dict[str, Any]] = []
    for changes in [present, *(each for each in tune.grid if each != present)]:
        model.search_with(changes)
        scores = known if changes == present else validate()
        log.info("Validation with %s: %s", _listed(changes, "g"), _listed(scores, ".2f"))
        tried.append({"decode": changes, "scores": scores})
    tried.sort(key=lambda entry: -fmean(entry["scores"].values()))
    model.search_with(tried[0]["decode"])
    return tried


def _listed(values: dict[str, Any], form: str) -> str:
    return ", ".join(f"{name} {value:{form}}" for name, value in values.items())
