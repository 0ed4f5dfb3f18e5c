"""CSV and TSV, with whichever separator gives a header."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from dialsumm.io.context import Context
from dialsumm.io.formats import Format
from dialsumm.io.sources import File
from dialsumm.io.tables.columns import Columns
from dialsumm.io.tables.grid import HEAD, find_header, named_rows
from dialsumm.io.tables.table import Table
from dialsumm.io.transcripts.turns import names_speaker
from dialsumm.limits import MAX_BYTES

SEPARATORS = ",;\t|"


def read(file: File, context: Context) -> Table:
    head, file = file.peek(HEAD, context.encoding)
    _, index, separator = _dialect(head, context.columns)
    records = islice(_records(file.lines(context.encoding), separator), index, None)
    _, header, _ = next(records, (0, [], ""))
    said = context.columns.candidates("text", header)
    ends_in_text = len(header) == 1 or header[-1:] == said
    needed = min(len(header), max([2, *(header.index(name) + 1 for name in said)]))

    def fitting() -> Iterator[tuple[str, list[str]]]:
        unquoted: list[str] = []  # the record before, if it has no cell in quotes
        short: list[tuple[str, str]] = []  # a footer or a code fence, unless a row follows
        for number, cells, line in records:
            if _breaks_a_cell(unquoted, cells, line, len(header)):
                raise context.error(
                    "it continues the dialogue above it, whose line breaks are not in quotes. "
                    "Put each dialogue in double quotes.",
                    f"line {number}",
                )
            if cells:
                unquoted = [] if line.startswith('"') or f'{separator}"' in line else cells
            if ends_in_text and len(cells) > len(header) and '"' not in line:  # typed by hand
                cells = line.rstrip(f"{separator}\n").split(separator, len(header) - 1)
            counts = f"the header has {len(header)} cells, and it has {len(cells)}"
            misfit = f"line {number}", f"{counts}. Put text in double quotes"
            if any(cell.strip() for cell in cells[len(header) :]):
                context.misfit(*misfit)
            elif (len(cells) < needed and any(map(str.strip, cells))) or cells == ["```"]:
                short.append(misfit)
            elif any(cells):
                while short:
                    context.misfit(*short.pop(0))
                yield f"line {number}", cells
        for footer in short:
            context.skip(*footer)

    return Table(named_rows(header, fitting(), context), is_grid=True)


def _has_header(head: list[str], context: Context) -> bool:
    (known, _), index, _ = _dialect(head, context.columns)
    return known > 1 and not any(": " in line for line in head[index : index + 1])


def _breaks_a_cell(before: list[str], cells: list[str], line: str, width: int) -> bool:
    """A line that starts as a turn, below one that holds a turn, but not in that column."""
    if not (before and cells) or width == 1 or line.startswith('"'):
        return False
    if len(before) == len(cells) == width and (": " not in cells[0] or names_speaker(before[0])):
        return False
    return names_speaker(cells[0]) and any(map(names_speaker, before))


def _dialect(head: list[str], columns: Columns) -> tuple[tuple[int, int], int, str]:
    """How sure the header is, its index among the records, and the separator."""
    csv.field_size_limit(MAX_BYTES)
    tried = [
        (*find_header([cells for _, cells, _ in _records(head, separator)], columns), separator)
        for separator in SEPARATORS
    ]
    (known, width), index, _ = best = max(tried, key=lambda found: found[0])
    whole = [line.strip().strip('"') for line in head]
    _, lone = find_header([[line] for line in whole], columns)
    # A title may be a column's name too, but the header below it is no sentence.
    is_title = width > 1 and not (", " in whole[index] or names_speaker(whole[index]))
    one_column = not (known or is_title) and any(map(columns.knows, whole[lone : lone + 1]))
    return ((0, 1), lone, ",") if one_column else best


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str], str]]:
    """Each with its first line and that line's number. A quote that opens no cell is only text."""
    rest, again, number, reread = iter(lines), deque[str](), 1, 0
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(rest, None)) is not None:
            taken.append(line)
            yield line

    while True:
        reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield number, cells, taken[0]
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            # The lines after the first get another chance, but only so many in all.
            reread += len(taken) - 1
            plain = 1 if reread < 3 * (number + len(taken)) else len(taken)
            for line in taken[:plain]:
                yield number, line.removesuffix("\n").split(separator), line
                number += 1
            again.extendleft(reversed(taken[plain:]))
            taken.clear()


CSV = Format(read, (".csv", ".tsv"), _has_header, is_dataset=True)
