"""A transcript's lines as turns, and the role that a speaker's name implies."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from unicodedata import normalize

from dialsumm.dialogue import AGENT, USER, Turn
from dialsumm.io.transcripts.layouts import Layout, find_layout
from dialsumm.io.transcripts.marks import find_marks, kind, misfits
from dialsumm.limits import check_length
from dialsumm.text import tidy

ROLES = {
    **dict.fromkeys(["user", "customer", "client", "patient", "end-user", "end user"], USER),
    **dict.fromkeys(["用户", "客户", "买家", "患者", "用戶", "客戶", "買家"], USER),
    **dict.fromkeys(["agent", "support", "doctor", "客服", "卖家", "医生", "賣家", "醫生"], AGENT),
}
_TIME = re.compile(r":\d")  # which every layout has, and few other texts
_OFFSET = re.compile(r"\d\d:\d\d:\d\d")  # between turns
_DIRECTION = dict.fromkeys(map(ord, "\u200e\u200f\u202a\u202b\u202c\u2068\u2069"))


def parse_turns(text: str) -> tuple[Turn, ...]:
    """Split a dialogue into turns: by its layout if it has a fixed one, else as free text."""
    check_length("The text", lines=text.count("\n"))
    if _TIME.search(text) and (layout := find_layout(text := tidy_lines(text))):
        return tuple(turn for _, turn in turns_by(layout, text))
    return free_turns(text)


def turns_by(layout: Layout, text: str) -> Iterator[tuple[int, Turn]]:
    """Each with its line, from `tidy_lines`. The title and notices have no speaker."""
    starts = layout.starts(text)
    ends = [*(start.start() for start in starts), len(text)]
    line, messages = 1, [(1, "", [text[: ends[0]]])]
    for start, before, end in zip(starts, [0, *ends], ends[1:], strict=False):
        line += text.count("\n", before, start.start())
        is_notice = start.groupdict().get("notice") is not None
        if is_notice or start["speaker"]:
            messages.append((line, "" if is_notice else start["speaker"], []))
        messages[-1][2].append(text[start.start() if is_notice else start.end() : end])
    for line, speaker, parts in messages:
        turn = make_turn(speaker.translate(_DIRECTION), "".join(parts).translate(_DIRECTION))
        if turn.speaker or turn.text:
            yield line, turn


def free_turns(text: str, refusal: Callable[[int], Exception] | None = None) -> tuple[Turn, ...]:
    """A line that names no speaker continues the turn before it."""
    lines = _lines(text)
    marks = find_marks(lines)
    if refusal and (unexplained := misfits(lines, marks)):
        raise refusal(unexplained[0])
    turns: list[tuple[str, list[str]]] = []
    for line, mark, following in zip(lines, marks, [*marks[1:], None], strict=False):
        if mark is None and following and _OFFSET.fullmatch(line):
            continue
        if mark is None and turns and turns[-1][0]:
            turns[-1][1].append(line)
        elif mark is None:
            turns.append(("", [line]))
        elif mark.speaker:
            turns.append((mark.speaker, [mark.text]))
    return tuple(Turn(name, role_of(name), "\n".join(parts).strip()) for name, parts in turns)


def names_speaker(text: str) -> bool:
    return any(turn.speaker for turn in parse_turns(text))


def make_turn(speaker: str, text: str, role: str = "") -> Turn:
    """A turn whose speaker is known, written as `parse_turns` would give it."""
    speaker = " ".join(tidy(speaker).split())
    return Turn(speaker, role_of(role or speaker), "\n".join(_lines(text)))


@lru_cache(maxsize=4096)
def role_of(name: str) -> str:
    """Also of `Ann (Customer)`."""
    return ROLES.get(kind(normalize("NFKC", name).rpartition("(")[2].rstrip(".:)")), name)


def tidy_lines(text: str) -> str:
    """Each keeps its number. Files that were joined have a byte order mark each."""
    return "\n".join(tidy(line.lstrip("\ufeff")) for line in text.split("\n"))


def _lines(text: str) -> list[str]:
    return [stripped for line in tidy(text).splitlines() if (stripped := line.strip())]
