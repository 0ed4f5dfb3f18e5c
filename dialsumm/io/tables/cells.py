"""The values in a row: text, ids, summaries, and lists of messages."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from dialsumm.dialogue import AGENT, FINAL, USER, Turn
from dialsumm.errors import UserError
from dialsumm.io.tables.columns import NO_SPEAKER, Columns, key
from dialsumm.io.transcripts.turns import make_turn, parse_turns
from dialsumm.limits import is_too_deep
from dialsumm.text import tidy

Summaries = dict[str, tuple[str, ...]]

# What a column of roles, or of directions, calls the two sides.
SIDES = {
    **dict.fromkeys(["inbound", "incoming", "true", "human", "visitor", "caller"], USER),
    **dict.fromkeys(["outbound", "outgoing", "false", "assistant", "bot", "admin"], AGENT),
}
_SHOWN = ("text", "content", "parts", "name", "displayname", "username", "role", "user", "id")
_LITERAL = re.compile(r"""\s*\[\s*[{\[("'\]]""")
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'?+|"(?:[^"\\]|\\.)*+"?+)"""
_PRINTED = re.compile(rf"\s*(?:array\()?[\[{{][\s\[{{(]*+{_STRING}(?! \w)")  # unlike ["Hi" plays]
_ITEM = re.compile(rf"""(?:{_STRING}|[\]}}])(\s*+(?=['"{{\[]))?""")  # NumPy prints no commas
_WHOLE_NUMBER = re.compile(r"\d+\.0")


class BadRow(UserError):
    """It does not fit, though the other rows may."""


def as_text(value: Any) -> str:
    """A cell as a person sees it. Chat APIs give a text in parts, and a person as an object."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # NaN is pandas' empty cell
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list):
        typed = all(isinstance(part, Mapping) for part in value)
        return ("\n" if typed else "").join(map(as_text, value))
    if isinstance(value, Mapping):
        cells = {key(name): item for name, item in value.items()}
        return next((text for name in _SHOWN if (text := as_text(cells.get(name)))), "")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_id(value: Any) -> str:
    text = tidy(as_text(value))
    return text[:-2] if _WHOLE_NUMBER.fullmatch(text) else text  # spreadsheets turn 12 into 12.0


def unpacked(value: Any) -> Any:
    """A list that a table holds as text, in JSON or as Python or NumPy prints it."""
    if isinstance(value, str) and _LITERAL.match(value):
        text = _ITEM.sub(lambda item: item[0] if item[1] is None else f"{item[0]},", value.strip())
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                items = json.loads(json.dumps(parse(text)))
                return value if is_too_deep(items) else items
    return value


def summaries_of(cells: Mapping[str, Any], roles: Mapping[str, str]) -> Summaries:
    """`roles` is by column. A list holds several references, and an object those of each role."""
    given: list[tuple[str, Any]] = []
    for name, role in roles.items():
        value = unpacked(cells.get(name))
        if isinstance(value, Mapping) and role in (FINAL, "") and "text" not in value:
            given[:0] = value.items()
        else:
            given.append((role, value))

    summaries: Summaries = {}
    for role, value in given:
        texts = map(tidy, map(as_text, value if isinstance(value, list) else [value]))
        if references := tuple(filter(None, texts)):
            summaries[tidy(role)] = summaries.get(role, ()) + references
    return summaries


def merged(several: Iterable[Mapping[str, tuple[str, ...]]]) -> Summaries:
    """Each reference once. A role that has none is left out."""
    texts = defaultdict[str, dict[str, None]](dict)
    for summaries in several:
        for role, references in summaries.items():
            texts[role].update(dict.fromkeys(references))
    return {role: tuple(references) for role, references in texts.items() if references}


def turn_of(speaker: Any, role: Any, text: Any) -> Turn:
    """Where only the role is given, it is the speaker too."""
    role = tidy(as_text(role))
    side = SIDES.get(role.lower(), role)
    shown = side.title() if role.lower() in ("true", "false") else role
    return make_turn(as_id(speaker).removesuffix(":") or shown, as_text(text), side)


def turns_of(value: Any, columns: Columns, speakers: Any = None) -> tuple[Turn, ...]:
    """From a transcript, or a list of lines, of messages or of (speaker, text) pairs."""
    value, speakers = unpacked(value), unpacked(speakers)
    if isinstance(value, Mapping):
        value = _listed(value, columns)
    if not isinstance(value, list):
        if _PRINTED.match(value) if isinstance(value, str) else as_text(value):
            raise BadRow('a dialogue must be text, as in "Ann: hi", or a whole list, as in JSON')
        return parse_turns(as_text(value))
    if all(isinstance(item, str | None) for item in value):
        if not isinstance(speakers, list) or len(speakers) != len(value):
            return parse_turns("\n".join(map(as_text, value)))
        value = list(map(list, zip(speakers, value, strict=True)))

    names = list({name: 0 for item in value if isinstance(item, Mapping) for name in item})
    fields = [columns.find(field, names) for field in ("speaker", "role", "text")]
    turns = [turn for item in value for turn in _message(item, fields, columns) if turn.text]
    unnamed = len(turns) > 1 and not any(turn.speaker for turn in turns)
    if unnamed and not columns.is_mapped("speaker") and columns.left_out(names):
        raise columns.unclear(NO_SPEAKER, names, "speaker")
    return tuple(turns)


def _listed(value: Mapping[str, Any], columns: Columns) -> Any:
    """Messages inside an object, or with a list for each of their keys, as Arrow stores them."""
    if inner := columns.find("dialogue", value):
        return value[inner]
    lists = {name: items for name, items in value.items() if isinstance(items, list)}
    if len({len(items) for items in lists.values()}) != 1:
        return [value]
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def _message(item: Any, fields: Sequence[str | None], columns: Columns) -> Sequence[Turn]:
    if isinstance(item, list):
        if len(item) != 2 or isinstance(item[1], Mapping):
            raise BadRow("a message that is a list must hold a speaker and a text")
        return [turn_of(item[0], "", item[1])]
    if not isinstance(item, Mapping):
        return parse_turns(as_text(item))
    speaker, role, text = fields
    if text is None and len(item) == 1 and not columns.candidates("dialogue", item):
        return [turn_of(name, "", said) for name, said in item.items()]  # {"Ann": "hi"}
    if text is None:
        raise columns.unclear("its messages have no text", item, "speaker", "text")
    if speaker is None and role is None:
        return parse_turns(as_text(item.get(text)))
    return [turn_of(item.get(speaker), item.get(role), item.get(text))]
