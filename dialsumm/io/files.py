"""One file, by its format."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from dialsumm.dialogue import Dialogue, Turn
from dialsumm.errors import UserError
from dialsumm.io.context import Context, Entry, Row
from dialsumm.io.formats import delimited, jsons, mc, parquet, subtitles, whatsapp, workbook
from dialsumm.io.sources import File
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.limits import MAX_LINES, check_length

BINARY = {"xlsx": workbook.rows, "parquet": parquet.rows}
TABLES = {"json": jsons.rows, "csv": delimited.rows}
TRANSCRIPTS: dict[str, Callable[[str, Context], Iterable[Turn]]] = {
    "text": lambda text, context: parse_turns(text),
    "vtt": subtitles.read_vtt,
    "srt": subtitles.read_srt,
    "whatsapp": whatsapp.read,
}
DATASETS = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
    ".parquet": "parquet",
    ".dialog": "mc",
}
# Without a format, the content decides.
SUFFIXES = {**DATASETS, ".vtt": "vtt", ".srt": "srt", ".txt": None, ".md": None, ".log": None}
FORMATS = {name: name for name in (*TABLES, *BINARY, *TRANSCRIPTS, "mc")} | {
    suffix[1:]: name or "text" for suffix, name in SUFFIXES.items()
}
_NOT_TEXT = re.compile(
    r"\.(pdf|docx?|rtf|odt|xlsb?|ods|numbers|html?|xml|pkl|pickle|pt|bin|npy|arrow|db|sqlite3?"
    r"|tar|7z|rar|bz2|xz|png|jpe?g|mp[34]|m4a|wav)"
)
_JSON = re.compile(r'\s*(?:\{\s*"|\[\s*[{\["])')


def is_dataset(path: str | Path) -> bool:
    """Whether the file's format can hold summaries beside its dialogues."""
    return Path(str(path).lower().removesuffix(".gz")).suffix in DATASETS


def parse(
    file: File, context: Context, format: str | None, encoding: str | None
) -> tuple[Iterator[Row] | None, Iterable[Entry]]:
    """A table's rows, or else the dialogues of a format that has no columns."""
    if format is None and _NOT_TEXT.fullmatch(file.suffix):
        raise UserError(
            f"Cannot read {file.origin}: the known formats are {', '.join(SUFFIXES)} and .zip. "
            "Save it as one of them."
        )
    format = format or SUFFIXES.get(file.suffix)
    if format in BINARY:
        return BINARY[format](file, context), ()
    lines = file.lines(encoding)
    if format is None:
        head = list(islice(lines, delimited.HEAD))
        format, lines = _recognise(head, context), chain(head, lines)
    if format in TABLES:
        return TABLES[format](lines, context), ()
    if format == "mc":
        return None, map(Entry, mc.read(lines, context))
    whole = list(islice(lines, MAX_LINES + 1))
    check_length(file.origin, lines=len(whole))
    turns = tuple(TRANSCRIPTS[format]("".join(whole), context))
    return None, [Entry(Dialogue(context.name, turns))] if turns else []


def _recognise(head: list[str], context: Context) -> str:
    text = "".join(head).lstrip()
    if text.startswith("WEBVTT"):
        return "vtt"
    if subtitles.SRT_START.match(text):
        return "srt"
    if whatsapp.is_chat(head):
        return "whatsapp"
    if _JSON.match(text):
        return "json"
    return "csv" if delimited.has_header(head, context.columns) else "text"
