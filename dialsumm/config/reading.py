"""How dialogues are read: the options of the commands, of `read` and of a recipe's `data`."""

import re
from pathlib import Path
from typing import Annotated, Any, TypedDict, get_type_hints

from dialsumm.errors import UserError

Pairs = str | dict[str, str | list[str]]  # as text: "a=x,b=y"


class Options(TypedDict, total=False):
    """Each is annotated with its placeholder and its help on the command line."""

    columns: Annotated[
        Pairs | None,
        "FIELD=COLUMN,...",
        "for unusual names, or dotted paths into JSON; the fields are id, dialogue, speaker, role, "
        "text, order, time, split, summary and ROLE_summary",
    ]
    speakers: Annotated[
        Pairs | None, "ROLE=NAME,...", "whose turns have which role, such as user=Ann,agent=*"
    ]
    summaries: Annotated[str | Path | None, "FILE", "a table of summaries, joined by id"]
    format: Annotated[str | None, "NAME", "such as csv or text (default: by suffix, else content)"]
    encoding: Annotated[str | None, "NAME", "such as cp1251 (default: the likeliest)"]
    sheet: Annotated[str | None, "NAME", "of a workbook (default: the one with dialogues)"]
    skip_bad_rows: Annotated[bool | None, None, "leave out rows that do not fit their table"]
    split_seed: Annotated[int | None, "N", "draws the splits that the input lacks (default: 0)"]


OPTIONS: dict[str, Any] = get_type_hints(Options, include_extras=True)


def parse_pairs(given: Pairs | None, form: str) -> dict[str, list[str]]:
    """In text, `a=x,y` and `a=x,a=y` give `a` two values. A comma before a space is a name's."""
    if not isinstance(given, str):
        items = (given or {}).items()
        return {key: [value] if isinstance(value, str) else list(value) for key, value in items}
    pairs: dict[str, list[str]] = {}
    for pair in re.split(r",(?=[^,=]*=)", given):
        key, _, values = map(str.strip, pair.partition("="))
        if not (key and values):
            raise UserError(f"Cannot read {given}: write {form}, with commas between several.")
        pairs.setdefault(key, []).extend(re.split(r",(?=\S)", values))
    return pairs
