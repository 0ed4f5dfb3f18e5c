"""The errors that this package raises for a user's mistake."""

import difflib
from collections.abc import Collection


class InputError(ValueError):
    """A mistake in the texts or options; the message names the cause and the mend."""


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
