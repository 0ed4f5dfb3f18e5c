"""Tables and JSON records are read right or refused, and a refusal's advice works."""

import csv
import json
import logging
import re

import openpyxl
import pyarrow.parquet
import pytest

from dialsumm import UserError, read

TALK, GIST = "Ida: Apples?\nTom: Two bags.", "Tom gets apples."
SAID = [{"who": "Ida", "said": "Apples?"}, {"who": "Tom", "said": "Two bags."}]
MESSAGES = [{"speaker": each["who"], "text": each["said"]} for each in SAID]


@pytest.fixture
def file(tmp_path):
    """Text is saved as CSV, and any other values as JSON Lines."""

    def file(*content):
        is_text = isinstance(content[0], str)
        path = tmp_path / ("a.csv" if is_text else "a.jsonl")
        path.write_text("\n".join(content if is_text else map(json.dumps, content)), "utf-8")
        return path

    return file


def understood(path, columns=None, **options):
    return [(str(each), *each.references) for each in read(path, columns=columns, **options)]


def refusal(path, columns=None):
    with pytest.raises(UserError) as raised:
        read(path, columns=columns)
    return str(raised.value)


def advised(message, field):
    """The mapping of a field that a message spells out."""
    return re.search(rf"map ({field}=\w+)", message)[1]


def chat(*texts, system=None):
    roles = ["user", "assistant"] * len(texts)
    said = [("system", system)] * bool(system) + list(zip(roles, texts, strict=False))
    return {"messages": [{"role": role, "content": text} for role, text in said]}


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ("11:58 PM|11:59 PM|12:01 AM", "abc"),
        ("12:58|12:59|1:01", "abc"),  # a 12-hour clock at noon
        ("16:00:00|17:30:00|09:00:00", "abc"),  # the next morning
        ("23:59|00:01|00:01", "abc"),
        ("Dec 31 23:59|Jan 1 00:01|Jan 1 00:02", "abc"),
        ("Wed 9:00|Thu 9:00|Fri 9:00", "abc"),
        ("2024-01-02|soon|2024-01-01", "abc"),
        ("10:02|10:00|10:01", "bca"),
        ("00:00:09.5|00:00:01.0|00:00:04.2", "bca"),
        ("75:10|9:00|59:30", "bca"),
        ("30|4.5|10", "bca"),
        ("2024-01-02 00:01|2024-01-01 23:58|2024-01-01 23:59", "bca"),
        ("2024-01-01T10:00Z|2024-01-01T11:00+02:00|2024-01-01T09:30Z", "bca"),
    ],
)
def test_rows_keep_their_order_unless_their_times_are_beyond_doubt(file, times, expected):
    rows = (f"{time},Ida,{text}" for time, text in zip(times.split("|"), "abc", strict=True))
    [dialogue] = read(file("time,speaker,text", *rows))
    assert "".join(turn.text for turn in dialogue.turns) == expected


def test_an_order_in_doubt_is_named_and_can_be_forced(file, caplog):
    path = file("time,speaker,text", "17:00,Tom,Two bags.", "9:00,Ida,Apples?")
    assert understood(path) != [(TALK,)]
    assert understood(path, advised(caplog.text, "order")) == [(TALK,)]
    messages = [{"speaker": "A", "text": text, "n": n} for text, n in ("b2", "c3", "a1")]
    assert understood(file({"turns": messages}), "order=n") == [("A: a\nA: b\nA: c",)]


def test_a_mapped_order_must_be_readable(file):
    rows = "n,speaker,text\n2,Tom,Two bags.\n{},Ida,Apples?"
    path = file(rows.format(""))
    assert read(path, columns=advised(refusal(path, "order=n"), "order"))[0].speakers[0] == "Tom"
    assert understood(file(rows.format(1)), "order=n") == [(TALK,)]


def test_no_speaker_column_leaves_each_transcript_a_dialogue(file):
    assert understood(file(*[{"author": "Al", "text": TALK}] * 2), "speaker=none") == [(TALK,)] * 2


