"""Rows, of a table or of JSON, as dialogues. A row is a dialogue, or one turn."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.io.context import Context, SplitDialogue
from dialsumm.io.holdout import split_named
from dialsumm.io.tables.cells import BadRow, as_id, as_text, summaries_of, turns_of, unpacked
from dialsumm.io.tables.columns import NO_SPEAKER, Columns, key
from dialsumm.io.tables.grouping import group_turns
from dialsumm.io.tables.ordering import oldest_first
from dialsumm.io.tables.paths import outline
from dialsumm.io.tables.table import Table
from dialsumm.io.transcripts.turns import parse_turns


def from_table(table: Table, context: Context) -> Iterator[SplitDialogue]:
    if not table.sample:
        return iter(())
    with context.locating():
        dialogue = _dialogue_column(table, context.columns)
    if dialogue is None:
        return group_turns(list(table.rows), context)
    return _a_dialogue_a_row(table, dialogue, context)


def id_column(names: Sequence[str], columns: Columns) -> str | None:
    """In a table with a row for each dialogue, where a plain `id` is the dialogue's own."""
    own = [] if columns.is_mapped("id") else [name for name in names if key(name) == "id"]
    return next(iter(own or columns.candidates("id", names)), None)


def _dialogue_column(table: Table, columns: Columns) -> str | None:
    """The column that holds whole dialogues, or nothing if each row is a turn."""
    names, values = table.names, table.sampled
    columns.check_found(nested := dict.fromkeys([*names, *outline(table.sample[0].cells)]))
    whole = columns.candidates("dialogue", names)
    if whole and columns.is_mapped("dialogue"):
        return columns.find("dialogue", names)
    texts = columns.candidates("text", names)
    spoken = columns.candidates("speaker", names) + columns.candidates("role", names)
    spoken = [name for name in spoken if columns.is_taken(name) or any(map(as_text, values(name)))]
    lists = any(isinstance(unpacked(value), list) for name in whole for value in values(name))
    given = not lists and any(map(columns.is_taken, texts + spoken))  # the user says so of turns
    # A column called "conversation" or "chat" may hold only an id, and "dialogue" a turn's text.
    holding = [name for name in whole if not given and are_dialogues(values(name))]
    text = columns.find("dialogue", holding) or columns.find("text", names)
    if not (text := text or columns.find("dialogue", names)):
        raise _no_dialogues(nested, columns, table.is_grid)
    if spoken and not holding:  # a ticket has an author, and each meeting a name of its own
        ticket = are_dialogues(values(text), speakers=2)
        named = not texts and key(spoken[0]) not in ("speaker", "character")
        whole_rows = ticket or (named and not _repeat(values(spoken[0])))
        return text if whole_rows and not columns.is_taken(spoken[0]) else None

    name = id_column([name for name in names if name != text], columns)
    repeated = name is not None and _repeat(values(name))
    if (repeated or given or (table.is_grid and len(names) == 1)) and _are_turns(values(text)):
        return None
    summed_up = columns.summaries(names) and not repeated
    if text in whole or len(names) == 1 or summed_up or are_dialogues(values(text)):
        return text
    if columns.is_mapped("speaker"):
        return None
    problem = f"{NO_SPEAKER}. If each row is a dialogue, map dialogue={text}"
    raise columns.unclear(problem, names, "speaker")


def _repeat(values: Sequence[Any]) -> bool:
    return len(set(map(as_id, values))) < len(values)


def _no_dialogues(names: Collection[str], columns: Columns, is_grid: bool) -> UserError:
    if "results.speaker_labels" in names and "results.audio_segments" not in names:
        return UserError("Amazon Transcribe's JSON without audio_segments is not supported.")
    problem = "no column holds dialogues. If each row is a turn, map id, speaker and text"
    if is_grid and not any(map(columns.knows, names)):
        problem += ". If it has no header, first add one, such as time,speaker,text"
    if columns.summaries(names) and not columns.left_out(names, ["id", "role", "split"]):
        problem = "it has no dialogues. A file of summaries alone goes after --summaries"
    return columns.unclear(problem, names, "dialogue")


def _are_turns(values: Sequence[Any]) -> bool:
    """Whether each is what one speaker says, and several speak."""
    texts = [value for value in map(unpacked, values) if isinstance(value, str)]
    several = any(are_dialogues([text], 2) for text in texts)
    return not several and are_dialogues(texts) and are_dialogues(["\n".join(texts)], 2)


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
    columns.unused |= dict.fromkeys(columns.left_out(others, ["id", "split"]))
    for number, (place, cells) in enumerate(table.rows, 1):
        default = context.name if as_file else context.numbered(number)
        own = as_id(cells.get(name)) if name else ""
        with context.locating(place):
            if dialogue not in cells:
                raise BadRow(f'it has no "{dialogue}"')
            said = oldest_first(unpacked(cells[dialogue]), columns)
            turns = turns_of(said, columns, cells.get(speakers or ""))
            made = Dialogue(own or default, turns, summaries_of(cells, columns.summaries(cells)))
            yield SplitDialogue(made, split_named(as_text(cells.get(split))) if split else None)
