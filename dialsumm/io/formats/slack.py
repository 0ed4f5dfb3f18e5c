"""Slack's export: `users.json`, and a folder for each channel with a file for each day."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from dialsumm.dialogue import Dialogue, Turn
from dialsumm.io.context import Context, Entry, Row
from dialsumm.io.tables.cells import as_text
from dialsumm.io.transcripts.turns import make_turn

DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
USERS_FILE = "users.json"

_NOTICE = re.compile(r"(?:channel|group)_\w+|bot_add|bot_remove|pinned_item|tombstone|message_\w+")
_MARKUP = re.compile(r"<(?P<kind>[@#!]|(?=\w+:))(?P<target>[^<>|\s]+)(?:\|(?P<label>[^<>]*))?>")


def are_messages(rows: Sequence[Row]) -> bool:
    return bool(rows) and all("ts" in row.cells and "type" in row.cells for row in rows)


def read_messages(rows: Iterable[Row], context: Context) -> Iterator[Entry]:
    """One file's, without its export."""
    return read_channel([(context, list(rows))], users=())


def read_channel(
    days: Sequence[tuple[Context, list[Row]]], users: Iterable[Any]
) -> Iterator[Entry]:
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
        if today:
            yield Entry(Dialogue(context.name, tuple(turn for each in today for turn in each)))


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
