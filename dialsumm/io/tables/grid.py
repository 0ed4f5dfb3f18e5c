"""Cells in a grid as rows: the header lies below any title, and blank rows do not count."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dialsumm.io.context import Context
from dialsumm.io.tables.cells import as_text
from dialsumm.io.tables.columns import Columns
from dialsumm.io.tables.table import TableRow
from dialsumm.io.transcripts.marks import TITLE_LINES

HEAD = 40  # the header is among so many first rows

Cells = Sequence[Any]


def find_header(head: Sequence[Cells], columns: Columns) -> tuple[tuple[int, int], int]:
    """How sure a row is to be the header, and its index.

    It is the row with most known names; failing that, the first that is as wide as most are.
    In a single column, a known name comes before the title above it.
    """
    filled = [[text for cell in row if (text := as_text(cell).strip())] for row in head]
    known = [_known(names, columns) for names in filled]
    if any(known):
        return (max(known), 0), known.index(max(known))
    widths = Counter(len(names) for names in filled if names)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    wide = [number for number, names in enumerate(filled) if len(names) >= usual]
    named = [n for n in wide[:TITLE_LINES] if usual == 1 and columns.knows(filled[n][0])]
    return (0, usual), next(iter(named or wide), 0)


def named_rows(
    header: Cells, below: Iterable[tuple[str, Cells]], context: Context
) -> Iterator[TableRow]:
    titles, seen = [as_text(cell).strip() for cell in header], Counter[str]()
    names = {}
    for index, title in enumerate(titles):
        if title:
            seen[title.casefold()] += 1
            count = seen[title.casefold()]
            names[index] = title if count == 1 else f"{title} {count}"
    for place, cells in below:
        if all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells):
            continue
        if list(cells) == list(header):
            context.skip(place, "it repeats the header")
        else:
            padded = [*cells, *[None] * (len(titles) - len(cells))]
            yield TableRow(place, {name: padded[index] for index, name in names.items()})


def _known(names: Sequence[str], columns: Columns) -> int:
    """A header has several names, and one of them is for text."""
    short = [name for name in names if len(name) < 80]
    fields = ("dialogue", "text", "prediction")
    if len(names) < 2 or not (
        columns.summaries(short) or any(columns.candidates(field, short) for field in fields)
    ):
        return 0
    return sum(map(columns.knows, short))
