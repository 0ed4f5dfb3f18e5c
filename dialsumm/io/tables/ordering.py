"""A conversation's rows keep their order, unless their numbers or times put it beyond doubt."""

import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import reduce
from itertools import pairwise
from typing import Any

from dialsumm.errors import UserError
from dialsumm.io.tables.cells import as_id
from dialsumm.io.tables.columns import NONE, Columns, key

Rows = list[Mapping[str, Any]]

_DAY_OR_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d\d")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d\d?)?")
_HALVES = {"上": "AM", "下": "PM"}
_CHINESE_DATE = str.maketrans("年月日", "-- ")
_NO_DATE = datetime(4, 1, 1)  # a leap year in which nobody spoke
_HOUR = timedelta(hours=1)  # undated times further apart may have a midnight between them


class Order:
    def __init__(self, rows: Rows, names: Sequence[str], columns: Columns) -> None:
        numbers, times = columns.candidates("order", names), columns.candidates("time", names)
        self.forced = any(map(columns.is_taken, numbers))
        if not self.forced:
            numbers = [n for n in numbers if not columns.is_mapped("time") and _counts(rows, n)]
        self._parts = (numbers or times)[:1]
        self.column = "".join(self._parts)
        if key(self.column) == "time":
            self._parts[:0] = [name for name in names if key(name) == "date"]

        dates = [match for row in rows if (match := _DAY_OR_MONTH.match(self._text(row)))]
        day_first, month_first = (any(int(date[n]) > 12 for date in dates) for n in (1, 2))
        self._day_first = [False, True] if dates and day_first == month_first else [day_first]
        if columns.is_taken(self.column) and not any(self.readings([row]) for row in rows):
            raise UserError(f"{self.column} holds no numbers or times. Map another column.")

    def sort(self, rows: Rows) -> Rows | None:
        """Nothing, if the order is in doubt."""
        if len(rows) < 2 or not any(map(self._text, rows)):
            return rows
        orders = [
            sorted(range(len(rows))[:: -1 if _descend(places) else 1], key=places.__getitem__)
            for places in self.readings(rows)  # newest first, ties run backwards too
        ]
        if list(range(len(rows))) in orders:
            return rows
        if orders and orders[0] != orders[-1]:
            raise UserError(
                f"a date such as {self._text(rows[0])} may start with its day or its month, and "
                f"the turns' order depends on it. Write dates as 2024-01-31, or map time={NONE}."
            )
        if self.forced and not orders:
            raise UserError(
                f"some {self.column} is no number or time. Fill it in, or map order={NONE}."
            )
        return [rows[number] for number in orders[0]] if orders else None

    def readings(self, rows: Rows) -> list[list[Any]]:
        """The rows' places, for each way to read them. None, if they leave a doubt."""
        texts = list(map(self._text, rows))
        if not all(map(_NUMBER.fullmatch, texts)):
            with suppress(ValueError, ArithmeticError):
                found = [[_moment(text, day) for text in texts] for day in self._day_first]
                first, last = min(found[0]), max(found[0])
                sure = self.forced or first.year > _NO_DATE.year or last - first <= _HOUR
                return found if sure or found[0] == sorted(found[0]) else []
        clocks = [text.replace(",", ".").split(":") for text in texts]  # since the start: 59:30
        if not all(_NUMBER.fullmatch(part) for parts in clocks for part in parts):
            return []
        return [[reduce(lambda a, b: 60 * a + b, map(float, parts)) for parts in clocks]]

    def _text(self, row: Mapping[str, Any]) -> str:
        values = (row.get(name) for name in self._parts)
        parts = [as_id(v.total_seconds() if isinstance(v, timedelta) else v) for v in values]
        if len(parts) == 2 and not _DAY_OR_MONTH.match(parts[1]) and len(parts[1]) < 16:
            return f"{parts[0].removesuffix(' 00:00:00')} {parts[1]}".strip()
        return parts[-1] if parts else ""


def oldest_first(messages: Any, columns: Columns) -> Any:
    """A list of messages is sorted only if the user asks, and turned if it runs backwards."""
    if not (isinstance(messages, list) and {type(each) for each in messages} == {dict}):
        return messages
    if not any(columns.candidates(field, messages[0]) for field in ("order", "time")):
        return messages
    order = Order(messages, list(messages[0]), columns)
    if order.forced:
        return order.sort(messages) or messages
    readings = map(order.readings, ([messages[0], messages[-1]], messages))  # the ends are quick
    backwards = order.column and all(each and all(map(_descend, each)) for each in readings)
    return messages[::-1] if backwards else messages


def _descend(places: Sequence[Any]) -> bool:
    return places[0] > places[-1] and all(a >= b for a, b in pairwise(places))


def _counts(rows: Rows, name: str) -> bool:
    """A shop's "order" or a job's "position" is no count."""
    texts = {as_id(row.get(name)) for row in rows} - {""}
    counted = len(texts) > 1 and all(map(str.isdecimal, texts))
    return counted and (key(name) != "order" or min(map(float, texts)) <= 1)


def _moment(text: str, day_first: bool) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        from dateutil.parser import parse

        text = re.sub(r"([上下])午\s?([\d:]+)", lambda half: f" {half[2]} {_HALVES[half[1]]}", text)
        text = text[:80].translate(_CHINESE_DATE)
        day_first &= bool(_DAY_OR_MONTH.match(text))
        with warnings.catch_warnings(action="ignore"):  # of a time zone's unknown name
            moment = parse(text, default=_NO_DATE, dayfirst=day_first)
    return moment.replace(tzinfo=moment.tzinfo or UTC)
