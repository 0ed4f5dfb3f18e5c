"""Which format a file is in: the one named, else by its suffix, else by its content."""

import re
from functools import cache

from dialsumm.errors import UserError
from dialsumm.io.context import Content, Context
from dialsumm.io.formats import FORMATS, Format
from dialsumm.io.formats.plain import TEXT
from dialsumm.io.sources import File
from dialsumm.io.tables.grid import HEAD

_NOT_TEXT = re.compile(
    r"\.(pdf|doc|rtf|odt|xlsb?|ods|numbers|html?|xml|pkl|pickle|pt|bin|npy|arrow|db|sqlite3?"
    r"|tar|7z|rar|bz2|xz|png|jpe?g|mp[34]|m4a|wav|ass|ssa|cha|ya?ml|eml|mbox)"
)


@cache
def by_suffix() -> dict[str, list[Format]]:
    """The formats that list each suffix, its owner first."""
    found: dict[str, list[Format]] = {}
    for format in map(FORMATS.__getitem__, FORMATS.names()):
        for suffix in format.suffixes:
            found.setdefault(suffix, []).append(format)
    return found


def is_dataset(file: File) -> bool:
    return by_suffix().get(file.suffix, [TEXT])[0].is_dataset


def format_named(name: str) -> Format:
    """Also by a suffix, such as `tsv`."""
    if name.lower() in FORMATS:
        return FORMATS[name.lower()]
    if formats := by_suffix().get(f".{name.lower()}"):
        return formats[0]
    raise UserError(f"There is no format {name}. Give one of {', '.join(FORMATS.names())}.")


def parse(file: File, format: Format | None, context: Context) -> Content:
    format, *rivals = [format] if format else _candidates(file)
    if rivals:
        head, file = file.peek(HEAD, context.encoding)
        format = next((each for each in rivals if each.recognises(head, context)), format)
    return format.read(file, context)


def _candidates(file: File) -> list[Format]:
    """The format that it is in by default, then those that may recognise it."""
    formats = by_suffix().get(file.suffix, [TEXT])
    if formats[0] is not TEXT:
        return formats
    if _NOT_TEXT.fullmatch(file.suffix):
        owners = {suffix: formats[0] for suffix, formats in by_suffix().items()}
        known = sorted(owners, key=lambda each: (not owners[each].is_dataset, owners[each] is TEXT))
        raise UserError(
            f"Cannot read {file.origin}: the known formats are {', '.join(known)} and .zip. "
            "Save it as one of them."
        )
    # Text may hold anything. A transcript's layout is a surer sign than a table's header.
    formats = [FORMATS[name] for name in FORMATS.names()]
    return [TEXT, *sorted(formats, key=lambda each: each.is_dataset)]
