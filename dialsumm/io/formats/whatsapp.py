"""A chat as WhatsApp exports it. Dates differ by language, so only their shape counts."""

import re
from collections.abc import Iterator
from itertools import takewhile

from dialsumm.dialogue import Turn
from dialsumm.io.context import Context
from dialsumm.io.formats import Format
from dialsumm.io.formats.plain import one_dialogue
from dialsumm.io.transcripts.marks import TITLE_LINES
from dialsumm.io.transcripts.turns import make_turn, names_speaker

_HALF_DAY = r"(?:[^\W\d]{1,2}\.?\s?[^\W\d]{0,4}\.?)"  # PM, p. m., nachm., 下午
_WHEN = (
    r"\d{1,4}[-/.]\s?\d\d?[-/.]\s?\d{1,4}\.?[,،]?\s"
    rf"(?:{_HALF_DAY}\s?)?\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?{_HALF_DAY})?"
)
_START = re.compile(rf"[\u200e\u200f]?(?:\[{_WHEN}\]|{_WHEN}\s[-–])\s")  # iOS, Android
CHAT_FILE = re.compile(r"_chat\.txt|.*WhatsApp.*\.txt")  # in an archive, beside its attachments

_MESSAGE = re.compile(r'(?P<speaker>[^:："“”]{1,80})(?::(?:\s|$)|：)')
_DIRECTION = dict.fromkeys(map(ord, "\u200e\u200f\u202a\u202b\u202c\u2068\u2069"))
_EDITED = "<This message was edited>"


def _is_chat(head: list[str], _: Context) -> bool:
    """Other logs start their lines with a date too, but mark their speakers in other ways."""
    dated = [line[start.end() :] for line in head if (start := _START.match(line))]
    named = [line for line in dated if _MESSAGE.match(line) and line[0] not in "<[*"]
    above = takewhile(lambda line: not _START.match(line.lstrip()), head)
    title = [line for line in above if line.strip() and not line.startswith("WhatsApp")]
    # A turn above the first date makes it a transcript into which messages were pasted.
    return bool(named) and len(title) <= TITLE_LINES and not any(map(names_speaker, title))


def _turns(text: str, context: Context) -> Iterator[Turn]:
    messages: list[tuple[int, bool, list[str]]] = []  # line, whether it is an attachment, lines
    for number, line in enumerate(text.split("\n"), 1):
        if start := _START.match(line):
            messages.append((number, line[0] == "\u200e", [line[start.end() :]]))
        elif messages:
            messages[-1][2].append(line)
        elif line.strip():
            context.skip(f"line {number}", "it comes before the first message")

    for number, attachment, lines in messages:
        match = _MESSAGE.match(lines[0])
        body = "\n".join(lines)[match.end() if match else 0 :]
        # iOS writes its notices as messages that start with a direction mark.
        if not match or (body.startswith("\u200e") and not attachment and "://" not in body):
            context.skip(f"line {number}", "it is a notice from WhatsApp")
            continue
        speaker = match["speaker"].translate(_DIRECTION).removeprefix("~")  # ~ marks a stranger
        yield make_turn(speaker, body.translate(_DIRECTION).rstrip().removesuffix(_EDITED))


WHATSAPP = Format(one_dialogue(_turns), recognises=_is_chat)
