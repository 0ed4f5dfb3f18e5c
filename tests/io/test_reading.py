"""Files and lines, as dialogues."""

import json
import re
from collections import Counter
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialsumm import Turn, UserError, read
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.text import read_lines


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann:hi", [("Ann", "hi")]),
        ("Ann：hi", [("Ann", "hi")]),
        ("Ann:\xa0hi\xa0there", [("Ann", "hi there")]),
        ("Ann : salut", [("Ann", "salut")]),
        ("Ann: hi\r\n\r\nBob: yo\r\n", [("Ann", "hi"), ("Bob", "yo")]),
        ("Ann: hi\nare you there", [("Ann", "hi\nare you there")]),
        ("hello\nAnn: hi", [("", "hello"), ("Ann", "hi")]),
        ("see you at 10:30", [("", "see you at 10:30")]),
        ("Ann: bye\nsee you at 10:30", [("Ann", "bye\nsee you at 10:30")]),
        ("Ann: when\n10:30", [("Ann", "when\n10:30")]),
        ("Ann: see you at 10:30", [("Ann", "see you at 10:30")]),
        ("Ann: look\nhttps://example.com/a", [("Ann", "look\nhttps://example.com/a")]),
        ("Ann: in\nC:\\Users", [("Ann", "in\nC:\\Users")]),
        ("Ann: so\nhere is the thing: no", [("Ann", "so\nhere is the thing: no")]),
        ("Ann: hi\nok :)\nPS: bring cake", [("Ann", "hi\nok :)\nPS: bring cake")]),
        ("Ann: so\nWarning: hot\nStep 1: unplug", [("Ann", "so\nWarning: hot\nStep 1: unplug")]),
        ("Simon:8 sharp?", [("Simon", "8 sharp?")]),
        ("Ann: hi\nDr. Ida van Dam: hello", [("Ann", "hi"), ("Dr. Ida van Dam", "hello")]),
        ("#Person1#: hi\n#Person2#: yo", [("#Person1#", "hi"), ("#Person2#", "yo")]),
        ("Speaker 1: hi\nSpeaker 2: yo", [("Speaker 1", "hi"), ("Speaker 2", "yo")]),
        ("用户：在吗\n我的新地址是：北京", [("用户", "在吗\n我的新地址是：北京")]),
        ("Ann:\nhi", [("Ann", "hi")]),
        ("Ann: buy\n- Milk: 2\n- Eggs: 6", [("Ann", "buy\n- Milk: 2\n- Eggs: 6")]),
        ("Ann: so\n<file_photo> look\n[sic] ok", [("Ann", "so\n<file_photo> look\n[sic] ok")]),
        ("Ann: when\nFriday 10:30\nok", [("Ann", "when\nFriday 10:30\nok")]),
        ("ANN\nHello.\nBOB\nHi.", [("ANN", "Hello."), ("BOB", "Hi.")]),
        (
            "NOTES\nAnn: hi\nOK\nBob: yo\nAnn: so",
            [("", "NOTES"), ("Ann", "hi\nOK"), ("Bob", "yo"), ("Ann", "so")],
        ),
        ("[laughs] well", [("", "[laughs] well")]),
        ("Well - no\nit is not\nreally", [("", "Well - no"), ("", "it is not"), ("", "really")]),
        ("[10:30] Ann: hi\n**Bob:** yo\nCy: hey", [("Ann", "hi"), ("Bob", "yo"), ("Cy", "hey")]),
        ("Ann  0:03\nPlan: none\nBob  0:09\nok", [("Ann", "Plan: none"), ("Bob", "ok")]),
        ("张三 2024-01-02 10:30:00\n你好", [("张三", "你好")]),
    ],
)
def test_turns_as_a_person_reads_them(text, expected):
    assert [(turn.speaker, turn.text) for turn in parse_turns(text)] == expected


MARKS = [
    *("{}: ", "{}：", "**{}:** ", "**{}**: ", "**{}** ", "<b>{}:</b> "),
    *("- {}: ", "- **{}:** ", ">> {}: ", "1. {}: "),
    *("[10:30] {}: ", "[00:10:30.5] {}: ", "(10:30 PM) {}: ", "10:30 {}: ", "10:30:05 - {}: "),
    *("[2024-01-02 10:30:05] {}: ", "2024-01-02T10:30:05Z {}: ", "[0:01 - 0:05] {}: "),
    *("{} (10:30): ", "{} [00:10:30]: ", "{} 10:30: ", "**{}** (10:30): ", "{} (00:03):\n"),
    *("<{}> ", "[10:30] <{}> ", "10:30 <@{}> ", "[{}] ", "[{}]: ", "【{}】", "{} - ", "{}\t"),
    *("{}> ", "*{}*: ", "00:10:30\n{}: "),
    *("{}  0:03\n", "{}   10:30 AM\n", "[{}] 10:30:05\n", "{} (10:30)\n", "[10:30 AM] {}\n"),
    *("{} — Today at 10:30 AM\n", "{}, 1/2/2024 10:30\n", "{}\n10:30\n"),
    *("0:0:1.5 --> 0:0:3.25\n{}\n", "10:30:05 From {} to Everyone: ", "10:30:05\t From  {} : "),
]  # fmt: skip