def test_dates_that_decide_nothing_can_be_rewritten_or_ignored(file):
    rows = ["time,speaker,text", "1/3/24,A,b", "2/1/24,B,c", "1/2/24,A,a"]
    path = file(*rows)
    assert understood(path, advised(refusal(path), "time")) == [("A: b\nB: c\nA: a",)]
    rows = (re.sub(r"(\d)/(\d)/24", r"2024-0\1-0\2", row) for row in rows)
    assert understood(file(*rows)) == [("A: a\nA: b\nB: c",)]


@pytest.mark.parametrize("field", ["id", "speaker", "role", "time", "order", "split", "summary"])
def test_a_mapped_column_that_yields_nothing_is_an_error(file, field):
    path = file("name,text,blank", "Ida,Apples?,", "Tom,Two bags., ")
    assert "blank" in refusal(path, f"{field}=blank")
    assert "blank" in refusal(
        file({"dialogue": TALK, "blank": {"x": 1} if field != "summary" else []}), f"{field}=blank"
    )


@pytest.mark.parametrize("field", ["speaker", "text", "time"])
def test_a_mapped_column_beside_the_messages_is_not_passed_over(file, field):
    path = file({"turns": MESSAGES, "owner": "Al"})
    assert f"{field}=owner yields nothing" in refusal(path, f"{field}=owner")


def test_an_empty_column_names_no_speakers(file):
    path = file("chat_id,speaker,text", "1,,Apples?", "1,,Two bags.")
    assert understood(path, advised(refusal(path), "speaker")) == [("Apples?\nTwo bags.",)]
    path = file("chat_id,speaker,text", "1,,Ida: Apples?", "1,,Tom: Two bags.")
    assert read(path)[0].speakers == ["Ida", "Tom"]


def test_a_file_of_summaries_goes_where_the_message_says(file):
    talks, path = file({"id": 7, "dialogue": TALK}), file("id,summary", f"7,{GIST}")
    assert "goes after --summaries" in refusal(path)
    assert understood(talks, summaries=path) == [(TALK, GIST)]
    with pytest.raises(UserError, match="share as id=COLUMN"):
        read(talks := file({"id": 1, "nr": 7, "dialogue": TALK}), summaries=path)
    assert understood(talks, "id=nr", summaries=path) == [(TALK, GIST)]


def test_sheet_is_not_advised_for_summaries(file, tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "summary"], [1, GIST]):
        book.active.append(row)
    copy = book.copy_worksheet(book.active)
    book.save(path := tmp_path / "b.xlsx")
    with pytest.raises(UserError, match="Save one as a file of its own"):
        read(file({"dialogue": TALK}), summaries=path)
    book.remove(copy)
    book.save(path)
    assert understood(file({"dialogue": TALK}), summaries=path) == [(TALK, GIST)]


def test_a_mapped_column_may_be_empty_at_first(file):
    path = file(
        *[{"dialogue": TALK}] * 50,
        *[{"dialogue": TALK, "gist": ""}] * 99,
        {"dialogue": TALK, "gist": GIST},
    )
    assert understood(path, "summary=gist")[-1] == (TALK, GIST)


def test_a_list_of_objects_is_no_summary_and_the_error_names_its_paths(file):
    path = file({"log": MESSAGES, "asked": [{"answer": GIST}], "topics": []})
    message = refusal(path, "dialogue=log,summary=asked")
    assert "summary=asked yields nothing" in message
    inner = re.search(r"column: ([\w.]+), topics", message)[1]
    assert understood(path, f"dialogue=log,summary={inner}") == [(TALK, GIST)]


