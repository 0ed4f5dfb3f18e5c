"""Rows, of a table or of JSON, as dialogues. A row is a dialogue, or one turn."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.io.context import Context, SplitDialogue
from dialsumm.io.holdout import split_named
from dialsumm.io.tables.cells import as_id, as_text, summaries_of, turns_of, unpacked
from dialsumm.io.tables.columns import Columns, key
from dialsumm.io.tables.grouping import group_turns
from dialsumm.io.tables.ordering import oldest_first
from dialsumm.io.tables.table import Table, TableRow
from dialsumm.io.transcripts.turns import parse_turns


def from_table(table: Table, context: Context) -> Iterator[SplitDialogue]:
    if not table.sample:
        return iter(())
    try:
        context.columns.meet(_inner_names(table.sample))
        context.columns.check_all_met(table.names)
        dialogue = _dialogue_column(table, context.columns)
    except UserError as error:
        raise context.error(error) from error
    if dialogue is None:
        return group_turns(list(table.rows), context)
    return _a_dialogue_a_row(table, dialogue, context)


def id_column(names: Sequence[str], columns: Columns) -> str | None:
    """In a table with a row for each dialogue, where a plain `id` is the dialogue's own."""
    own = [] if columns.is_mapped("id") else [name for name in names if key(name) == "id"]
    return next(iter(own or columns.candidates("id", names)), None)


def _inner_names(sample: Sequence[TableRow]) -> Iterator[str]:
    """The keys of the messages in the rows."""
    for value in (unpacked(value) for row in sample for value in row.cells.values()):
        for item in value if isinstance(value, list) else [value]:
            yield from item if isinstance(item, dict) else ()


def _dialogue_column(table: Table, columns: Columns) -> str | None:
    """The column that holds whole dialogues, or nothing if each row is a turn."""
    names, values = table.names, table.sampled
    if columns.is_mapped("dialogue"):
        return columns.find("dialogue", names)
    whole, texts = columns.candidates("dialogue", names), columns.candidates("text", names)
    spoken = columns.candidates("speaker", names) or columns.candidates("role", names)
    # A column called "conversation" or "chat" may hold only an id, and "dialogue" a turn's text.
    if whole and not (spoken or texts):
        return columns.find("dialogue", names)
    if holding := [name for name in whole if are_dialogues(values(name))]:
        return columns.find("dialogue", holding)
    if spoken and whole and not texts and key(spoken[0]) not in ("speaker", "character"):
        people = list(map(as_text, values(spoken[0])))
        if len(set(people)) == len(people):  # such as each meeting's name
            return columns.find("dialogue", names)
    if spoken and (texts or whole):
        by_the_way = len(texts) == 1 and not columns.is_mapped("speaker")  # as a ticket's author
        return texts[0] if by_the_way and are_dialogues(values(texts[0]), speakers=2) else None
    if text := columns.find("text", names):
        name = id_column(names, columns)
        ids = [as_id(value) for value in values(name)] if name else []
        marked = are_dialogues(values(text))
        if marked and len(set(ids)) < len(ids) and not are_dialogues(values(text), speakers=2):
            return None
        if marked or len(names) == 1 or (len(set(ids)) == len(ids) and columns.summaries(names)):
            return text
        problem = f"no column names a speaker. If each row is a dialogue, map dialogue={text}"
        raise columns.unclear(problem, names, "id", "speaker")
    if not spoken and columns.summaries(names) and all(map(columns.knows, names)):
        problem = "it has no dialogues. A file of summaries alone goes after --summaries"
    else:
        problem = "no column holds dialogues. If each row is a turn, map id, speaker and text"
    raise columns.unclear(problem, names, "dialogue")


def are_dialogues(values: Iterable[Any], speakers: int = 1) -> bool:
    """Whether most are lists of messages, or transcripts with so many speakers."""

    def is_dialogue(value: Any) -> bool:
        if isinstance(value, list | dict):
            return speakers == 1
        turns = parse_turns(as_text(value)[:5000])
        return len({turn.speaker for turn in turns} - {""}) >= speakers

    verdicts = [is_dialogue(unpacked(value)) for value in values if value]
    return 2 * sum(verdicts) > len(verdicts)


def _a_dialogue_a_row(table: Table, dialogue: str, context: Context) -> Iterator[SplitDialogue]:
    columns, others = context.columns, [name for name in table.names if name != dialogue]
    as_file = len(table.sample) == 1 and context.among_others
    name, split = id_column(others, columns), columns.find("split", others)
    speakers = next(iter(columns.candidates("speaker", others)), None)
    for number, (place, cells) in enumerate(table.rows, 1):
        if dialogue not in cells:
            context.skip(place, f'it has no "{dialogue}"')
            continue
        try:
            said = oldest_first(unpacked(cells[dialogue]), columns)
            turns = turns_of(said, columns, cells.get(speakers or ""))
        except UserError as error:
            raise context.error(error, place) from error
        default = context.name if as_file else context.numbered(number)
        own = as_id(cells.get(name)) if name else ""
        made = Dialogue(own or default, turns, summaries_of(cells, columns.summaries(cells)))
        yield SplitDialogue(made, split_named(as_text(cells.get(split))) if split else None)
