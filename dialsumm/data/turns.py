"""Lines of `Speaker: text` as turns."""

import re
from collections import Counter

from dialsumm.data.text import CHINESE
from dialsumm.dialogue import AGENT, USER, Turn

ROLES = {
    **dict.fromkeys(
        ["user", "customer", "client", "patient", "用户", "客户", "买家", "患者"], USER
    ),
    **dict.fromkeys(["agent", "support", "doctor", "客服", "卖家", "医生"], AGENT),
}

# Labels that people type inside a message.
FIELDS = {
    *("note", "ps", "p.s.", "btw", "fyi", "edit", "update", "re", "subject", "error", "link"),
    *("warning", "important", "tip", "step", "option", "example", "reason", "status", "order"),
    *("name", "address", "email", "phone", "date", "time", "birthdate", "price", "total"),
    *("注意", "备注", "姓名", "地址", "电话", "时间", "订单号"),
}

_LABEL = re.compile(
    r"""(?P<label>[^\s:：!?;"，。！？；][^:：!?;"，。！？；]{0,39}?)
    (?: ： | \s+:(?=\s|$)                   # a space before and none after makes a smiley
      | (?<!\s):(?!//|\\)(?!(?<=\d:)\d\d)   # neither a link, a path nor a time
    )""",
    re.VERBOSE,
)
_CHINESE_PHRASE = re.compile(f"[{CHINESE}]{{5}}")


def parse_turns(text: str) -> tuple[Turn, ...]:
    """Split a dialogue into turns. A line that names no speaker continues the turn before it."""
    text = text.replace("\xa0", " ")  # no-break spaces would change every word's tokens
    lines = [stripped for line in text.splitlines() if (stripped := line.strip())]
    matches = [_LABEL.match(line) for line in lines]
    counts = Counter(match["label"] for match in matches if match)

    turns: list[tuple[str, list[str]]] = []
    for line, match in zip(lines, matches, strict=True):
        if match and _is_speaker(match["label"], counts[match["label"]], first=not turns):
            turns.append((match["label"], [line[match.end() :].lstrip()]))
        elif turns and turns[-1][0]:
            turns[-1][1].append(line)
        else:
            turns.append(("", [line]))
    return tuple(
        Turn(speaker, ROLES.get(_kind(speaker), speaker), "\n".join(parts).strip())
        for speaker, parts in turns
    )


def _kind(label: str) -> str:
    """`Customer 2` is a customer, and `Step 1` a step."""
    return label.lower().rstrip("0123456789 #_")


def _is_speaker(label: str, count: int, first: bool) -> bool:
    """A label that reads as a name; one that reads as a phrase must open or recur."""
    words = label.split()
    if _kind(label) in FIELDS or len(words) > 5 or not any(map(str.isalnum, label)):
        return False
    if count > 1 or (first and len(words) < 3):
        return True
    if len(words) == 1:
        return not _CHINESE_PHRASE.search(label)
    return not (words[0][0].islower() or words[-1][0].islower())
