"""One way in for every file of dialogues."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from dialsumm.data.mc import read_mc
from dialsumm.data.records import from_record
from dialsumm.data.text import read_text
from dialsumm.data.turns import parse_turns
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError

_NOT_SPACE = re.compile(r"\S")


def read(path: str | Path) -> list[Dialogue]:
    """The dialogues of a `.json`, `.jsonl` or `.dialog` file, or the one of a `.txt` file."""
    path = Path(path)
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name one of its files.")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise UserError(f"Cannot read {path}: the known formats are {', '.join(_READERS)}.")
    try:
        dialogues = reader(path)
    except RecursionError as error:
        raise UserError(f"{path} is nested too deeply to hold dialogues.") from error
    if not dialogues:
        raise UserError(f"{path} holds no dialogues.")
    return dialogues


def is_dataset(path: str | Path) -> bool:
    """Whether the file's format can hold summaries beside its dialogues."""
    return _READERS.get(Path(path).suffix.lower()) in (_read_json, read_mc)


def _read_transcript(path: Path) -> list[Dialogue]:
    turns = parse_turns(read_text(path))
    return [Dialogue(path.stem, turns)] if turns else []


def _read_json(path: Path) -> list[Dialogue]:
    dialogues = []
    for number, record in enumerate(_json_records(path), 1):
        try:
            dialogues.append(from_record(record, default_id=str(number)))
        except UserError as error:
            raise UserError(f"{path}, record {number}: {error}") from error
    return dialogues


def _json_records(path: Path) -> Iterator[Any]:
    """The items of a list, or values one after another: either turns up under either suffix."""
    text, decoder, end = read_text(path), json.JSONDecoder(strict=False), 0
    while start := _NOT_SPACE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise UserError(f"{path} is not valid JSON: {error}.") from error
        yield from value if isinstance(value, list) else [value]


_READERS: dict[str, Callable[[Path], list[Dialogue]]] = {
    ".json": _read_json,
    ".jsonl": _read_json,
    ".dialog": read_mc,
    ".txt": _read_transcript,
}
