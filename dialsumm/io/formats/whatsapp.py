"""A chat as WhatsApp exports it."""

import re
from collections.abc import Iterable

from dialsumm.dialogue import Turn
from dialsumm.io.context import Context
from dialsumm.io.formats import Format
from dialsumm.io.formats.plain import one_dialogue, spoken
from dialsumm.io.transcripts import layouts
from dialsumm.io.transcripts.turns import tidy_lines

CHAT_FILE = re.compile(r"_chat\.txt|.*WhatsApp.*\.txt")  # in an archive, beside its attachments
_EDITED = re.compile(r"(?m)<This message was edited>$")


def _is_chat(head: list[str], _: Context) -> bool:
    return layouts.WHATSAPP.fits(tidy_lines("".join(head)))


def _turns(text: str, context: Context) -> Iterable[Turn]:
    return spoken(layouts.WHATSAPP, _EDITED.sub("", tidy_lines(text)), context)


WHATSAPP = Format(one_dialogue(_turns), recognises=_is_chat)
