"""Exports with a fixed layout. Whatever stands in the speaker's place is the speaker."""

import re
from typing import NamedTuple

from dialsumm.io.transcripts.marks import CLOCK, DATE, STAMP, TITLE_LINES, compiled, count_marks


class Layout(NamedTuple):
    """Two patterns, which match where a line starts."""

    start: str  # of a `speaker`'s message or of a `notice`; with neither, the message goes on
    sign: str  # that a text has this layout; all up to the end of a `title` in it is the title
    is_faint: bool = False  # whether a line of a typed title may show the sign

    def starts(self, text: str) -> list[re.Match[str]]:
        title = compiled(self.sign).search(text) if "<title>" in self.sign else None
        return list(compiled(f"^(?:{self.start})").finditer(text, title.end() if title else 0))

    def fits(self, text: str) -> bool:
        """Turns round its messages make it free text, into which they were pasted."""
        if not (compiled(f"^(?:{self.sign})").search(text) and (starts := self.starts(text))):
            return False
        title = text[: starts[0].start()]
        is_short = len(re.findall(".+", title)) <= max(TITLE_LINES, len(starts))
        above, years = count_marks(title), len(re.findall(r"20\d\d", title))  # a title is dated
        is_title = above <= years or 3 * count_marks(text) - 2 * above < len(starts)
        is_outvoted = self.is_faint and count_marks(text) > 2 * len(starts)
        return "<title>" in self.sign or (is_short and is_title and not is_outvoted)


_TO_COLON = r"[^\t\n]{1,80}?(?:\([^()\n]{1,40}\))?"  # `Ann (pronouns: she)` is one name
NAMED = rf"(?P<bold>\*\*)?(?P<speaker>{_TO_COLON})(?(bold)(?::\*\*|\*\*:)|:)(?!\S)"

# A date and a clock in any language: only their shape counts. `\d` takes any script's digits.
_DIRECTION = r"[\u200e\u200f]?"
_NUMBERS = rf"\d{{1,4}}(?:{_DIRECTION}[-/.年月년월]\s?\d{{1,4}}){{2}}"
_HOUR = r"\d\d?(?:[:.]|\s?h\s?)\d\d(?:[:.]\d\d|\smin\s\d\d\ss)?"
_WORDS = r"(?:(?!(?!Uhr)[A-Z][a-z])[^\d\n:\[\]<>]){0,20}?"  # p. m., kl., 下午, but no name
_WHEN = rf"(?:{_NUMBERS}{_WORDS}(?<!\d){_HOUR}|{_WORDS}{_HOUR}{_WORDS}{_NUMBERS}){_WORDS}"
_SENT = rf"""(?: \[{_WHEN}\] | {_WHEN}\s[-–]    # iOS, Android
    | {_NUMBERS}{_WORDS}{_HOUR}(?:\s[AaPp]\.?\s?[Mm]\.?|\s[a-z]+\.)?: )\s    # iOS until 2018
"""
_QUOTED = r'(?<=\s)["“„«][^"“”»\n]{0,100}["“”»](?!\w)'  # a notice may quote a colon
_SENDER = rf"(?:~\s?)?(?P<speaker>(?>{_QUOTED}|.){{1,80}}?(?:\([^()\n]{{1,40}}\))?)(?::(?!\S)|：)"
WHATSAPP = Layout(
    # iOS starts a notice's text with a direction mark, and an attachment's line.
    rf"(?P<attachment>\u200e)?{_DIRECTION}{_SENT}"
    rf"(?:(?>{_SENDER})(?(attachment)|(?!\s\u200e(?!.*://)))|(?P<notice>))",
    # Other logs have dates too, but mark their speakers in other ways.
    rf"{_DIRECTION}{_SENT}(?![<\[*])(?:{_SENDER}|.*(?:WhatsApp|end-to-end))",
)

_ZOOM_SAVED = rf"""(?:{DATE}\s)?{CLOCK}\s++From\s++
    (?P<speaker>.{{1,80}}?(?=\s[Tt]o\s++Everyone\s?:)|{_TO_COLON})
    (?:\s++[Tt]o\s(?:(?!\s[Tt]o\s)[^:\n]){{1,99}})?\s*+:(?!\S)"""