@pytest.mark.parametrize("mark", MARKS)
def test_the_usual_marks_of_a_speaker(tmp_path, mark):
    said = [("Ann Lee", "Can we meet?"), ("Bob", "Yes.\nsee you at 10:30"), ("Ann Lee", "Great")]
    content = "\n\n".join(mark.format(name) + text for name, text in said)
    (tmp_path / "a.txt").write_text(content, "utf-8")
    assert [(turn.speaker, turn.text) for turn in read(tmp_path / "a.txt")[0].turns] == said


LETTERS = st.characters(categories=["Ll", "Lu", "So", "Zs"])
WORDS = st.sampled_from(["Ann", "Bob", "hi", "用户", "x"])
SIGNS = st.sampled_from([*" \n\t:-<>[]()", "\n", ": ", "**", "10:30", " --> ", "1."])


@settings(max_examples=300)
@given(st.lists(WORDS | SIGNS | st.sampled_from(MARKS).map(lambda mark: "\n" + mark.format("Ann"))))
def test_no_way_of_marking_loses_a_word(pieces):
    def words(string):
        return re.findall("Ann|Bob|hi|用户|x", string)

    text = "".join(pieces)
    assert words(" ".join(map(str, parse_turns(text)))) == words(text)


@given(st.lists(st.sampled_from([*"aB1 :：\n\r/用#)", "Ann", "http"]) | LETTERS).map("".join))
def test_parsing_loses_no_text(text):
    def visible(string):
        return [each for each in string if not each.isspace() and each not in ":："]

    assert visible("".join(map(str, parse_turns(text)))) == visible(normalize("NFC", text))


