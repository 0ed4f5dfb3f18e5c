"""A transcript's lines as turns, and the role that a speaker's name implies."""

import re
from functools import lru_cache
from unicodedata import normalize

from dialsumm.dialogue import AGENT, USER, Turn
from dialsumm.io.transcripts.marks import find_marks, kind
from dialsumm.limits import check_length
from dialsumm.text import tidy

ROLES = {
    **dict.fromkeys(["user", "customer", "client", "patient", "end-user", "end user"], USER),
    **dict.fromkeys(["用户", "客户", "买家", "患者", "用戶", "客戶", "買家"], USER),
    **dict.fromkeys(["agent", "support", "doctor", "客服", "卖家", "医生", "賣家", "醫生"], AGENT),
}
_OFFSET = re.compile(r"\d\d:\d\d:\d\d")  # between turns, as Google Meet writes it


def parse_turns(text: str) -> tuple[Turn, ...]:
    """Split a dialogue into turns. A line that names no speaker continues the turn before it."""
    check_length("The text", lines=text.count("\n"))
    lines = _lines(text)
    marks = find_marks(lines)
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


def _lines(text: str) -> list[str]:
    return [stripped for line in tidy(text).splitlines() if (stripped := line.strip())]
