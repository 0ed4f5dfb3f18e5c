"""Files that were once misread. They lie in `cases`, beside the folder of public data sets."""

import json

import pytest

# For each dialogue, the speaker and the number of words of each turn, and those of each summary.
READ = {
    "zoom-vtt-lost-speaker.vtt": ["Mira Holt 4, tariq vale 6, Owen Pike 1"],
    "zoom-chat-lost-speaker.txt": [
        "Mira Holt 4, Owen Pike 3, tariq (library) 6, Mira Holt 1, "
        "Lena Ruiz | Garden | North 3, Owen Pike 1, Lena Ruiz | Garden | North 2"
    ],
    "zoom-chat-invented-speaker.txt": ["Mira Holt 4, Owen Pike 8, Mira Holt 1"],
    "speaker-named-price.txt": ["Mira 4, Price 3, Mira 3, Price 1"],
    "teams-stream.json": ["Mira Holt 3, Owen Pike 3"],
    "vtt-blank-after-timing.vtt": ["4, 4"],
    "youtube-rolling.vtt": ["5, 4, 3"],
    "meet-transcript.txt": ["Mira Holt 4, Owen Pike 3, Mira Holt 4"],
    "whatsapp-old-ios.txt": ["Mira 2, Owen 3, Mira 1"],
    "whatsapp-bom-lines.txt": ["Mira 4, Owen 4, Mira 2"],
    "whatsapp-canada.txt": ["Mira 4, Owen 1"],
    "whisper.json": ["3, 3"],
    "whisperx.json": ["SPEAKER_00 3, 1, SPEAKER_01 3"],
    "alpaca.json": ["Mira 2, Owen 3, final 8"],
    "chat-finetune.jsonl": ["Mira 2, Owen 3, final 8"],
    "not-slack.csv": ["Mira 1, Owen 1, final 4", "Tariq 1, Mira 3, final 4"],
    "past-midnight.csv": ["Mira 2, Owen 2, Mira 2"],
    "qmsum-shape.jsonl --columns dialogue=meeting_transcripts,summary=general_query_list.answer": [
        "Mira 5, Owen 2, final 5"
    ],
    "datasets-to-csv-list.csv": ["Mira 2, Owen 3, Mira 1, final 6"],
    "messenger-mojibake.json": ["Zoë Marsh 5, Owen Pike 4"],
    "japanese-cp932.txt": ["田中 1, 佐藤 1"],
    "one-column.csv": ["Mira 2, Owen 3, Mira 1"],
    "kakaotalk-android.txt": ["Mira 2, Owen 3, Mira 1"],
    "irc-notices.txt": ["mira 4, tariq 2, mira 1"],
}
REFUSED = {
    "qmsum-shape.jsonl --columns dialogue=meeting_transcripts,summary=general_query_list": (
        "yields nothing.*general_query_list.answer"
    ),
    "praat.TextGrid": "line 1: .*not supported",
    "aws-transcribe.json": "not supported",
    "reply-chains.csv": "not supported",
}


@pytest.fixture
def inspect(cli, real_data, monkeypatch):
    if not (cases := real_data.parent / "cases").is_dir():
        pytest.skip(f"needs {cases}")
    monkeypatch.chdir(cases)
    return lambda arguments: cli("inspect", "--json", *arguments.split()).splitlines()


def outline(printed):
    dialogue = json.loads(printed)
    texts = [(turn["speaker"], turn["text"]) for turn in dialogue["turns"]]
    texts += [(role, text) for role, each in dialogue["summaries"].items() for text in each]
    return ", ".join(f"{name} {len(text.split())}".strip() for name, text in texts)


@pytest.mark.parametrize("arguments", READ)
def test_a_case_is_read(inspect, arguments):
    assert list(map(outline, inspect(arguments))) == READ[arguments]


@pytest.mark.parametrize("arguments", REFUSED)
def test_a_case_is_refused(inspect, arguments):
    with pytest.raises(SystemExit, match=REFUSED[arguments]):
        inspect(arguments)
