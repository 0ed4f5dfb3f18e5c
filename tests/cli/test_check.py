"""`dialsumm check`, and scoring where there are no references."""

import json
import re

import pytest

import dialsumm_eval

CHATS = [
    {"id": "a", "dialogue": "Ann: The train is late.\nBob: I booked a table for five."},
    {
        "id": "b",
        "dialogue": "Eve: The parcel is \x1b]0;x\x07lost.\u202e\nSam: I will send a new one.",
    },
]
SUMMARIES = ["Bob booked a table for 6. The train is late.", "Sam will send a new \x9bmparcel."]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def lines(name, rows):
        texts = (row if isinstance(row, str) else json.dumps(row) for row in rows)
        (tmp_path / name).write_text("".join(f"{text}\n" for text in texts), "utf-8")
        return name

    lines("bare.jsonl", CHATS)
    lines("own.jsonl", [chat | {"summary": x} for chat, x in zip(CHATS, SUMMARIES, strict=True)])
    lines("system.txt", SUMMARIES)
    return lines


@pytest.fixture
def check(cli, checker, write):
    def records(*arguments):
        output = cli("check", *arguments, "--checker", checker, "--json")
        return list(map(json.loads, output.splitlines()))

    return records


def test_json_has_each_sentence_with_its_support_and_turns(check, checker):
    first, second = check("own.jsonl")
    assert [(each["id"], each["role"]) for each in (first, second)] == [
        ("a", "final"),
        ("b", "final"),
    ]
    turns = [("Ann", "The train is late."), ("Bob", "I booked a table for five.")]
    [verdict] = dialsumm_eval.check(SUMMARIES[:1], [turns], checker=checker)
    table, train = (pytest.approx(100 * claim.support) for claim in verdict.claims)
    assert first == {
        "id": "a",
        "role": "final",
        "faithfulness": pytest.approx(100 * verdict.faithfulness),
        "sentences": [
            {"text": "Bob booked a table for 6.", "support": table, "turns": [1]},
            {"text": "The train is late.", "support": train, "turns": [0]},
        ],
    }
    assert [claim.invented for claim in verdict.claims] == [("6",), ()]


def test_a_terminal_gets_the_least_supported_first_and_no_control_code(cli, check, checker, write):
    text = cli("check", "own.jsonl", "--checker", checker)
    assert all(map(str.isprintable, text.split("\n")))
    assert "! Not in the dialogue: 6\n" in text
    assert "[1] Bob: I booked a table for five.\n" in text
    assert "another checker" in " ".join(text.split())

    chats = [chat | {"summary": " ".join(SUMMARIES)} for chat in CHATS]
    for name in write("one.jsonl", chats), write("other.jsonl", chats[::-1]):
        text = cli("check", name, "--checker", checker)
        expected = [
            f"{support:.1f}"
            for each in sorted(check(name), key=lambda each: each["faithfulness"])
            for support in sorted(sentence["support"] for sentence in each["sentences"])
        ]
        assert re.findall(r"^ +(\d+\.\d)  ", text, re.MULTILINE) == expected


def test_predictions_need_no_references_in_check_or_score(cli, check, checker, write):
    with pytest.raises(SystemExit, match="Give them with --predictions"):
        check("bare.jsonl")
    write("half.jsonl", [CHATS[0] | {"summary": "They talk."}, CHATS[1]])
    rows = [{"id": x, "role": "final", "summary": s} for x, s in zip("ab", SUMMARIES, strict=True)]
    write("by-id.jsonl", rows[::-1])
    expected = [each["faithfulness"] for each in check("own.jsonl")]
    for data in "bare.jsonl", "half.jsonl":
        for predictions in "system.txt", "by-id.jsonl":
            found = check(data, "--predictions", predictions)
            assert [each["faithfulness"] for each in found] == pytest.approx(expected)
        options = "--metrics=faithfulness,entities", "--checker", checker, "--json"
        scores = json.loads(cli("score", "system.txt", data, *options))["scores"]
        assert scores["faithfulness"] == pytest.approx(sum(expected) / 2)
        assert scores["entity_invented"] == pytest.approx(100 / 3)


def test_a_speakers_summary_belongs_to_the_dialogues_that_have_the_speaker(check, write):
    rows = [
        {"id": x, "role": who, "summary": "It is late."} for x, who in [("a", "Ann"), ("b", "Sam")]
    ]
    found = check("bare.jsonl", "--predictions", write("speakers.jsonl", rows))
    assert [(each["id"], each["role"]) for each in found] == [("a", "Ann"), ("b", "Sam")]


def test_one_table_may_hold_the_dialogues_and_the_predictions(cli, check, write):
    rows = [chat | {"prediction": x} for chat, x in zip(CHATS, SUMMARIES, strict=True)]
    name = write("results.jsonl", rows)
    assert check(name, "--predictions", name) == check("own.jsonl")
    assert "33.33" in cli("score", name, name, "--metrics=entities")
    with pytest.raises(SystemExit, match="not scored against itself"):
        cli("score", name, name)
