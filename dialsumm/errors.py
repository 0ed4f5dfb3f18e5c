"""The errors that users are meant to see, and their wording."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

from dialsumm_eval.common.errors import LoadError, Problem, UserError, explain, first_line

__all__ = ["LoadError", "Problem", "UserError", "explain", "first_line", "listed", "suggestion"]


def listed(names: Collection[str], most: int) -> str:
    """The first few, with a sign if there are more."""
    return ", ".join([*names][:most] + ["..."] * (len(names) > most))


def suggestion(wrong: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence with the nearest known name, or nothing if none is near."""
    nearest = get_close_matches(wrong, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {nearest[0]}?" if nearest else ""
