"""Dialogue summarization: read dialogues, train or load a model, summarize."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dialsumm.dialogue import Dialogue, Turn
from dialsumm.errors import UserError
from dialsumm.io import read

if TYPE_CHECKING:
    from dialsumm.runs.api import evaluate, train
    from dialsumm.runs.loading import load

__version__ = "0.1.0.dev0"
__all__ = ["Dialogue", "Turn", "UserError", "evaluate", "load", "read", "train"]

# These import torch, which takes seconds.
_MODULES = {"evaluate": "runs.api", "load": "runs.loading", "train": "runs.api"}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
