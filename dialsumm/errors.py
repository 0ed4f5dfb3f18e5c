"""The error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches

from dialsumm_eval.common.errors import Problem, explain

__all__ = ["Problem", "UserError", "explain", "suggestion"]


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the mend."""


def suggestion(wrong: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence with the nearest known name, or nothing if none is near."""
    nearest = get_close_matches(wrong, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {nearest[0]}?" if nearest else ""
