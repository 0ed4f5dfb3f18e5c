"""Overrides as Python gives them."""

import json
import os
from collections.abc import Mapping
from typing import Any

from dialsumm.errors import UserError


def as_overrides(values: Mapping[str, Any] | None) -> list[str]:
    """From values by dotted key, the `KEY=VALUE` that a command would be given."""
    if not isinstance(values, Mapping | None):
        raise UserError(f'Give overrides as a dict, such as {{"decode.beams": 1}}, not {values!r}.')
    return [f"{key}={_text(value)}" for key, value in (values or {}).items()]


def _text(value: Any) -> str:
    value = value if isinstance(value, list | dict) else _plain(value)
    nested = isinstance(value, list | dict)
    return json.dumps(value, default=_plain, ensure_ascii=False) if nested else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):  # such as a finished run, whose `str` is its table
        return os.fspath(value)
    if callable(value):
        raise UserError(
            f"A run stores only names, so it cannot take {getattr(value, '__name__', value)} "
            "itself. Give a metric of your own to dialsumm_eval.score, or install it under the "
            "entry point group dialsumm.metrics and give its name."
        )
    if isinstance(value, tuple | range):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)  # NumPy's, or torch's
