"""The judges' sheets, as Excel workbooks or as CSV."""

import csv
import io
import re
import zlib
from pathlib import Path

from dialsumm import storage
from dialsumm.errors import UserError, first_line
from dialsumm.io.formats.workbook import DAMAGE
from dialsumm.limits import MAX_BYTES
from dialsumm.text import read_text
from dialsumm_eval.leaderboard.escaping import spreadsheet
from dialsumm_eval.leaderboard.judging import Sheet

WIDTHS = {"item": 11, "dialogue": 70, "reference": 32, "summary": 32, "note": 32}  # else 13


def write_sheet(path: Path, sheet: Sheet) -> None:
    if _is_workbook(path):
        _write_workbook(path, sheet)
    else:
        storage.write_text(path, spreadsheet(sheet))


def read_sheet(path: Path) -> Sheet:
    return _read_workbook(path) if _is_workbook(path) else _read_csv(path)


def _is_workbook(path: Path) -> bool:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise UserError(f"{path} cannot be a sheet. Give a name that ends in .xlsx or .csv.")
    return path.suffix.lower() == ".xlsx"


def _write_workbook(path: Path, sheet: Sheet) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    page = book.active
    for number, row in enumerate(sheet, 1):
        for column, text in enumerate(row, 1):
            cell = page.cell(number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
            cell.data_type = "s"  # never a formula
            cell.alignment = Alignment(wrap_text=True, vertical="top")
    for cell in page[1]:
        cell.font, letter = Font(bold=True), cell.column_letter
        page.column_dimensions[letter].width = WIDTHS.get(cell.value.split()[0], 13)
        if answers := re.search(r"\((.*)\)", cell.value):  # as in "better (A, B or tie)"
            choices, cells = re.sub(", | or ", ",", answers[1]), f"{letter}2:{letter}{len(sheet)}"
            page.add_data_validation(DataValidation("list", f'"{choices}"', sqref=cells))
    page.freeze_panes = "A2"
    with storage.atomically(path) as draft:
        book.save(draft)


def _read_workbook(path: Path) -> Sheet:
    from openpyxl import load_workbook

    try:
        book = load_workbook(path, data_only=True)
    except (OSError, EOFError, zlib.error, NotImplementedError, *DAMAGE) as error:
        raise UserError(f"Cannot read {path} ({first_line(error)}). Save it again.") from error
    rows = book.worksheets[0].values if book.worksheets else ()
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def _read_csv(path: Path) -> Sheet:
    """A spreadsheet saves it with the separator of its user's country."""
    text = read_text(path)
    csv.field_size_limit(MAX_BYTES)
    separator = max(",;\t", key=text.partition("\n")[0].count)
    return list(csv.reader(io.StringIO(text), delimiter=separator))
