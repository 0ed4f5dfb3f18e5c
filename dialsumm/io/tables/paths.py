"""Nested JSON: a dotted path that the user maps, such as `from.name`, becomes a column."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from dialsumm.io.tables.cells import as_text, summaries_of, unpacked
from dialsumm.io.tables.columns import Columns, key, summary_role
from dialsumm.io.tables.table import Table, TableRow

Record = Mapping[str, Any]

_INDEX = re.compile(r"-?\d{1,9}")
_OF_A_TURN = ("speaker", "role", "text", "order", "time")


def with_paths(table: Table, columns: Columns) -> Table:
    """On the way, each mapped column that yields something is struck off `columns.idle`."""
    rows = (
        TableRow(place, each)
        for place, cells in table.rows
        for each in (_rows(cells, columns) if columns.paths or columns.idle else [cells])
    )
    return Table(rows, table.is_grid) if columns.given else table


def outline(value: Any, path: str = "") -> Iterator[str]:
    """The path of everything in a value. A list's first item stands for all."""
    if isinstance(value, list) and value:
        yield from outline(value[0], path)
    for name, item in value.items() if isinstance(value, Mapping) else ():
        yield f"{path}{name}"
        yield from outline(item, f"{path}{name}.")


def _rows(record: Record, columns: Columns, within: str = "") -> Iterator[Record]:
    """A list on the way to a dialogue holds dialogues, and one on the way to a turn messages."""
    cells = _reached(record, columns, within)
    if head := _list_on_the_way(record, ["dialogue"], columns, within):
        inner = f"{within}{head}."
        shared = {n: v for n, v in cells.items() if columns.is_taken(n) and not n.startswith(inner)}
        for item in unpacked(_at(record, head.split("."))):
            yield from _rows(shared | item, columns, inner)
        return
    whole = columns.candidates("dialogue", cells)
    head = _list_on_the_way(record, ["speaker", "text"], columns, within)
    if head and not columns.is_mapped("dialogue"):
        whole, cells["dialogue"] = ["dialogue"], _at(record, head.split("."))
    messages = []
    for name in whole or columns.candidates("text", cells):
        path, said = f"{within}{head or name.removeprefix(within)}.", unpacked(cells[name])
        if isinstance(said, list) and columns.paths:
            said = cells[name] = [_reached(each, columns, path) for each in said]
        items = said if isinstance(said, list) else [said]
        messages += [each for each in items if isinstance(each, dict)]
    for field, path in list(columns.idle):
        inside = messages if field in _OF_A_TURN else []
        _strike_off(field, path, inside if inside and whole else [cells, *inside], columns)
    yield cells


def _reached(record: Any, columns: Columns, within: str) -> Any:
    """A path starts in the record, or in those that it lies `within`."""
    if not isinstance(record, Mapping):
        return record
    cells = dict(record)
    for path in columns.paths:
        with suppress(LookupError):
            if key(path) not in map(key, record):
                cells[path] = _at(record, path.removeprefix(within).split("."))
    return cells


def _at(value: Any, steps: Sequence[str]) -> Any:
    """A number picks an item of a list. Any other step is taken in each item that has it."""
    if not steps:
        return value
    found, value = [], unpacked(value)
    if isinstance(value, Mapping):
        return _at({key(name): item for name, item in value.items()}[key(steps[0])], steps[1:])
    if isinstance(value, list) and _INDEX.fullmatch(steps[0]):
        return _at(value[int(steps[0])], steps[1:])
    for item in value if isinstance(value, list) else ():
        with suppress(LookupError):
            found.append(_at(item, steps))
    if not found:
        raise LookupError(steps[0])
    return found


def _list_on_the_way(record: Record, fields: list[str], columns: Columns, within: str) -> str:
    """The path of the first list of objects that a field's path goes through."""
    for path in (path for field, path in columns.given if field in fields):
        steps = path.removeprefix(within).split(".")
        with suppress(LookupError):
            for end in range(1, len(steps)):
                items = unpacked(_at(record, steps[:end]))
                objects = isinstance(items, list) and {type(each) for each in items} == {dict}
                if objects and not _INDEX.fullmatch(steps[end]):
                    return ".".join(steps[:end])
    return ""


def _strike_off(field: str, path: str, records: list[Any], columns: Columns) -> None:
    role = summary_role(field)
    for value in (each[name] for each in records for name in each if key(name) == key(path)):
        found = summaries_of({field: value}, {field: role}) if role else as_text(value).strip()
        if found or (field == "dialogue" and value):
            del columns.idle[field, path]
            return
        columns.idle[field, path] = columns.idle[field, path] or [*outline(value, f"{path}.")]
