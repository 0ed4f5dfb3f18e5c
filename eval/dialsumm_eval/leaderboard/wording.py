"""How names and numbers are written, in every format."""

from pathlib import PurePath
from typing import Any


def p_value(p: float) -> str:
    """The least that 1,000 trials can give is just below 0.001."""
    return "p<0.001" if p < 0.001 else f"p={p:.3f}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def setting(value: Any) -> str:
    """A path is cut to its last part, as the rest tells of its owner's machine."""
    if isinstance(value, list):
        return ",".join(map(setting, value))
    if isinstance(value, str):
        path = PurePath(value)
        return path.name if path.is_absolute() or value.startswith(("~", ".")) else value
    return f"{value:.4g}" if isinstance(value, float) else str(value).lower()
