"""Dialogue summarization: read dialogues, load a model, summarize."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dialsumm.dialogue import Dialogue, Turn
from dialsumm.errors import UserError
from dialsumm.io import read

if TYPE_CHECKING:
    from dialsumm.runs.loading import load

__version__ = "0.1.0.dev0"
__all__ = ["Dialogue", "Turn", "UserError", "load", "read"]


def __getattr__(name: str) -> Any:
    if name == "load":  # imports torch, which takes seconds
        return import_module("dialsumm.runs.loading").load
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
