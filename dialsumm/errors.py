"""The error that users are meant to see."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # reading a file must not wait for pydantic
    from pydantic import ValidationError

Problem = Mapping[str, Any]  # one of a ValidationError's


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the mend."""


def suggestion(wrong: str, known: Iterable[str], cutoff: float = 0.5) -> str:
    """A sentence with the nearest known name, or nothing if none is near."""
    nearest = get_close_matches(wrong, list(known), n=1, cutoff=cutoff)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def explain(
    error: "ValidationError", reword: Callable[[str, Problem], str | None] = lambda *_: None
) -> list[str]:
    """A sentence for each problem. `reword` gets its dotted key, and may know a better one."""
    sentences = []
    for problem in error.errors():
        key = ".".join(part for part in problem["loc"] if isinstance(part, str))
        sentences.append(reword(key, problem) or _sentence(key, problem))
    return sentences


def _sentence(key: str, problem: Problem) -> str:
    match problem["type"]:
        case "value_error":  # in a validator's own words
            return f"{problem['ctx']['error']}."
        case "missing":
            return f"{key} is missing."
        case "extra_forbidden":
            return f"unknown key {key}."
    return f"{key} cannot be {reprlib.repr(problem['input'])}. {problem['msg']}."
