"""Speech recognisers' JSON, read with no options."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialsumm import read

SAID = [(0, "Is the van booked?"), (0, "Note: it is urgent."), (1, "For Friday."), (0, "Good.")]


def turns(first, second):
    return [(first, f"{SAID[0][1]} {SAID[1][1]}"), (second, "For Friday."), (first, "Good.")]


def timed(names=(), key="speaker"):
    return [
        {"start": n, "end": n + 1, "text": f" {text}"} | ({key: names[who]} if names else {})
        for n, (who, text) in enumerate(SAID)
    ]


def whisperx(names):
    return {"segments": timed(names), "word_segments": [{"word": "Is"}], "language": "en"}


def teams(names):
    entries = timed(names, "speakerDisplayName")
    return {"entries": [each | {"startOffset": "0", "speakerId": "7@a"} for each in entries]}


def assemblyai(names):
    utterances = timed(names) if names else None
    return {"audio_url": "a", "text": "All of it.", "words": [{}], "utterances": utterances}


def deepgram(*channels, diarized=True, **more):
    def channel(speakers):
        words = [
            {"word": word.lower(), "punctuated_word": word, "start": n + place / 10}
            | ({"speaker": who} if diarized else {})
            for n, (who, text) in enumerate(SAID)
            for place, word in enumerate(text.split())
            if who in speakers
        ]
        return {"alternatives": [{"transcript": "All of it.", "words": words}]}

    return {"metadata": {}, "results": {"channels": list(map(channel, channels)), **more}}


def understood(folder, value, **options):
    (folder / "call.json").write_text(json.dumps(value, indent=1))
    [dialogue] = read(folder / "call.json", **options)
    return dialogue.id, [(turn.speaker, turn.text) for turn in dialogue.turns]


NOBODY = [("", text) for _, text in SAID]
WHISPER = {"text": "All.", "segments": [each | {"id": n} for n, each in enumerate(timed())]}
UTTERANCES = [{"speaker": who, "channel": 0, "transcript": text} for who, text in SAID]
RESULTS = {
    "whisper": (WHISPER, NOBODY),
    "whisper.cpp": ({"transcription": [{"timestamps": {}, "text": t} for _, t in SAID]}, NOBODY),
    "pipeline": ({"text": "", "chunks": [{"timestamp": [], "text": t} for _, t in SAID]}, NOBODY),
    "whisperx": (whisperx(["SPEAKER_00", "SPEAKER_01"]), turns("SPEAKER_00", "SPEAKER_01")),
    "numbers": (whisperx([0, 1]), turns("0", "1")),
    "a first segment without text": ({"segments": [{"start": 0, "end": 0}, *timed()]}, NOBODY),
    "another key": ({"segments": timed("AB", "speaker_label")}, turns("A", "B")),
    "teams": (teams(["Ida Roe", "Ng, Li"]), turns("Ida Roe", "Ng, Li")),
    "teams, a guest": (teams(["Ida Roe", None]), turns("Ida Roe", "7@a")),
    "assemblyai": (assemblyai("AB"), turns("A", "B")),
    "assemblyai, no speakers": (assemblyai(()), [("", "All of it.")]),
    "deepgram": (deepgram({0, 1}), turns("Speaker 0", "Speaker 1")),
    "deepgram, utterances": (deepgram({0}, utterances=UTTERANCES), turns("Speaker 0", "Speaker 1")),
    "deepgram, channels": (deepgram({0}, {1}, diarized=False), turns("Channel 0", "Channel 1")),
    "deepgram, no speakers": (deepgram({0, 1}, diarized=False), [("", "All of it.")]),
}


@pytest.mark.parametrize(("result", "expected"), RESULTS.values(), ids=RESULTS)
def test_a_result_is_one_dialogue(tmp_path, result, expected):
    assert understood(tmp_path, result) == ("call", expected)


def test_a_segment_without_a_speaker_is_given_to_nobody(tmp_path):
    result = whisperx("AB")
    del result["segments"][1]["speaker"]
    assert [speaker for speaker, _ in understood(tmp_path, result)[1]] == ["A", "", "B", "A"]


def test_results_in_a_data_set_keep_their_ids_and_summaries(tmp_path):
    records = [WHISPER | {"id": "w", "summary": "A van."}, assemblyai("AB") | {"id": "a"}]
    (tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, records)))
    found = [(each.id, len(each.turns), each.references) for each in read(tmp_path / "calls.jsonl")]
    assert found == [("w", 4, ["A van."]), ("a", 3, [])]


def test_segments_of_several_calls_stay_apart(tmp_path):
    segments = [each | {"call_id": n // 2} for n, each in enumerate(timed("AB"))]
    (tmp_path / "calls.json").write_text(json.dumps({"segments": segments}))
    assert [each.id for each in read(tmp_path / "calls.json")] == ["0", "1"]


def test_mapped_columns_win(tmp_path):
    _, found = understood(tmp_path, teams("AB"), columns="speaker=speakerId")
    assert {speaker for speaker, _ in found} == {"7@a"}


@pytest.mark.parametrize(
    "result",
    [assemblyai(()) | {"text": None}, {"results": {"channels": [{"alternatives": 3}, None]}}],
)
def test_a_failed_job_has_no_turns(tmp_path, result):
    assert understood(tmp_path, result) == ("call", [])


NAMES = st.from_regex(r"[!-~À-ÿа-я一-龥]{1,9}( [!-~]{1,9}){0,6}", fullmatch=True)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(NAMES, min_size=2, max_size=2, unique=True))
def test_any_name_survives(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("names")
    for layout in (whisperx, teams, assemblyai):
        assert understood(folder, layout(names))[1] == turns(*names)