@pytest.mark.parametrize(
    ("record", "columns"),
    [
        ({"call": {"log": TALK}, "a": {"b": GIST}}, "dialogue=call.log,summary=a.b"),
        ({"Call": {"Log": MESSAGES}, "summary": GIST}, "dialogue=call.log"),
        ({"a": {"b": SAID}, "summary": GIST}, "dialogue=a.b,speaker=who,text=said"),
        ({"a": {"b": SAID}, "summary": GIST}, "dialogue=a.b,speaker=a.b.who,text=a.b.said"),
        ({"a": {"b": SAID}, "summary": GIST}, "speaker=a.b.who,text=a.b.said"),
        ({"a": {"b": MESSAGES}, "summary": GIST}, "speaker=a.b.speaker"),
        ({"a": ["x", TALK, GIST]}, "dialogue=a.1,summary=a.-1"),
        ({"a": [{"t": TALK}, {"t": GIST}]}, "dialogue=a.0.t,summary=a.-1.t"),
        ({"turns": [{"x": m} for m in SAID], "summary": GIST}, "speaker=x.who,text=x.said"),
        (
            {"turns": json.dumps([{"x": m} for m in SAID]), "summary": GIST},
            "speaker=x.who,text=x.said",
        ),
        ({"a.b": TALK, "summary": GIST}, "dialogue=a.b"),
    ],
)
@pytest.mark.parametrize("count", [1, 2])
def test_dotted_paths_reach_into_a_record(file, record, columns, count):
    assert understood(file(*[record] * count), columns) == [(TALK, GIST)] * count


@pytest.mark.parametrize("columns", ["dialogue=data.call.log", "dialogue=call.log"])
def test_a_list_on_the_way_to_the_dialogue_holds_several(file, columns):
    path = file({"data": [{"call": {"log": log}, "summary": GIST} for log in (TALK, MESSAGES)]})
    assert understood(path, columns) == [(TALK, GIST)] * 2


def test_paths_in_a_row_for_each_turn(file):
    path = file(*({"at": {"room": 7}, "x": each} for each in SAID))
    assert "at.room, x.who, x.said" in refusal(path)
    assert understood(path, "id=at.room,speaker=x.who,text=x.said") == [(TALK,)]
    assert "no column x.sayd. Did you mean x.said?" in refusal(path, "text=x.sayd")


def test_amazon_transcribe_is_read_by_its_segments_or_called_unsupported(file):
    results = {"transcripts": [{"transcript": "Apples? Two bags."}], "speaker_labels": {}}
    assert "not supported" in refusal(file({"jobName": "a", "results": results}))
    segments = [{"transcript": each["said"], "speaker_label": each["who"]} for each in SAID]
    path = file({"jobName": "a", "results": results | {"audio_segments": segments}})
    assert "results.audio_segments" in refusal(path)
    assert "its messages have no text" in refusal(path, "dialogue=results.audio_segments")
    assert understood(path, "dialogue=results.audio_segments,text=transcript") == [(TALK,)]


@pytest.mark.parametrize("kind", ["chat", "message"])
def test_columns_ts_and_type_do_not_make_a_slack_export(file, kind):
    rows = (f"{n},{n},{kind},{name},hi" for n, name in enumerate(["Ida", "Tom"]))
    path = file("ticket_id,ts,type,user,text", *rows)
    assert understood(path) == [("Ida: hi",), ("Tom: hi",)]


def test_a_mapping_wins_over_a_known_layout(tmp_path):
    day = [{"type": "message", "ts": "1.000100", "user": "U1", "text": "x"} | m for m in SAID]
    (tmp_path / "2024-01-02.json").write_text(json.dumps(day))
    assert understood(tmp_path) == [("U1: x\nU1: x",)]
    assert understood(tmp_path, "speaker=who,text=said") == [(TALK,)]


def test_a_mapped_text_wins_over_a_column_of_dialogues(file):
    path = file(*({"transcript": "A: x\nB: y"} | each for each in SAID))
    assert understood(path, "speaker=who,text=said") == [(TALK,)]


@pytest.mark.parametrize("as_rows", [True, False])
def test_turns_without_speakers_are_refused_with_the_unused_columns(file, as_rows):
    turns = [{"by": each["who"], "text": each["said"]} for each in SAID]
    path = file(*turns) if as_rows else file({"turns": turns})
    message = refusal(path)
    assert "Unused: by." in message
    assert understood(path, "speaker=by") == [(TALK,)]
    assert understood(path, advised(message, "speaker")) == [("Apples?\nTwo bags.",)]
    if as_rows:
        assert understood(path, advised(message, "dialogue")) == [("Apples?",), ("Two bags.",)]


