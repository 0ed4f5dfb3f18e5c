"""Rows with named cells, whether a spreadsheet, JSON or a Hub data set held them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NamedTuple

from dialsumm.io.tables.columns import key

SAMPLE_ROWS = 100  # show how a file is laid out


class TableRow(NamedTuple):
    place: str  # such as "line 3"
    cells: Mapping[str, Any]


class Table:
    """`sample` has the first rows, and `names` their columns. All `rows` can be read once."""

    def __init__(self, rows: Iterable[TableRow], is_grid: bool = False) -> None:
        rest, self.is_grid = iter(rows), is_grid  # a spreadsheet's, not JSON's
        sample = list(islice(rest, SAMPLE_ROWS))
        spellings = {key(name): name for row in sample for name in row.cells}
        self.names = list(spellings.values())
        self.sample = list(_respelt(sample, spellings))
        self.rows: Iterator[TableRow] = chain(self.sample, _respelt(rest, spellings))

    def sampled(self, name: str) -> list[Any]:
        """A column's first cells."""
        return [row.cells.get(name) for row in self.sample]


def _respelt(rows: Iterable[TableRow], spellings: dict[str, str]) -> Iterator[TableRow]:
    """One spelling for each column, where the records of a JSON file differ."""
    names = set(spellings.values())
    for row in rows:
        if not names.issuperset(row.cells):
            cells = {spellings.get(key(name), name): value for name, value in row.cells.items()}
            row = TableRow(row.place, cells)
        yield row
