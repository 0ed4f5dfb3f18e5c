"""The errors that both packages raise for a user's mistake."""

import difflib
import reprlib
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # reading a file must not wait for pydantic
    from pydantic import ValidationError

Problem = Mapping[str, Any]  # one of a ValidationError's


class UserError(Exception):
    """A mistake that the user can mend. The message names the cause and the mend."""


class InputError(UserError, ValueError):
    """One in the texts to score, their options, or a pretrained model."""


class LoadError(InputError):
    """Why a model cannot be loaded, as a clause. `pretrained.loading` adds which, and the mend."""


def check_choice(what: str, value: str, choices: Collection[str]) -> None:
    """Refuse a value that is not among the choices, and name the nearest one."""
    if value not in choices:
        nearest = difflib.get_close_matches(str(value).lower(), choices, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(choices)}.")


def first_line(error: BaseException) -> str:
    """The gist of a library's error."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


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