def test_inspect_lists_the_unused_columns(cli, file):
    path = file({"id": 1, "dialogue": TALK, "gist": GIST, "text": "a subject"})
    assert "Unused: gist." in refusal(path, "summary=gits")
    assert "unused      gist, text\n" in cli("inspect", path)
    assert "unused      text\n" in cli("inspect", path, "--columns", "summary=gist")
    assert "unused      mood\n" in cli("inspect", file("name,text,mood", "Ida,hi,calm"))


@pytest.mark.parametrize("text", ["Two, red.", "Two\nred.", "Two\nor so\nred."])
def test_a_row_that_does_not_fit_is_refused_until_quoted_or_skipped(file, text):
    rows = ["chat_id,speaker,text,mood", "1,Ida,Apples?,calm", "1,Tom,{},calm", "1,Ida,Good.,glad"]
    path = file("\n".join(rows).format(text))
    assert re.search(r"line [34]: .*double quotes.*--skip-bad-rows", refusal(path))
    assert "red" not in understood(path, skip_bad_rows=True)[0][0]
    assert text in understood(file("\n".join(rows).format(f'"{text}"')))[0][0]


def test_a_turn_without_its_id_and_a_record_without_its_dialogue_are_refused(file):
    path = file("chat_id,speaker,text", "1,Ida,Apples?", ",Al,What?", "1,Tom,Two bags.")
    assert 'line 3: "chat_id" is empty' in refusal(path)
    assert understood(path, skip_bad_rows=True) == [(TALK,)]
    path = file({"dialogue": TALK}, {"talk": TALK})
    assert 'line 2: it has no "dialogue"' in refusal(path)
    assert understood(path, skip_bad_rows=True) == [(TALK,)]


def in_a_cell(tmp_path, text):
    with (tmp_path / "a.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["id", "dialogue"], [1, text]])
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    "printed",
    [
        "['Ida: Apples?'\n 'Tom: Two bags.']",
        "[{}\n {}]".format(*MESSAGES),
        "[['Ida' 'Apples?']\n ['Tom' 'Two bags.']]",
    ],
)
def test_lists_as_numpy_prints_them(tmp_path, printed):
    assert understood(in_a_cell(tmp_path, printed)) == [(TALK,)]


@pytest.mark.parametrize(
    "printed",
    [
        "['Ida: Apples?' ... 'Tom: Two bags.']",
        "['Ida: Apples?', 'Tom: Two ba",
        "{'speaker': array(['Ida'], dtype=object), 'text': array(['Apples?'], dtype=object)}",
        json.dumps([MESSAGES, MESSAGES]),
    ],
)
def test_a_lists_brackets_never_end_up_in_a_turn(tmp_path, printed):
    assert re.search("line 2: .*list", refusal(in_a_cell(tmp_path, printed)))


@pytest.mark.parametrize("start", ['["Jolene" plays]', "[laughs]", "[10:30]"])
def test_a_transcript_may_start_with_a_bracket(tmp_path, start):
    assert understood(in_a_cell(tmp_path, f"{start}\n{TALK}"))[0][0].endswith(TALK)


@pytest.mark.parametrize("second", ["Tom: Two, red.", '"Tom: Two, red."'])
def test_one_column_of_turns_is_one_dialogue(file, second):
    path = file("dialogue", "Ida: Apples?", second)
    assert understood(path) == [("Ida: Apples?\nTom: Two, red.",)]
    assert understood(path, "dialogue=dialogue") == [("Ida: Apples?",), ("Tom: Two, red.",)]
    assert len(read(file({"dialogue": "Ida: Apples?"}, {"dialogue": "Tom: Two."}))) == 2


def test_chains_of_replies_are_called_unsupported(file):
    header, rows = "post,user,text,reply_to", ["1,A,a,", "2,B,b,1", "3,C,c,", "4,B,d,3"]
    path = file(header, *rows)
    message = refusal(path)
    assert "reply_to, is not supported" in message
    assert understood(path, advised(message, "id")) == [("A: a\nB: b\nC: c\nB: d",)]
    added = re.search(r"Add a column (\w+)", message)[1]
    path = file(f"{added},{header}", *(f"{n // 2},{row}" for n, row in enumerate(rows)))
    assert understood(path) == [("A: a\nB: b",), ("C: c\nB: d",)]


