"""Slack's export: `users.json`, and a folder for each channel with a file for each day."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from dialsumm.dialogue import Dialogue, Turn
from dialsumm.io.context import Context, Read, SplitDialogue
from dialsumm.io.formats import jsons
from dialsumm.io.sources import File, on_disk
from dialsumm.io.tables.cells import as_text
from dialsumm.io.tables.columns import USUAL, key
from dialsumm.io.tables.table import Table, TableRow
from dialsumm.io.transcripts.turns import make_turn

Day = tuple[Context, list[TableRow]]

DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
USERS_FILE = "users.json"

_NOT_SLACKS = {"speaker", "summary"}.union(*USUAL["id"][:2])  # columns
_NOTICE = re.compile(r"(?:channel|group)_\w+|bot_add|bot_remove|pinned_item|tombstone|message_\w+")
_MARKUP = re.compile(r"<(?P<kind>[@#!]|(?=\w+:))(?P<target>[^<>|\s]+)(?:\|(?P<label>[^<>]*))?>")


def fits(table: Table) -> bool:
    messages = [row.get("type") == "message" and "ts" in row for _, row in table.sample]
    return set(messages) == {True} and _NOT_SLACKS.isdisjoint(map(key, table.names))


def from_rows(rows: Iterable[TableRow], context: Context) -> Iterator[SplitDialogue]:
    """One file's, without its export."""
    return _dialogues([(context, list(rows))], users=())


def channels(
    files: Sequence[File], folder: Path | None, context: Context
) -> list[tuple[Context, Read]]:
    """None, unless the files are Slack's. Their folder may be one channel of an export."""

    def day(file: File) -> Day:
        own = context.of(file.origin, file.name)
        return own, list(jsons.rows(file, own))

    def read(days: list[File]) -> Iterator[SplitDialogue]:
        return _dialogues(list(map(day, days)), users)

    days = [file for file in files if DAY_FILE.fullmatch(file.path.name)]
    table = Table(row for file in days for row in day(file)[1])
    if not fits(table) or context.columns.maps_any(table.names):
        return []
    lists = [file for file in files if file.path.name == USERS_FILE]
    if not lists and folder and (beside := folder.resolve().parent / USERS_FILE).is_file():
        lists = [on_disk(beside)]
    users = [user for file in lists for user in jsons.load(file, context.of(file.origin))]
    by_channel = groupby(days, lambda file: str(file.path.parent))
    return [(context.of(name), partial(read, list(group))) for name, group in by_channel]


def _dialogues(days: Sequence[Day], users: Iterable[Any]) -> Iterator[SplitDialogue]:
    """A dialogue for each day. A thread's replies follow its first message, whenever they came."""
    messages = [row.cells for _, rows in days for row in rows]
    names = {
        as_text(each.get("user")): _name(each.get("user_profile"))
        for each in messages
        if "user_profile" in each
    }
    names |= {as_text(user.get("id")): _name(user) for user in users if isinstance(user, dict)}

    threads: dict[str, list[Turn]] = {}
    begun: list[list[list[Turn]]] = [[] for _ in days]
    for (context, rows), today in zip(days, begun, strict=True):
        for place, message in sorted(rows, key=lambda row: as_text(row.cells.get("ts")).zfill(20)):
            turn = _turn(message, names)
            if _NOTICE.fullmatch(as_text(message.get("subtype"))) or not turn.text:
                context.skip(place, "it is a notice from Slack" if turn.text else "it has no text")
                continue
            thread = as_text(message.get("thread_ts") or message.get("ts"))
            if thread not in threads:
                today.append(threads.setdefault(thread, []))
            threads[thread].append(turn)
    for (context, _), today in zip(days, begun, strict=True):
        if turns := tuple(turn for thread in today for turn in thread):
            yield SplitDialogue(Dialogue(context.name, turns))


def _name(user: Any) -> str:
    if not isinstance(user, dict):
        return ""
    fields = user | (user["profile"] if isinstance(user.get("profile"), dict) else {})
    given = (fields.get("real_name"), user.get("real_name"), fields.get("display_name"))
    return as_text(next(filter(None, given), user.get("name")))


def _turn(message: Mapping[str, Any], names: Mapping[str, str]) -> Turn:
    """Someone unknown keeps their id as their name."""

    def shown(match: re.Match[str]) -> str:
        kind, target, label = match.groups()
        if kind == "@":
            return f"@{names.get(target) or label or target}"
        if kind:
            return f"#{label or target}" if kind == "#" else label or f"@{target}"
        return f"{label} ({target})" if label and label not in target else label or target

    def listed(field: str, part: str) -> list[str]:
        items = message[field] if isinstance(message.get(field), list) else []
        return [as_text(item.get(part)) for item in items if isinstance(item, dict)]

    user = as_text(message.get("user") or message.get("bot_id"))
    speaker = names.get(user) or as_text(message.get("username") or message.get("bot_profile"))
    text = as_text(message.get("text")) or "\n".join(listed("attachments", "fallback"))
    files = "".join(f"\n<file: {name}>" for name in listed("files", "name") if name)
    return make_turn(speaker or user, html.unescape(_MARKUP.sub(shown, text)) + files)