_ZOOM_CLOUD = rf"""\d\d:\d\d:\d\d(?:\t|\s\s)\s*+(?!From\s(?!.*(?<!Everyone):\t))
    (?P<speaker>[^\t\n]{{1,80}}?(?=:\t)|{_TO_COLON}):(?!\S)"""
_ZOOM_CAPTIONS = r"\[(?P<speaker>.{1,80})\]\s\d\d:\d\d:\d\d$"

# Also Otter's. Below a blank line, one space before the time is enough.
_TEAMS = rf"""(?P<gap>(?<=\n\n))?(?P<speaker>.{{0,255}}?\S)(?(gap)\s|(?:\s\s|\t))\s*+{CLOCK}$
    | (?P<notice>(?:.*\s)?(?:started|stopped)\stranscription$|Transcribed\sby\shttps://otter)"""
_TIMING = rf"{CLOCK}\s-->\s{CLOCK}\n++"  # of older Teams, with the name below it
_NO_SUBTITLES = rf"""0:\d:\d.*-->    # Subtitles pad their times, and have no name alone below them.
    | \A{_TIMING}(?:[A-Z]\w+,?\s?){{1,4}}+\n. | {_TIMING}([^:\n]+\n)(?=.)(?s:.{{1,999}}?)\n\1"""

_OFFSET = r"[#* ]*+\d\d:\d\d:\d\d[* ]*+(?:\{.*\})?$"  # Meet's, also in Markdown
_ENDED = r"[#*_ ]*+(?:Transcription|Meeting)\sended\safter\s\d"
_MEET = rf"""{_OFFSET} | (?P<notice>{_ENDED} | [*_]?This\s(?:editable\s)?transcript\swas\s
    | [^:\n]+\s\d\d:\d\d:\d\d[^\w\n]*+(?=\n*+[^:\n]*+\n*+\Z)) | {NAMED}"""  # or a translated end

_NICK = r"<[@+%~& ]?(?P<speaker>[^<>\n]{1,80})>:?(?!\S)"
_EVENT = r"(?:===|\*\*\*|-!-|---|-->|<--)\s"
_KAKAO_WHEN = rf"(?:{_NUMBERS}|{DATE}){_WORDS}{_HOUR}{_WORDS}"
_KAKAO = rf"{_KAKAO_WHEN},\s(?P<speaker>.{{1,80}}?)\s:(?!\S)"

LAYOUTS = [
    Layout(rf"{_ZOOM_CLOUD}|(?P<notice>\d\d:\d\d:\d\d\t.*\t)", rf"(?:\A|(?=.*:\t)){_ZOOM_CLOUD}"),
    Layout(_ZOOM_SAVED, _ZOOM_SAVED),
    Layout(_ZOOM_CAPTIONS, _ZOOM_CAPTIONS),
    Layout(_TEAMS, rf"(?!.*:\s).{{0,255}}?\S(?<!\s20\d\d)(?:\s\s|\t)\s*+{CLOCK}\n", True),
    Layout(rf"{_TIMING}(?:(?P<speaker>.+)\n++(?!{_TIMING}|\Z))?", _NO_SUBTITLES),
    Layout(_MEET, rf"^(?P<title>.*\s\\?[-–]\sTran?s[ck]r\w+\**\n++)(?=[#* ]*+Attendees|{_OFFSET})"),
    Layout(_MEET, rf"\A(?:[^:\n]*+\n){{0,9}}00:00:\d\d\n++{NAMED}|{_ENDED}"),
    Layout(  # IRC
        rf"(?:{STAMP})?{_NICK}|(?P<notice>{STAMP}|{_EVENT})",
        rf"(?:{STAMP}|{_EVENT}.*\n){_NICK}",
    ),
    Layout(rf"{_KAKAO}|(?P<notice>{_KAKAO_WHEN}(?:$|:\s))", _KAKAO),
]


def find_layout(text: str) -> Layout | None:
    return next((layout for layout in LAYOUTS if layout.fits(text)), None)