def test_a_column_that_may_hold_ids_is_mapped_or_ruled_out(file):
    path = file("Nr,speaker,text", "T1,A,a", "T1,B,b", "T2,A,c", "T2,B,d")
    assert "Unused: Nr." in refusal(path)
    assert [len(read(path, columns=c)) for c in ("id=Nr", advised(refusal(path), "id"))] == [2, 1]


@pytest.mark.parametrize("escaped", [True, False])
def test_messengers_escaped_bytes(file, escaped):
    name, text = "Noël", "It’s naïve 👍"
    written = [each.encode().decode("latin-1") if escaped else each for each in (name, text)]
    message = dict(zip(["sender_name", "content"], written, strict=True))
    assert understood(file({"participants": [], "messages": [message]})) == [(f"{name}: {text}",)]


@pytest.mark.parametrize(
    "record",
    [
        {"instruction": "Sum it up.", "input": TALK, "output": GIST},
        {"Input": TALK, "Output": GIST},
        {"instruction": "Be brief.", "input": TALK, "output": GIST, "text": f"{TALK}\n{GIST}"},
        {"instruction": f"Summarize this chat:\n\n{TALK}", "input": "", "output": GIST},
        {"input": f"summarize: {TALK}", "output": GIST},
        {"input": TALK, "output": "A system's try.", "reference": GIST},
        chat(TALK, GIST),
        chat(TALK, GIST, system="You write notes."),
        chat(f"Write a summary of the chat below.\n\n### Dialogue:\n{TALK}\n\n### Summary:", GIST),
        chat(f"{TALK}\n\nPlease summarize the above.", GIST),
        chat("A: x\nB: y", "An example.", TALK, GIST, system="Summarize."),
        {"conversations": [{"from": "human", "value": TALK}, {"from": "gpt", "value": GIST}]},
    ],
)
def test_fine_tuning_files(file, record):
    assert understood(file(record)) == understood(file(record, record))[1:] == [(TALK, GIST)]


def test_a_fine_tuning_test_set_may_lack_its_answers(file):
    assert understood(file(chat(TALK, system="Summarize."))) == [(TALK,)]


@pytest.mark.parametrize(
    "record",
    [
        chat("My kettle leaks.", "Since when?", system="You are helpful."),
        chat("Can you summarize Hamlet?", "A prince hesitates."),
        chat("Question: why?", "Because.", system="You translate and summarize."),
        chat(f"Translate this into French.\n{TALK}", "Des pommes ?"),
        chat("What does Tom mean?\nIda: The summary?\nTom: Later.", "Not now."),
        chat(f"Summarize:\n{TALK}", GIST, "Thanks! Who is Tom?", "I cannot tell."),
        chat(TALK, GIST) | {"summary": "A user pastes a chat."},
    ],
)
def test_a_chat_with_an_assistant_stays_a_chat(file, record):
    [dialogue] = read(file(record))
    assert [turn.speaker for turn in dialogue.turns] == [m["role"] for m in record["messages"]]
    assert list(dialogue.summaries) == ["final"] * ("summary" in record)


def test_the_user_overrules_what_looks_like_fine_tuning(file, caplog):
    caplog.set_level(logging.INFO, "dialsumm")
    path = file(chat(TALK, GIST))
    assert read(path)[0].summaries
    assert "map the messages as dialogue=COLUMN" in caplog.text
    assert read(path, columns="dialogue=messages")[0].speakers == ["user", "assistant"]
    forced = "dialogue=messages.-2.content,summary=messages.-1.content"
    assert understood(file(chat("We met.", GIST)), forced) == [("We met.", GIST)]
    path = file({"instruction": "Summarize.", "input": TALK, "output": "x", "gist": GIST})
    assert understood(path, "summary=gist") == [(TALK, GIST)]
    assert understood(path, "summary=none") == [(TALK,)]
    assert understood(path, "dialogue=input") == [(TALK, "x")]


