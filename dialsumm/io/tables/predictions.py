"""Which columns of a table hold a system's summaries. Many such tables hold the references too."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from dialsumm.dialogue import FINAL
from dialsumm.io.context import Context
from dialsumm.io.tables.cells import as_text
from dialsumm.io.tables.columns import USUAL, Columns, key, summary_role
from dialsumm.io.tables.records import are_dialogues
from dialsumm.io.tables.table import Table, TableRow
from dialsumm.io.transcripts.turns import ROLES

ANY_ROLE = ""  # of predictions that do not say whose summaries they are

_GOLD = re.compile(
    r"(?:gold|ref|reference|target|tgt|label|groundtruth|truth|true|human|actual|expected|original)"
    r"s?(?:summary|summaries|text)?\d*"
)
_INPUT = re.compile(r"(?:input|prompt|instruction|source|src|document|article)s?(?:text)?")
_PREDICTED = re.compile(r"pred|hyp|generat|candidate|output")
_EITHER = "output"  # in instruction data it is the reference
_OTHER_FIELDS = {
    name
    for field in USUAL.keys() - {"text", "prediction"}
    for group in USUAL[field]
    for name in group
}


def predicted_columns(table: Table, context: Context) -> dict[str, str]:
    """One column, or one for each role. Any doubt is an error, since a wrong choice scores high."""
    columns, names = context.columns, table.names
    found = columns.candidates("prediction", names)
    mapped = [name for name in found if columns.is_taken(name)]
    summaries = columns.summaries(names)
    rivals = mapped or [
        name for name in names if name in found or _could_be_predicted(name, table, columns)
    ]
    if found and not columns.is_mapped("prediction"):
        # Beside a column named as a prediction, the usual summaries are the references.
        rivals = [
            name
            for name in rivals
            if _PREDICTED.search(key(name))
            or name in found
            or (not _is_usual(summaries[name]) if name in summaries else key(found[0]) == _EITHER)
        ]

    if len(rivals) == 1 and rivals[0] in found:
        role = summary_role(rivals[0])
        return {rivals[0]: role if role and role in ROLES else ANY_ROLE}
    roles = [None if name in found else summaries.get(name) for name in rivals]
    beside_a_system = FINAL in roles and not all(map(_is_usual, roles))  # summary, bart_summary
    if roles and all(roles) and len(set(roles)) == len(roles) and not beside_a_system:
        return {name: summaries[name] for name in rivals}
    if len(rivals) == 1 and (columns.candidates("text", rivals) or summary_role(rivals[0])):
        return {rivals[0]: ANY_ROLE}
    problem = f"{' or '.join(rivals[:10])} could be" if rivals else "no column holds"
    raise context.error(columns.unclear(f"{problem} the prediction", names, "prediction"))


def passed_over(table: Table, chosen: Collection[str], columns: Columns) -> list[str]:
    """The other columns, however unlikely, but for dialogues. None, if the user chose."""
    if any(map(columns.is_taken, columns.candidates("prediction", chosen))):
        return []
    named = columns.candidates("dialogue", table.names)
    dialogues = [name for name in named if are_dialogues(table.sampled(name))]
    return [name for name in table.names if name not in (*chosen, *dialogues)]


class PredictedColumns(NamedTuple):
    """The columns that were read as predictions, to keep them out of the references."""

    origin: str
    header: Sequence[str]
    names: Sequence[str]
    others: Sequence[str]  # one of which holds the predictions, if these prove to be references

    def is_from(self, origin: str, header: Sequence[str]) -> bool:
        """The same file or, as after a pipe, a table laid out alike that names its references."""
        alike = header == self.header and any(map(is_gold, set(header) - set(self.names)))
        return alike or Path(origin).resolve() == Path(self.origin).resolve()


def without_predictions(
    table: Table, predicted: Sequence[PredictedColumns], context: Context, needed: bool = True
) -> Table:
    """A table of references. Unless they are `needed`, it may be left with none."""
    header = table.names
    own = [
        name for each in predicted if each.is_from(context.origin, header) for name in each.names
    ]
    if not own:
        return table
    kept = {name: name for name in header if name not in own}
    if not context.columns.summaries(kept):
        gold = list(filter(is_gold, kept))
        if len(gold) == 1:
            kept[gold[0]] = "summary"
        elif needed:
            problem = (
                f"{own[0]} holds the predictions, and is not scored against itself. Give the "
                "references in another file, or in another column"
            )
            raise context.error(context.columns.unclear(problem, header, "summary"))
    return Table(
        TableRow(place, {kept[name]: cell for name, cell in cells.items() if name in kept})
        for place, cells in table.rows
    )


def _could_be_predicted(name: str, table: Table, columns: Columns) -> bool:
    if is_gold(name) or _INPUT.fullmatch(key(name)) or key(name) in _OTHER_FIELDS:
        return False
    if columns.summaries([name]):
        return True
    if columns.knows(name):
        return not columns.is_taken(name)
    cells = [as_text(cell).strip() for cell in table.sampled(name)]
    numbers = all(re.fullmatch(r"[\d\W_eTZ]*|True|False", cell) for cell in cells)
    labels = len(set(cells)) < len(cells) and all(re.fullmatch(r"[!-~]*", cell) for cell in cells)
    nested = any(isinstance(cell, dict) for cell in table.sampled(name))
    return nested or not any(cells) or not (numbers or labels)


def is_gold(name: str) -> bool:
    return bool(_GOLD.fullmatch(key(name)))


def _is_usual(role: str | None) -> bool:
    return role == FINAL or role in ROLES
