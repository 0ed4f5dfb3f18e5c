"""Fine-tuning files, in which a prompt holds the dialogue and its answer is the summary."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile

from dialsumm.dialogue import FINAL, Dialogue, Turn
from dialsumm.io.context import Context, SplitDialogue
from dialsumm.io.tables.cells import as_text
from dialsumm.io.tables.columns import Columns, key
from dialsumm.io.tables.predictions import is_gold
from dialsumm.io.tables.records import are_dialogues
from dialsumm.io.tables.table import Table, TableRow
from dialsumm.io.transcripts.turns import parse_turns

log = logging.getLogger(__name__)

_ASK = r"(?:summar|tl;?dr|recap\b|résume\b|resumen|zusammenfass|摘要|总结|總結|概括|要約|요약)"
_ASKS = re.compile(_ASK, re.IGNORECASE)
# Round a dialogue: a request up to its colon, a template's headings, a request on the last line.
_TEMPLATE = re.compile(
    rf"\A(?=[^\n:：]*?{_ASK})[^\n:：]*[:：]"
    r"|^[# ]*(?:dialog(?:ue)?|conversation|transcript|summary|对话|摘要)[:：]"
    rf"|^(?:please |请)?{_ASK}[^\n:：]*+[:：]?\Z",
    re.IGNORECASE | re.MULTILINE,
)
_SIDES = {"system": "s", "developer": "s", "user": "u", "human": "u", "assistant": "a", "gpt": "a"}
_EXAMPLE = re.compile(r"s*(?:ua)*ua?")  # a test set may lack the last answer


def from_alpaca(table: Table, columns: Columns) -> Table:
    """`output` is the summary of `input` or, where that is empty, of `instruction`."""
    named = {key(name): name for name in table.names}
    prompts = [named[name] for name in ("input", "instruction") if name in named]
    if not (prompts and "output" in named):
        return table
    if "instruction" not in named and not are_dialogues(table.sampled(prompts[0])):
        return table
    has_dialogue = columns.is_mapped("text") or columns.candidates("dialogue", table.names)
    if has_dialogue and not columns.maps_any(prompts):
        return table
    has_summary = columns.summaries(table.names) or any(map(is_gold, table.names))

    def example(row: TableRow) -> TableRow:
        cells = dict(row.cells)
        if not has_dialogue:
            texts = [as_text(cells.pop(name, None)) for name in prompts]
            turns = _dialogue_in(next(filter(str.strip, texts), ""))
            cells["dialogue"] = [[turn.speaker, turn.text] for turn in turns]
        if not (has_summary or columns.is_taken(named["output"])):
            cells["summary"] = cells.pop(named["output"], None)
        return TableRow(row.place, cells)

    return Table(map(example, table.rows))


def from_chats(chats: Iterable[SplitDialogue], context: Context) -> Iterator[SplitDialogue]:
    """Any other chat, also with an assistant, stays as it is."""
    note = f"{context.origin}: prompts are read as dialogues, and their answers as summaries."
    for chat, split in chats:
        if (example := _example(chat)) and note:
            log.info("%s To read them as chats, map the messages as dialogue=COLUMN.", note)
            note = ""
        yield SplitDialogue(example or chat, split)


def _example(chat: Dialogue) -> Dialogue | None:
    """If the user only hands in transcripts: bare, or with a request for their summary."""
    if chat.summaries or not (chat.turns and chat.turns[0].speaker.lower() in _SIDES):
        return None
    sides = "".join(_SIDES.get(turn.speaker.lower(), "-") for turn in chat.turns)
    if not _EXAMPLE.fullmatch(sides):
        return None
    system = " ".join(turn.text for turn in chat.turns[: sides.count("s")])
    for prompt in (turn.text for turn in chat.turns[sides.count("s") :: 2]):
        turns = _dialogue_in(prompt)
        said = "\n".join(map(str, turns))
        is_asked = len(_ASKS.findall(f"{system} {prompt}")) > len(_ASKS.findall(said))
        is_bare = len(turns) == len(prompt.splitlines()) and all(turn.speaker for turn in turns)
        several = len({turn.speaker for turn in turns} - {""}) > 1
        if not (_ASKS.match(system) or (several and (is_asked or is_bare))):
            return None
    return Dialogue(chat.id, turns, {FINAL: (chat.turns[-1].text,)} if sides[-1] == "a" else {})


def _dialogue_in(prompt: str) -> tuple[Turn, ...]:
    """Without the request for its summary."""
    turns = parse_turns(_TEMPLATE.sub("", prompt.strip()))
    said = tuple(dropwhile(lambda turn: not turn.speaker, turns))
    above = turns[: len(turns) - len(said)]
    return said if said and any(_ASKS.search(turn.text) for turn in above) else turns
