"""What a run trains, saves and summarizes with. Each is a `System`, and a value of `system`."""

from typing import TYPE_CHECKING

from dialsumm.config.system import ABSTRACTIVE, REWRITER
from dialsumm_eval.common.registry import Registry

if TYPE_CHECKING:  # recipes name systems, and must not wait for torch
    from dialsumm.systems.base import System

SYSTEMS: "Registry[type[System]]" = Registry(
    {
        ABSTRACTIVE: "dialsumm.systems.abstractive:Abstractive",
        "lead3": "dialsumm.systems.extractive:Lead3",
        "longest": "dialsumm.systems.extractive:Longest",
    }
)


def learns(system: str) -> bool:
    """The usual ones are known to, so that checking their sweeps needs no torch."""
    return system in (ABSTRACTIVE, REWRITER) or (system in SYSTEMS and SYSTEMS[system].learns)