def test_a_fine_tuning_file_gives_references_but_not_to_its_own_output(cli, file, tmp_path):
    path = file({"instruction": "Summarize.", "input": TALK, "output": GIST})
    (tmp_path / "p.txt").write_text("Tom gets pears.")
    scores = json.loads(cli("score", tmp_path / "p.txt", path, "--json"))["scores"]
    assert scores["rouge1"] == pytest.approx(66.67, abs=0.01)
    with pytest.raises(SystemExit, match="not scored against itself"):
        cli("score", path, path)


def test_references_in_an_unused_column_are_found_by_the_advice(cli, file, tmp_path):
    path = file({"dialogue": TALK, "gist": GIST})
    (tmp_path / "p.txt").write_text(GIST)
    with pytest.raises(SystemExit, match="as unused, give --columns summary=COLUMN"):
        cli("score", tmp_path / "p.txt", path)
    unused = re.search(r"unused +(\w+)", cli("inspect", path))[1]
    scored = cli("score", tmp_path / "p.txt", path, "--columns", f"summary={unused}", "--json")
    assert json.loads(scored)["scores"]["rouge1"] == 100


def test_turns_without_any_text_are_refused(file):
    path = file("chat_id,speaker,text,words", "1,Ida,,Apples?", "1,Tom, ,Two bags.")
    assert re.search('"text" has no text in any row.*Unused: words.*text=COLUMN', refusal(path))
    assert understood(path, "text=words") == [(TALK,)]


def test_a_table_without_a_header_is_told_to_add_one(file):
    rows = ["00:00:01,Ida:,Apples?", "00:00:05,Tom:,Two bags."]  # Zoom's chat, from a spreadsheet
    header = re.search(r"first add one, such as ([\w,]+)", refusal(file(*rows)))[1]
    assert understood(file(header, *rows)) == [(TALK,)]


def test_a_broken_dialogue_is_refused_though_its_halves_are_whole_rows(file):
    rows = "id,dialogue,summary\n1,{0}Ida: Apples, Tom?\nTom: Yes, two.{0},Apples."
    assert "line 3: it continues the dialogue" in refusal(file(rows.format("")))
    assert understood(file(rows.format('"'))) == [("Ida: Apples, Tom?\nTom: Yes, two.", "Apples.")]


@pytest.mark.parametrize("title", ["Export of 3 May", "Export, 3 May\n", ""])
def test_one_column_may_stand_below_a_title(file, tmp_path, title):
    lines = ["Ida: Apples, Tom?", "Tom: Yes, two."]
    book = openpyxl.Workbook()
    for cell in (title, "dialogue", *lines):
        book.active.append([cell])
    book.save(tmp_path / "a.xlsx")
    for path in (file(title, "dialogue", *lines), tmp_path / "a.xlsx"):
        assert understood(path) == [("\n".join(lines),)]


def test_one_column_in_a_code_fence_and_with_bare_commas(file):
    lines = ["用户:你好,在吗", "客服:在的,请讲"]
    assert understood(file("```csv", "对话", *lines, "```")) == [
        ("用户: 你好,在吗\n客服: 在的,请讲",)
    ]


def test_a_title_that_names_a_column_is_no_header(file):
    assert "Nr, By, Words" in refusal(file("Transcript", "Nr,By,Words", "1,Ida,hi", "1,Tom,yo"))


def test_nothing_is_printed_before_a_mapping_is_refused(cli, capsys, file):
    path = file(*[{"dialogue": TALK, "gist": ""}] * 3)
    with pytest.raises(SystemExit, match="yields nothing"):
        cli("inspect", path, "--json", "--columns", "summary=gist")
    assert not capsys.readouterr().out


def test_records_under_their_names(file):
    path = file({name: {"dialogue": TALK} for name in ("north", "south")})
    assert [each.id for each in read(path)] == ["north", "south"]


def test_parquet_without_columns_holds_no_dialogues(tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({}), tmp_path / "a.parquet")
    assert "holds no dialogues" in refusal(tmp_path / "a.parquet")
