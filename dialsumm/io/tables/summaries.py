"""Tables of summaries without their dialogues: references to join, or a system's predictions."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from dialsumm.dialogue import FINAL
from dialsumm.io.context import Context
from dialsumm.io.tables.cells import Summaries, as_id, as_text, summaries_of
from dialsumm.io.tables.columns import Columns, key
from dialsumm.io.tables.predictions import (
    ANY_ROLE,
    PredictedColumns,
    passed_over,
    predicted_columns,
)
from dialsumm.io.tables.records import are_dialogues, id_column
from dialsumm.io.tables.table import Table
from dialsumm.io.transcripts.turns import ROLES
from dialsumm.text import tidy


class SummaryRow(NamedTuple):
    place: str
    id: str | None  # nothing, in a table without ids
    summaries: Summaries  # an empty cell gives its role no text


def summary_rows(
    table: Table,
    context: Context,
    predicted: Callable[[PredictedColumns], None] | None = None,
    need_ids: bool = False,
) -> Iterator[SummaryRow]:
    """A column for each role; or one column of summaries, and one that names each row's role.

    With `predicted` they are a system's summaries, and it is told their columns.
    """
    columns, names = context.columns, table.names
    if not table.sample:
        raise context.error("it is empty. Give a file with summaries.")
    name = _id_column(table, columns)
    role = next((name for name in names if key(name) == "role"), None)
    chosen: dict[str, str] | None = None  # else each row's own columns of summaries
    if predicted:
        chosen = predicted_columns(table, context)
        others = [each for each in passed_over(table, chosen, columns) if each not in (name, role)]
        predicted(PredictedColumns(context.origin, names, list(chosen), others))
    elif not columns.summaries(names):
        chosen = dict.fromkeys(columns.candidates("text", names)[:1], FINAL)
        if not chosen:
            raise context.error(columns.unclear("no column holds summaries", names, "summary"))
    if name is None and need_ids:
        raise context.error(columns.unclear("no column holds the dialogues' ids", names, "id"))

    for place, cells in table.rows:
        roles = chosen or columns.summaries(cells)
        found = summaries_of(cells, roles)
        if not any(isinstance(cells.get(column), dict) for column in roles):
            found = dict.fromkeys(roles.values(), ()) | found
        if role and list(found) in ([FINAL], [ANY_ROLE]):
            whose = tidy(as_text(cells.get(role))) or FINAL
            known = whose.lower() in (FINAL, *ROLES) and not predicted
            found = {whose.lower() if known else whose: next(iter(found.values()))}
        yield SummaryRow(place, as_id(cells.get(name)) if name else None, found)


def _id_column(table: Table, columns: Columns) -> str | None:
    """A column called `dialogue` or `conversation` holds either ids or the dialogues."""

    def is_spoken(name: str) -> bool:
        cells = table.sampled(name)
        long = any(len(as_text(cell).split()) > 4 for cell in cells)
        return bool(columns.candidates("dialogue", [name])) and (long or are_dialogues(cells))

    return id_column([name for name in table.names if not is_spoken(name)], columns)
