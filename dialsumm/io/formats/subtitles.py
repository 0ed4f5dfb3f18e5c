"""WebVTT and SRT. A speaker's cues in a row are one turn."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import groupby, pairwise

from dialsumm.dialogue import Turn
from dialsumm.io.context import Context
from dialsumm.io.formats import Format
from dialsumm.io.formats.plain import one_dialogue
from dialsumm.io.transcripts.layouts import NAMED, Layout
from dialsumm.io.transcripts.turns import free_turns, make_turn, tidy_lines, turns_by

_SRT_START = re.compile(r"\d+\s*\n\s*\d+:\d+:\d+[,.]\d+\s*-->")
_VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s([^<>]*)>")
_TAG = re.compile(r"</?(?:[cibuv]|ruby|rt|lang|font)(?:[.\s][^<>]*)?>|<[\d:.]+>|\{\\an\d\}")
_WRAPPED = re.compile(r"\n(?![-–>\[]|[^\n:：]{1,40}[:：])")  # a break that starts no new speaker
_BAD_TIMES = re.compile(r"\n\d+\n.*-->.*")  # of an SRT cue, which the parser joins to the last
_GAP = re.compile(
    r"(?m)^([^\n>]*-->.*\n)(\n++)(?!NOTE|(?:.*\n)?.*-->)((?:.+\n)++)"
)  # above the text
_ZOOM = Layout(rf"(?:(?:[-–]|>>)\s)?{NAMED}", rf"(?![-–>]|\[[^]]*\]:|\*\*){NAMED}.*")
_NOT_SPEECH = ("WEBVTT", "NOTE", "STYLE", "REGION")


def _format(kind: str, start: re.Pattern[str]) -> Format:
    def recognises(head: list[str], _: Context) -> bool:
        return bool(start.match("".join(head).lstrip()))

    read = one_dialogue(lambda text, context: _turns(_cues(text, kind, context)))
    return Format(read, (f".{kind}",), recognises)


def _cues(text: str, format: str, context: Context) -> list[str]:
    import webvtt
    from webvtt.errors import MalformedCaptionError, MalformedFileError

    content = tidy_lines(text).strip()
    if not content:
        return []
    format = (
        "vtt" if content.startswith("WEBVTT") else "srt" if _SRT_START.match(content) else format
    )
    if format == "vtt" and not content.startswith("WEBVTT"):  # an excerpt
        content = f"WEBVTT\n\n{content}"
    try:
        closed = _GAP.sub(r"\1\3\2", f"{content}\n")  # later lines keep their numbers
        parsed = webvtt.from_buffer(StringIO(closed), format=format)
    except (MalformedCaptionError, MalformedFileError) as error:
        problem = f"it is not valid {format.upper()} ({error}). For plain text, give --format text."
        raise context.error(problem) from error

    shift = text.rstrip().count("\n") - content.count("\n")
    for issue in parsed.parse_issues:
        if not issue.lines[0].startswith(_NOT_SPEECH):
            context.skip(f"line {issue.line + shift}", "it starts no cue with valid times")
    if format == "vtt":
        return [_webex_voice(each.identifier or "") + each.raw_text for each in parsed.captions]
    # The parser escapes SRT's text, but a file converted from WebVTT has voices and entities.
    return [_BAD_TIMES.sub("", html.unescape(each.raw_text)) for each in parsed.captions]


def _webex_voice(identifier: str) -> str:
    named = re.fullmatch(r'\d+ "(.+)" \(\d+\)', identifier)
    return f"<v {html.escape(named[1])}>" if named else ""


def _turns(cues: Sequence[str]) -> Iterator[Turn]:
    spans = []  # (voice, text)
    for cue in cues:
        parts = ["", *_VOICE.split(cue)]
        for voice, text in zip(parts[::2], parts[1::2], strict=True):
            if text := html.unescape(_TAG.sub("", text)).strip():
                spans.append((html.unescape(voice).strip(), text))

    turns: list[Turn] = []
    for voice, group in groupby(spans, lambda span: span[0]):
        texts = [text for _, text in group]
        turns += [make_turn(voice, " ".join(texts))] if voice else _voiceless(_unrolled(texts))
    for speaker, run in groupby(turns, lambda turn: turn.speaker):
        if speaker:
            yield make_turn(speaker, " ".join(turn.text for turn in run).replace("\n", " "))
        else:
            yield from run


def _unrolled(cues: list[str]) -> list[str]:
    """Rolling captions start most cues with the last lines of the one before."""

    def new(before: str, cue: str) -> str:
        lines = before.split("\n")[-4:]
        ends = ("\n".join(lines[number:]) for number in range(len(lines)))
        shown = (end for end in ends if f"{cue}\n".startswith((f"{end}\n", f"{end} ")))
        return cue.removeprefix(next(shown, "")).lstrip()

    fresh = [new(before, cue) for before, cue in pairwise(["", *cues])]
    rolled = [text for text, cue in zip(fresh, cues, strict=True) if text != cue]
    return list(filter(None, fresh)) if 2 * len(rolled) > len(cues) and any(rolled) else cues


def _voiceless(cues: list[str]) -> Iterable[Turn]:
    """Zoom starts its cues with names, but for those in which it cannot tell who speaks."""
    text = "\n".join(_WRAPPED.sub(" ", cue) for cue in cues)
    names = [named["speaker"] for cue in cues if (named := re.fullmatch(_ZOOM.sign, cue))]
    is_zoom = len(names) > len(cues) / (4 if len(set(names)) < len(names) else 2)
    return (turn for _, turn in turns_by(_ZOOM, text)) if is_zoom else free_turns(text)


VTT = _format("vtt", re.compile("WEBVTT"))
SRT = _format("srt", _SRT_START)
