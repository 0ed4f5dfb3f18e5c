"""The ways in which free text marks who speaks, and what is taken for a name there."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from dialsumm.text import CHINESE


class Mark(NamedTuple):
    speaker: str  # empty for a line that only belongs to a mark, such as its time
    text: str  # the rest of the line


Marks = list[Mark | None]  # one for each line

TITLE_LINES = 5  # may stand above a transcript's first turn

# Labels that people type inside a message. One that recurs is a speaker all the same.
FIELDS = {
    *("note", "ps", "p.s.", "btw", "fyi", "edit", "update", "re", "subject", "error", "link"),
    *("warning", "important", "tip", "step", "option", "example", "reason", "status", "order"),
    *("name", "address", "email", "phone", "date", "time", "birthdate", "price", "total"),
    *("title", "topic", "agenda", "location", "participants", "attendees"),
    *("注意", "备注", "姓名", "地址", "电话", "时间", "订单号"),
}
# What stands in brackets, or before a time, and is no name.
_NO_NAME = (
    r"(?i)(?:laugh|chuckl|sigh|cough|crosstalk|inaudible|applause|background|file_).*|music|noise"
    r"|silence|pause|(?:mon|tues|wednes|thurs|fri|satur|sun|yester|to)day|tomorrow|at|by|until"
)

DATE = (
    r"(?:\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?|[A-Z][a-z]{2,8}\ \d\d?(?:,\ \d{4})?|Today|Yesterday)"
)
CLOCK = r"\d{1,3}:\d\d?(?::\d\d?)?(?:[.,]\d{1,6})?(?:\s?[AaPp]\.?[Mm]\b\.?|Z|[-+]\d\d:\d\d)?"
_TIME = rf"(?:{DATE}(?:,?\s(?:at\s)?|T))?{CLOCK}(?:\s?(?:-->|[-–])\s?{CLOCK})?"
_BRACKETED = rf"[\[(（]{_TIME}[\])）]"
STAMP = rf"(?:{_BRACKETED}\s*+|(?>{_TIME})\s++)(?:[-–—|]\s++)?"
_BULLET = r"(?:[-–—•*]|>>?|\d{1,4}[.)])\s++"
_NAME = r"""(?P<label>(?=\S)[^:：!?;"，。！？；]{1,40}?)"""
_COLON = r"""(?: ： | \s++:(?=\s|$)          # a space before and none after makes a smiley
    | (?<!\s):(?!//|\\)(?!(?<=\d:)\d[\d:]) )    # neither a link, a path nor a time
"""


def _with_colon(before: str, after: str) -> str:
    """A name, perhaps in bold, and a colon."""
    bold = r"(?(bold)(?:(?P=bold)|</b>|</strong>)?)"
    opening = rf"{before}(?!{_BULLET})(?P<bold>\*\*|__|<b>|<strong>)?"
    return rf"{opening}{_NAME}{bold}(?:{after})?{bold}{_COLON}{bold}"


# `Ann: hi`, `**Ann:** hi`, `[10:30] Ann: hi`, `Ann (10:30): hi`
_USUAL = _with_colon(rf"(?P<stamp>{_BRACKETED}\s*+(?:[-–—|]\s++)?)?+", rf"\s?{_BRACKETED}")
# A message's own lines can look like these, so a transcript must use one of them throughout.
_OTHERS = [
    _with_colon(rf"(?:{_BULLET})?+(?P<stamp>{STAMP})?+", rf"\s?{_BRACKETED}|\s{_TIME}"),  # `- A:`
    rf"(?:{STAMP})?<[@+]?(?P<label>[^<>:/=]{{1,40}})>:?(?=\s++\S)",  # `<Ann> hi`
    rf"(?:{STAMP})?[\[【](?P<label>[^\[\]【】:]{{1,40}})[\]】][:：]?(?=.)",  # `[Ann] hi`
    rf"(?:{STAMP})?\*\*{_NAME}\*\*(?:\s[-–—]\s)?",  # `**Ann** hi`
]
# Seen once, these are only a sentence or a title.
_FAINT = [
    rf"(?:{STAMP})?+{_NAME}(?:\s[-–—]\s|\t|(?<=\w)>\s)",  # `Ann - hi`, `Ann> hi`
    r"(?P<label>[A-Z][A-Z\d\ .'-]{0,28}[A-Z\d])$",  # `ANN` above the text, as in a script
]
_HEADINGS = (  # `Ann  0:03`, `[Ann] 10:30:05`, `Ann (10:30)`, `[10:30] Ann`
    rf"(?:\[|\*\*)?{_NAME}(?:\]|\*\*)?(?:,|\s[-–—|])?\s++(?:{_BRACKETED}|{_TIME})$",
    rf"{STAMP}{_NAME}(?<![.,])$",
)
_CHINESE_PHRASE = f"[{CHINESE}]{{5}}"
_NOT_A_LABEL = r"\d[-/.]\d\d?[-/.]\d|,\ 20\d\d$|[={}]|\[\d*\]$"  # a date, or a program's syntax
# Lines with times or dates, with a program's syntax, and with columns.
_LAID_OUT = rf"""(?!\d\d:\d\d:\d\d$)(?:"|.{{0,60}}?(?:\s\s|\t|[\[(]))?{_TIME}
    | "?\[?\d+[-/.]\w+[-/.]\d | [\w.\[\]\ ]{{1,30}}= | [{{}}] | .*[{{}}]$ | <[?!/]
    | <.*(?:</\w+|/)>$ | .{{0,40}}(?:\||\t\S+\t|\d\.\d+\s\d+\.\d)"""


def find_marks(lines: Sequence[str]) -> Marks:
    """By the way that marks most lines. To beat `Ann:`, it must come first or lead by far."""
    best = usual = _marked(_USUAL, lines)
    first, count = _first(usual), len(_speakers(usual))
    if not lines or (first == 0 and 2 * count > len(lines)):
        return usual
    faint = [_marked(pattern, lines, strict=True) for pattern in _FAINT]
    others = [_headed(lines), *(_marked(pattern, lines, strict=True) for pattern in _OTHERS)]
    for marks in others + [marks for marks in faint if len(_speakers(marks)) > 1]:
        own = [None if mark == other else mark for mark, other in zip(marks, usual, strict=True)]
        speakers = _speakers(own)
        far_ahead = len(speakers) >= 3 * count and len(set(speakers)) < len(speakers)
        leads = (len(_speakers(marks)), -_first(marks)) > (len(_speakers(best)), -_first(best))
        if leads and (far_ahead or _first(own) <= min(first, TITLE_LINES)):
            best = marks
    return best


def count_marks(text: str) -> int:
    return len(_speakers(_marked(_USUAL, text.split("\n"))))


def misfits(lines: Sequence[str], marks: Marks) -> list[int]:
    """The lines with a layout that no mark explains, if they are too many to be pasted in."""
    unmarked = {n: line for n, line in enumerate(lines) if not marks[n]}
    alone = Counter(line for line in unmarked.values() if line.istitle() and line[-1].isalnum())
    odd = [n for n, line in unmarked.items() if alone[line] > 1 or compiled(_LAID_OUT).match(line)]
    return odd if len(odd) >= max(2, len(_speakers(marks)), len(lines) / 4) else []


def kind(label: str) -> str:
    """`Customer 2` is a customer, and `Step 1` a step."""
    return label.lower().rstrip("0123456789 #_")


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    r"""On first use, as together they outlast a command's start. `\s` stays within a line."""
    return re.compile(pattern.replace(r"\s", r"[^\S\n]"), re.VERBOSE | re.MULTILINE)


def _marked(pattern: str, lines: Sequence[str], strict: bool = False) -> Marks:
    return _believable(list(map(compiled(pattern).match, lines)), strict)


def _headed(lines: Sequence[str]) -> Marks:
    """A name and a time above the text. The time may have a line of its own, below the name."""
    before, after, name, time = map(compiled, (*_HEADINGS, f"{_NAME}(?<![.,])$", _TIME))
    times = {number for number, line in enumerate(lines) if time.fullmatch(line)}
    matches = [
        name.match(line) if n + 1 in times else before.match(line) or after.match(line)
        for n, line in enumerate(lines)
    ]
    marks = _believable([None if n in times else m for n, m in enumerate(matches)], strict=True)
    marks = [None if below else mark for mark, below in pairwise([*marks, Mark("", "")])]
    return [Mark("", "") if n in times and marks[n - 1] else m for n, m in enumerate(marks)]


def _believable(matches: Sequence[re.Match[str] | None], strict: bool) -> Marks:
    counts = Counter(match["label"] for match in matches if match)

    def mark(match: re.Match[str], first: bool) -> Mark | None:
        backed = counts[match["label"]] > 1 or bool(match.groupdict().get("stamp"))
        if _is_speaker(match["label"], backed, first, strict):
            return Mark(_bare(match["label"]), match.string[match.end() :].lstrip())
        return None

    return [match and mark(match, not number) for number, match in enumerate(matches)]


def _bare(label: str) -> str:
    return (label[1:-1] if label[0] + label[-1] in ("[]", "<>", "【】", "**") else label).strip()


@lru_cache(maxsize=4096)
def _is_speaker(label: str, backed: bool, first: bool, strict: bool) -> bool:
    """A label `backed` by recurring or by a time, or a name. A short phrase may also open."""
    words = label.split()
    if not any(map(str.isalnum, label)) or compiled(_NOT_A_LABEL).search(label):
        return False
    if strict and (compiled(_NO_NAME).fullmatch(label) or not any(map(str.isalpha, label))):
        return False
    if backed:
        return True
    if kind(label) in FIELDS or len(words) > 5:
        return False
    if first and len(words) < 3:
        return True
    if len(words) == 1:
        return not compiled(_CHINESE_PHRASE).search(label)
    return not (words[0][0].islower() or words[-1][0].islower())


def _speakers(marks: Marks) -> list[str]:
    return [mark.speaker for mark in marks if mark and mark.speaker]


def _first(marks: Marks) -> int:
    return next((number for number, mark in enumerate(marks) if mark), len(marks))
