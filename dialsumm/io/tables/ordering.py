"""The order of a conversation's rows, by their numbers or their times."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import reduce
from itertools import pairwise, product
from math import isfinite
from typing import Any

from dialsumm.errors import UserError
from dialsumm.io.tables.cells import as_text
from dialsumm.io.tables.columns import NONE, Columns, key
from dialsumm.io.tables.table import TableRow

_DAY_OR_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d\d")
_CLOCK = re.compile(r"(\d{1,3})(?::\d\d?){1,2}(?:[.,]\d+)?")
_HALVES = {"上": "AM", "下": "PM"}
_CHINESE_DATE = str.maketrans("年月日", "-- ")
_ANY_DAY = datetime(2000, 1, 1)


class Order:
    def __init__(self, rows: Sequence[TableRow], names: Sequence[str], columns: Columns) -> None:
        only_time = columns.is_mapped("time") and not columns.is_mapped("order")
        numbers = [] if only_time else columns.candidates("order", names)
        if not columns.is_mapped("order"):  # a shop's "order" or a job's "position" is no count
            numbers = [name for name in numbers if _counts(rows, name)]
        self.column = next(iter(numbers or columns.candidates("time", names)), None)
        self._parts = [self.column] if self.column else []
        if self.column and key(self.column) == "time":
            self._parts[:0] = [name for name in names if key(name) == "date"]

        dates = [match for row in rows if (match := _DAY_OR_MONTH.match(self._text(row)))]
        day_first, month_first = (any(int(date[n]) > 12 for date in dates) for n in (1, 2))
        self._readings = [False, True] if dates and day_first == month_first else [day_first]

    def sort(self, rows: list[TableRow]) -> list[TableRow] | None:
        """Nothing, if a row's place cannot be read."""
        if self.column is None or len(rows) < 2:
            return rows
        texts = list(map(self._text, rows))
        if not any(texts) or _pass_midnight(texts):
            return rows
        orders = []
        for day_first in self._readings:
            places = [place for text in texts if (place := _place(text, day_first)) is not None]
            if len(places) < len(rows):
                return None
            numbers = range(len(rows))[:: -1 if _descend(places) else 1]  # which decides ties
            orders.append(sorted(numbers, key=places.__getitem__))
        if list(range(len(rows))) in orders:
            return rows
        if orders[0] != orders[-1]:
            raise UserError(
                f"a date such as {texts[0]} may start with its day or its month, and the turns' "
                f"order depends on it. Write dates as 2024-01-31, or map time={NONE}."
            )
        return [rows[number] for number in orders[0]]

    def _text(self, row: TableRow) -> str:
        parts = [_written(row.cells.get(name)) for name in self._parts]
        if len(parts) == 2 and not _DAY_OR_MONTH.match(parts[1]) and len(parts[1]) < 16:
            return f"{parts[0].removesuffix(' 00:00:00')} {parts[1]}".strip()
        return parts[-1] if parts else ""


def oldest_first(messages: Any, columns: Columns) -> Any:
    """A list of messages keeps its order, unless their times show that it runs backwards."""
    if not (isinstance(messages, list) and messages and isinstance(messages[0], dict)):
        return messages
    names = columns.candidates("time", messages[0])
    if not (names and all(isinstance(each, dict) for each in messages)):
        return messages
    texts = [_written(each.get(names[0])) for each in messages]
    readings = product(([texts[0], texts[-1]], texts), (False, True))  # the ends mostly settle it
    backwards = all(_descend([_place(text, day) for text in some]) for some, day in readings)
    return messages[::-1] if backwards and not _pass_midnight(texts) else messages


def _descend(places: Sequence[Any]) -> bool:
    if None in places:
        return False
    return places[0] > places[-1] and all(a >= b for a, b in pairwise(places))


def _written(value: Any) -> str:
    return as_text(value.total_seconds() if isinstance(value, timedelta) else value).strip()


def _counts(rows: Sequence[TableRow], name: str) -> bool:
    texts = [text for row in rows if (text := as_text(row.cells.get(name)).strip())]
    numbers = all(text.removesuffix(".0").isdecimal() for text in texts)
    return (
        numbers
        and len(texts) > 0.9 * len(rows)
        and len(set(texts)) > 1
        and (key(name) != "order" or min(map(float, texts)) <= 1)
    )


def _pass_midnight(texts: Sequence[str]) -> bool:
    """Times without dates, which run from an evening into the night."""
    first, last = _CLOCK.fullmatch(texts[0]), _CLOCK.fullmatch(texts[-1])
    if not (first and last and int(last[1]) < 6 and 18 <= int(first[1]) < 24):
        return False
    return sum(a.zfill(8) > b.zfill(8) for a, b in pairwise(texts)) == 1


def _place(text: str, day_first: bool) -> float | None:
    with suppress(ValueError):
        return number if isfinite(number := float(text.replace(",", "."))) else None
    if _CLOCK.fullmatch(text):
        return reduce(lambda a, b: 60 * a + b, map(float, text.replace(",", ".").split(":")))
    try:
        moment = _moment(text, day_first)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, ArithmeticError):
        return None


def _moment(text: str, day_first: bool) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil.parser import parse

    text = re.sub(r"([上下])午\s?([\d:]+)", lambda half: f" {half[2]} {_HALVES[half[1]]}", text)
    text = text.translate(_CHINESE_DATE)
    with warnings.catch_warnings(action="ignore"):  # of a time zone's name that it does not know
        return parse(
            text[:80], default=_ANY_DAY, dayfirst=day_first and bool(_DAY_OR_MONTH.match(text))
        )
