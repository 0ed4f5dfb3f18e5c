"""Speech recognisers' JSON: Whisper, WhisperX, Deepgram, AssemblyAI and Teams."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from dialsumm.io.tables.cells import as_text
from dialsumm.io.tables.columns import Columns
from dialsumm.text import close_up_chinese

Segment = tuple[str, str]  # a speaker, if one is known, and a text


def as_record(value: Any, columns: Columns, name: str = "") -> Any:
    """A recogniser's result as the record of one dialogue, whose id is its own or else `name`.

    Any other value stays as it is, and so does one whose turns the user has mapped.
    """
    if not isinstance(value, dict) or (segments := _segments(value, columns)) is None:
        return value
    if any(map(columns.is_mapped, ("dialogue", "speaker", "role", "text"))):
        return value
    ids = columns.candidates("id", value)
    kept = [*ids, *columns.candidates("split", value), *columns.summaries(value)]
    kept += filter(columns.is_taken, value)
    record = {key: value[key] for key in kept} | {"dialogue": list(_turns(segments))}
    return record if ids or not name else record | {"id": name}


def _segments(result: dict[str, Any], columns: Columns) -> Iterable[Segment] | None:
    match result:
        case {"entries": [{"startOffset": _}, *_] as entries}:  # Teams
            return _said(entries, "speakerDisplayName", "speakerId")
        case {"results": {"channels": [{"alternatives": _}, *_]} as results}:
            return _deepgram(results)
        case {"audio_url": _, "text": text, "words": _}:  # AssemblyAI
            return _said(result.get("utterances") or [{"text": text}], "speaker")
        case {"transcription": [{"timestamps": _, "text": _}, *_] as segments}:  # whisper.cpp
            return _said(segments, "speaker")
        case (
            {"segments": [{"start": _, "end": _}, *_] as segments}
            | {"speakers": [{"timestamp": _, "text": _}, *_] as segments}
            | {"chunks": [{"timestamp": _, "text": _}, *_] as segments}  # Whisper in Transformers
        ) if not columns.candidates("dialogue", result):
            names = {name: None for each in _objects(segments) for name in each}
            # Another id makes them the turns of several dialogues.
            if "text" in names and set(columns.candidates("id", names)) <= {"id"}:
                speakers = columns.candidates("speaker", names)
                return _said(segments, *speakers, *columns.candidates("role", names))
    return None


def _said(segments: Any, *speaker_keys: str) -> Iterator[Segment]:
    for each in _objects(segments):
        names = (as_text(each.get(key)) for key in speaker_keys)
        yield next(filter(None, names), ""), as_text(each.get("text"))


def _deepgram(results: dict[str, Any]) -> Iterator[Segment]:
    """Its utterances if they were asked for, else its words. Speakers are numbered by channel."""
    channels = _objects(results["channels"])
    spoken = _objects(results.get("utterances"))
    for number, channel in enumerate([] if spoken else channels):
        for best in _objects(channel.get("alternatives"))[:1]:
            words = _objects(best.get("words"))
            whole = len(channels) == 1 and all(word.get("speaker") is None for word in words)
            spoken += [each | {"channel": number} for each in ([best] if whole else words)]
    if all(isinstance(each.get("start"), int | float) for each in spoken):
        spoken.sort(key=itemgetter("start"))
    for each in spoken:
        side = f"Channel {each.get('channel')} " if len(channels) > 1 else ""
        voice = f"Speaker {label}" if (label := as_text(each.get("speaker"))) else ""
        text = each.get("transcript") or each.get("punctuated_word") or each.get("word")
        yield (side + voice).strip(), as_text(text)


def _objects(items: Any) -> list[dict[str, Any]]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _turns(segments: Iterable[Segment]) -> Iterator[list[str]]:
    """A speaker's segments in a row are one turn. One of nobody's is a turn by itself."""
    for speaker, run in groupby((each for each in segments if each[1].strip()), itemgetter(0)):
        texts = [text.strip() for _, text in run]
        for text in [close_up_chinese(" ".join(texts))] if speaker else texts:
            yield [speaker, text]
