"""A table with a turn a row, gathered into dialogues."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.io.context import Context, SplitDialogue
from dialsumm.io.holdout import split_named
from dialsumm.io.tables.cells import as_id, as_text, merged, summaries_of, turn_of
from dialsumm.io.tables.columns import NONE, Columns, key
from dialsumm.io.tables.ordering import Order
from dialsumm.io.tables.table import TableRow
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.limits import check_length
from dialsumm.text import tidy

log = logging.getLogger(__name__)

_ROW_IDS = {"id", "uid", "uuid", "key", "编号"}  # may number the turns, not the conversations
_REPLY = re.compile(r"(?:reply|response)to|^parent")
_LIKE_AN_ID = re.compile(r"[^\s.:/]*\d[^\s.:/]*")


def group_turns(rows: Sequence[TableRow], context: Context) -> Iterator[SplitDialogue]:
    """Conversations may be interleaved. They come in the order of their first rows."""
    columns, names = context.columns, list({name: 0 for row in rows for name in row.cells})
    with context.locating():
        text = columns.find("text", names) or columns.find("dialogue", names) or ""
        others = [name for name in names if name != text]
        if not any(tidy(as_text(row.cells.get(text))) for row in rows):
            raise columns.unclear(f'"{text}" has no text in any row', names, "text")
        speaker, role, split = (columns.find(f, others) or "" for f in ("speaker", "role", "split"))
        name = _conversation_column(rows, others, speaker or role, columns)
        order = Order([row.cells for row in rows], others, columns)

    columns.unused |= dict.fromkeys(columns.left_out(others))
    roles, unordered = columns.summaries(others), 0
    for own, group in _conversations(rows, name, context).items():
        check_length(f"{context.origin}: conversation {own}", turns=len(group))
        summaries, spoken = [], []
        for row in group:
            given = {name: row.cells.get(name) for name in roles}
            summaries.append(summaries_of(given, roles) if any(given.values()) else {})
            if tidy(as_text(row.cells.get(text))):
                spoken.append(row.cells)
            elif not summaries[-1]:
                context.skip(row.place, f'"{text}" is empty')
        with context.locating(group[0].place):
            ordered = order.sort(spoken)
        unordered += ordered is None
        said = ordered or spoken
        if any(as_text(each.get(name)) for each in said for name in (speaker, role)):
            turns = tuple(turn_of(each.get(speaker), each.get(role), each[text]) for each in said)
        else:
            turns = parse_turns("\n".join(as_text(each[text]) for each in said))
        label = split_named(as_text(group[0].cells.get(split)))
        yield SplitDialogue(Dialogue(own, turns, merged(summaries)), label)
    if unordered:
        message = "%s: %d conversations keep their rows' order, which %s leaves in doubt. %s"
        advice = f"If every value is readable and none passes midnight, map order={order.column}."
        log.warning(message, context.origin, unordered, order.column, advice)


def _conversation_column(
    rows: Sequence[TableRow], names: list[str], speaker: str, columns: Columns
) -> str | None:
    """Nothing, if the file is one conversation."""

    def values(name: str) -> list[str]:
        return [as_id(row.cells.get(name)) for row in rows]

    def could_be_ids(name: str) -> bool:
        """It has a few values with digits, and does not only tell the speakers apart."""
        distinct = set(values(name)) - {""}
        by_speaker = set(zip(values(speaker), values(name), strict=True))
        named = key(name).endswith(("id", "ref")) or all(map(_LIKE_AN_ID.fullmatch, distinct))
        varies = len(by_speaker) > len(set(values(speaker)))
        return named and varies and 1 < len(distinct) <= 0.75 * len(rows)

    name = columns.find("id", names)
    if columns.is_mapped("id"):
        return name
    if name and (key(name) not in _ROW_IDS or len(set(values(name))) < len(rows)):
        return name
    if name and any(len(set(values(each)) - {""}) > 1 for each in columns.summaries(names)):
        return name  # each row has its own summary
    unknown = [name for name in rows[0].cells if not columns.knows(name)]
    force = f"If the file is one conversation, map id={NONE}"
    for link in (n for n in unknown if _REPLY.search(key(n)) and len(set(values(n))) > 2):
        problem = f"following chains of replies, as in {link}, is not supported"
        raise UserError(f"{problem}. Add a column conversation_id. {force}.")
    if suspects := list(filter(could_be_ids, unknown)):
        problem = f"{' or '.join(suspects)} may tell conversations apart. {force}"
        raise columns.unclear(problem, rows[0].cells, "id")
    return None


def _conversations(
    rows: Sequence[TableRow], name: str | None, context: Context
) -> dict[str, list[TableRow]]:
    if name is None:
        return {context.name: list(rows)}
    ids = [as_id(row.cells.get(name)) for row in rows]
    filled = list(filter(None, ids))
    merged_cells = len(set(filled)) == len(filled)  # an id stands only beside its first turn
    groups, last = defaultdict(list), ""
    for row, own in zip(rows, ids, strict=True):
        if last := own or (last if merged_cells else ""):
            groups[last].append(row)
        else:
            context.misfit(row.place, f'"{name}" is empty')
    return groups
