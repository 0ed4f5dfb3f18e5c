"""JSON and JSON Lines as rows. Either turns up under either suffix."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from dialsumm.io.context import Context
from dialsumm.io.formats import Format, speech
from dialsumm.io.holdout import split_named
from dialsumm.io.sources import File
from dialsumm.io.tables.columns import Columns
from dialsumm.io.tables.table import Table, TableRow
from dialsumm.limits import MAX_DEPTH, is_too_deep

_DECODER = json.JSONDecoder(strict=False)  # people leave tabs and line breaks in strings
_START = re.compile(r'\s*(?:\{\s*"|\[\s*[{\["])')
_SAID = ("speaker", "text")
_BETWEEN = re.compile(r"(?:[\s,\ufeff]|//.*|```\w*)*+")  # values; also a comment, or a code fence


def read(file: File, context: Context) -> Table:
    return Table(rows(file, context))


def rows(file: File, context: Context) -> Iterator[TableRow]:
    found = _values(file, context)
    head = list(islice(found, 2))
    for place, value in chain(head, found):
        if isinstance(value, dict) and value.keys() >= {"participants", "messages"}:
            with suppress(UnicodeError):  # Messenger and Instagram escape each byte of UTF-8
                value = json.loads(json.dumps(value, ensure_ascii=False).encode("latin-1"))
        if len(head) == 1:
            value = speech.as_record(value, context.columns, context.name)
            records = list(_unwrapped(value, context.columns))
        else:
            is_part = isinstance(value, list) and _holds_dialogues(value, context.columns)
            records = value if is_part else [value]
        for number, record in enumerate(records, 1):
            where = place if record is value else f"record {number}"
            if isinstance(record, str | list):
                record = {"dialogue": record}
            if not isinstance(record, dict):
                problem = 'expected an object such as {"dialogue": "Ann: hi", "summary": "..."}.'
                raise context.error(problem, where)
            yield TableRow(where, speech.as_record(record, context.columns))


def load(file: File, context: Context) -> list[Any]:
    """The items of a file's list."""
    values = (value for _, value in _values(file, context))
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _values(file: File, context: Context) -> Iterator[tuple[str, Any]]:
    """A line at a time. From the first line that is not whole, the rest is read at once."""
    rest = file.lines(context.encoding)
    for number, line in enumerate(rest, 1):
        try:
            yield from list(_decode(line, number, context))
        except json.JSONDecodeError:
            try:
                yield from _decode("".join(chain([line], rest)), number, context)
            except json.JSONDecodeError as error:
                where = f"line {number + error.lineno - 1}, column {error.colno}"
                problem = f"it is not valid JSON: {error.msg.removesuffix(' at')} at {where}."
                raise context.error(problem) from error


def _decode(text: str, line: int, context: Context) -> Iterator[tuple[str, Any]]:
    start = end = 0
    while (between := _BETWEEN.match(text, end)) and between.end() < len(text):
        line += text.count("\n", start, start := between.end())
        try:
            value, end = _DECODER.raw_decode(text, start)
            too_deep = is_too_deep(value)
        except RecursionError:
            too_deep = True
        except json.JSONDecodeError:
            raise
        except ValueError as error:
            raise context.error("it holds a number too long to read.", f"line {line}") from error
        if too_deep:
            problem = f"it is nested too deeply to hold dialogues: the limit is {MAX_DEPTH} levels."
            raise context.error(problem, f"line {line}")
        yield f"line {line}", value


def _unwrapped(value: Any, columns: Columns) -> Iterator[Any]:
    """The records of a file's only value: a list, a record, or an object round either."""
    if isinstance(value, list):
        yield from value
        return
    roots = [path for f, path in columns.given if f == "dialogue" or (f in _SAID and "." in path)]
    if not isinstance(value, dict) or any(path.partition(".")[0] in value for path in roots):
        yield value
        return
    lists = {name: items for name, items in value.items() if _objects(items)}
    only_records = len(value) > 1 and all(isinstance(item, dict) for item in value.values())
    if wrapped := {
        name: items for name, items in lists.items() if _holds_dialogues(items, columns)
    }:
        for name, items in wrapped.items():
            label = {"split": name} if split_named(name) else {}
            yield from (label | item if isinstance(item, dict) else item for item in items)
    elif columns.candidates("dialogue", value) or columns.summaries(value):
        only = lists.get("summaries") if len(value) == 1 else None
        yield from only or [value]
    elif value and (only_records or all(re.search(r"\d", name) for name in value)):  # by id
        for name, item in value.items():
            field = "dialogue" if isinstance(item, list) else "text"
            yield {"id": name} | (item if isinstance(item, dict) else {field: item})
    elif len(lists) == 1:
        yield from next(iter(lists.values()))
    elif len(value) == 1 and isinstance(inner := next(iter(value.values())), dict):
        yield from _unwrapped(inner, columns)
    else:
        yield value


def _objects(items: Any) -> bool:
    return isinstance(items, list) and bool(items) and isinstance(items[0], dict)


def _holds_dialogues(items: list[Any], columns: Columns) -> bool:
    """Whether the objects are dialogues, or turns of several, and not one dialogue's messages."""
    if not _objects(items):
        return False
    first = items[0]
    if columns.summaries(first) or any(
        map(_objects, map(first.get, columns.candidates("dialogue", first)))
    ):
        return True
    if not (columns.candidates("speaker", first) or columns.candidates("role", first)):
        return bool(columns.candidates("dialogue", first))
    ids = [name for name in columns.candidates("id", first) if name.lower() not in ("id", "uuid")]
    return any(
        len({str(item.get(name)) for item in items if isinstance(item, dict)}) > 1 for name in ids
    )


def _is_json(head: list[str], _: Context) -> bool:
    return bool(_START.match("".join(head)))


JSON = Format(read, (".json", ".jsonl", ".ndjson"), _is_json, is_dataset=True)