RECORDS = [
    {"id": 7, "dialogue": "Customer: It’s £20?\nAgent: Oui, café.", "user_summary": ["a", "b"]},
    {"dialogue": "Ann: hi", "summary1": "c", "summary2": "d", "summaries": {"Ann": "e"}},
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("as_list", [False, True])
def test_json_however_it_was_saved(tmp_path, encoding, as_list):
    lines = "\n\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)
    text = json.dumps(RECORDS, ensure_ascii=False, indent=2) if as_list else lines
    (tmp_path / "a.json").write_text(text, encoding, newline="\r\n")
    first, second = read(tmp_path / "a.json")
    assert first.turns == (
        Turn("Customer", "user", "It’s £20?"),
        Turn("Agent", "agent", "Oui, café."),
    )
    assert (first.id, first.summaries) == ("7", {"user": ("a", "b")})
    assert (second.id, second.summaries) == ("2", {"Ann": ("e",), "final": ("c", "d")})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("用户：我要退货，运费谁出？", "gb18030"),
        ("用户要退货", "gb18030"),
        ("用戶：我要退貨，運費誰出？\n客服：您好，請提供訂單編號。", "big5"),
        ("Ann: It’s me", "cp1252"),
        ("Ann: it costs £20", "cp1252"),
        ("Zoë: André’s café isn’t open", "cp1252"),
        ("Ann: ok 👍", "utf-8"),
        ("Zoë", "utf-8"),
        ("Zoë can’t", "utf-8"),
        ("用户", "utf-8"),
        ("Аня: привет", "utf-8"),
    ],
)
def test_short_texts_keep_their_characters(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_text(text, encoding)
    assert read_lines(tmp_path / "a.txt") == text.split("\n")


def test_half_an_emoji_is_replaced(tmp_path):
    (tmp_path / "a.json").write_text(r'{"dialogue": "Ann: \ud83d\ude42 \ud83d"}')
    assert str(read(tmp_path / "a.json")[0]) == "Ann: 🙂 \ufffd"


def test_csds_in_the_publishers_word_segmented_form(tmp_path):
    record = {
        "DialogueID": 3,
        "QRole": "商家",
        "Dialogue": [
            {"speaker": "Q", "turn": 0, "utterance": "我 要 退 iPhone 13 。"},
            {"speaker": "A", "turn": 1, "utterance": "好 的"},
        ],
        "UserSumm": ["甲。", "乙。"],
        "AgentSumm": ["", ""],
        "FinalSumm": ["甲。", "", "乙。"],
    }
    (tmp_path / "a.json").write_text(json.dumps([record]))
    [dialogue] = read(tmp_path / "a.json")
    assert dialogue.turns == (
        Turn("商家", "user", "我要退iPhone 13。"),
        Turn("客服", "agent", "好的"),
    )
    assert dialogue.summaries == {"final": ("甲。乙。",), "user": ("甲。乙。",)}


def test_mc_joins_its_summaries(tmp_path):
    text = "id\t01\tdepartment\t内科\nP\t头疼\t1\nD\t休息\t2\nSUM1\t甲\nSUM2.0\t乙\nSUM2.1\t丙\n\n"
    (tmp_path / "a.dialog").write_text(text, "utf-8")
    [dialogue] = read(tmp_path / "a.dialog")
    assert str(dialogue) == "患者: 头疼\n医生: 休息"
    assert dialogue.summaries == {"final": ("甲乙丙",), "user": ("甲",), "agent": ("乙丙",)}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"dialogue": "A: b"}\n{"dialogue": ', "not valid JSON.*line 2"),
        ("a.jsonl", '{"talk": "A: b", "n": 1}', "no column holds dialogues.*talk, n.*--columns"),
        ("a.json", '[{"dialogue": 3}]', "must be text"),
        ("a.json", '[{"dialogue": [{"who": "A", "x": "b"}]}]', "record 1.*no text.*who, x"),
        ("a.json", '{"dialogue": "A: b", "x": ' + "[" * 64 + "]" * 64 + "}", "limit is 64 levels"),
        ("a.csv", "id,summary\n1,a", "goes after --summaries"),
        ("a.csv", "id,speaker,text\n", "holds no dialogues"),
        ("a.csv", "speaker,message,body\nA,b,c", "message or body could be the text"),
        ("a.csv", "chat_id,by,text\n1,A,b\n1,B,c", "no column names a speaker.*chat_id, by, text"),
        ("a.csv", "Nr,speaker,text\nT1,A,b\nT1,B,c\nT2,A,d\nT2,B,e", "Nr may tell conversations"),
        ("a.csv", "time,speaker,text\n1/3/24,A,b\n2/1/24,B,c\n1/2/24,A,d", "day or its month"),
        ("a.xlsx", "id,dialogue", "not a whole .xlsx"),
        ("a.parquet", "PAR1", "not a whole Parquet"),
        ("a.zip", "PK", "Cannot read.*not a zip"),
        ("a.jsonl.gz", "{}", "Cannot read"),
        ("a.srt", "Ann: hi", "not valid SRT.*--format text"),
        ("a.pkl", "x", "known formats"),
        ("a.json", '[{"QRole": "用户", "Dialogue": [{"speaker": "X"}]}]', "CSDS's schema"),
        ("a.json", "[3]", "expected an object"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "", "holds no dialogues"),
        ("a.dialog", "id\t1\nX\ty", "line 2"),
        ("a.pdf", "", "known formats"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, "utf-8")
    with pytest.raises(UserError, match=message):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("file", "count", "references"),
    [
        ("samsum/test.json", 819, {"final": 819}),
        ("dialogsum/dialogsum.test.jsonl", 500, {"final": 1500}),
        ("csds-700/test.json", 80, {"final": 80, "user": 80, "agent": 80}),
        ("mc-sample/test.dialog", 18, {"final": 18, "user": 18, "agent": 18}),
    ],
)
def test_the_publishers_files(real_data, file, count, references):
    dialogues = read(real_data / file)
    found = Counter(role for d in dialogues for role, texts in d.summaries.items() for _ in texts)
    assert (len(dialogues), found) == (count, references)
    assert all(len(dialogue.speakers) >= 2 for dialogue in dialogues)


def test_csds_summaries_equal_the_published_references(real_data):
    for role in ("final", "user", "agent"):
        published = set(read_lines(real_data / "outputs" / "csds" / f"references.{role}.txt"))
        assert {d.summaries[role][0] for d in read(real_data / "csds-700/test.json")} <= published


def test_inspect_prints_what_was_understood(cli, tmp_path):
    (tmp_path / "chat.txt").write_text("Ann: hi\nBob: yo\n")
    turns = [{"speaker": "Ann", "text": "hi"}, {"speaker": "Bob", "text": "yo"}]
    printed = cli("inspect", tmp_path / "chat.txt", "--json")
    assert json.loads(printed) == {"id": "chat", "turns": turns, "summaries": {}}
    assert "Ann (1), Bob (1)" in cli("inspect", tmp_path / "chat.txt")
