"""Excel workbooks. Cells give their stored values: no formula or macro runs."""

import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from dialsumm.errors import suggestion
from dialsumm.io.context import Context
from dialsumm.io.formats import Format
from dialsumm.io.sources import File, check_unpacked
from dialsumm.io.tables.grid import HEAD, Cells, find_header, named_rows
from dialsumm.io.tables.table import Table, TableRow

# Of the archive, of its XML (a ParseError is a SyntaxError), and of the parts and values in that.
# These are built-in errors, so they are caught only round the libraries' own work.
DAMAGE = (
    *(zipfile.BadZipFile, SyntaxError),
    *(LookupError, AttributeError, TypeError, ValueError, OverflowError),
)
_DAMAGED = "it is not a whole .xlsx workbook ({}). Save it again."


def read(file: File, context: Context) -> Table:
    return Table(_rows(file, context), is_grid=True)


def _rows(file: File, context: Context) -> Iterator[TableRow]:
    from openpyxl import load_workbook

    with file.open() as stream:
        with context.refusing(DAMAGE, _DAMAGED):
            archive = zipfile.ZipFile(stream)
        check_unpacked(archive, file.origin)
        with context.refusing(DAMAGE, _DAMAGED), warnings.catch_warnings(action="ignore"):
            # It warns of styles and extensions.
            book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        if not book.worksheets:
            raise context.error("it has no sheet of cells. Save it again.")
        sheet, index = _choose(book.worksheets, context)
        numbered = enumerate(islice(_cells(sheet, context), index, None), index + 1)
        _, header = next(numbered, (0, ()))
        yield from named_rows(header, ((f"row {n}", cells) for n, cells in numbered), context)


def _choose(sheets: list[Any], context: Context) -> tuple[Any, int]:
    """The sheet with the best header, and that header's index."""
    titles = [sheet.title for sheet in sheets]
    if context.sheet and not context.for_summaries:
        sheets = [sheet for sheet in sheets if sheet.title.casefold() == context.sheet.casefold()]
        if not sheets:
            hint = suggestion(context.sheet, titles)
            raise context.error(f"no sheet is {context.sheet}.{hint} It has {', '.join(titles)}.")
    else:
        sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets

    columns, found = context.columns, []
    for sheet in sheets:
        head = list(islice(_cells(sheet, context), HEAD))
        sureness, index = find_header(head, columns)
        names = [cell for cell in (head[index] if head else ()) if isinstance(cell, str)]
        spoken = columns.candidates("dialogue", names) or columns.candidates("text", names)
        wanted = columns.summaries(names) if context.for_summaries else spoken
        found.append(((bool(wanted), sureness), sheet, index))
    best, sheet, index = max(found, key=lambda each: each[0])
    if best[0] and len(rivals := [each.title for rank, each, _ in found if rank == best]) > 1:
        advice = (
            "Save one as a file of its own" if context.for_summaries else "Name one with --sheet"
        )
        raise context.error(f"{' and '.join(rivals)} both fit. {advice}.")
    return sheet, index


def _cells(sheet: Any, context: Context) -> Iterator[Cells]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some exporters state a wrong size
    with context.refusing(DAMAGE, _DAMAGED):
        for row in sheet.iter_rows(values_only=True):
            yield [unescape(cell) if isinstance(cell, str) else cell for cell in row]


XLSX = Format(read, (".xlsx", ".xlsm"), is_dataset=True)
