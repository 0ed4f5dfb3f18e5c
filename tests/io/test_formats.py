"""Tables, JSON, folders and standard input, as people save them."""

import csv
import gzip
import io
import json
import random
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import suppress
from datetime import datetime

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialsumm import UserError, limits, read
from dialsumm.io.reader import Reader

TEXTS = {
    "7": 'Customer: It’s £20; why, "Zoë"?\nAgent: Postage.\nIt is =1+1\nCustomer: Fine',
    "8": "Ann: 10:30?\nBob: Café at ten",
}
DIALOGUES = [["id", "dialogue", "summary"], [7, TEXTS["7"], "A fee."], [8, TEXTS["8"], "Coffee."]]
TURNS = [
    ["conversation_id", "timestamp", "speaker", "text", "summary"],
    [7, datetime(2024, 1, 31, 23, 59), "Agent", "Postage.\nIt is =1+1", None],
    [8, datetime(2024, 1, 31, 9, 30), "Ann", "10:30?", "Coffee."],
    [7, datetime(2024, 2, 1, 0, 1), "Customer", "Fine", "A fee."],
    [7, datetime(2024, 1, 31, 9, 0), "Customer", 'It’s £20; why, "Zoë"?', None],
    [8, datetime(2024, 1, 31, 10, 30), "Bob", "Café at ten", "Coffee."],
]
EXPECTED = [("7", TEXTS["7"], {"final": ("A fee.",)}), ("8", TEXTS["8"], {"final": ("Coffee.",)})]


def understood(source, **options):
    return [(each.id, str(each), each.summaries) for each in read(source, **options)]


def save(path, rows, encoding="utf-8", **dialect):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif path.suffix in (".parquet", ".jsonl", ".json"):
        records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
        if path.suffix == ".parquet":
            pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
        else:
            values = [records] if path.suffix == ".json" else records
            lines = (json.dumps(value, ensure_ascii=False, default=str) for value in values)
            path.write_text("\r\n".join(lines), encoding)
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, **dialect).writerows(rows)
    return path


@pytest.fixture(params=[DIALOGUES, TURNS], ids=["dialogues", "turns"])
def rows(request):
    return request.param


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl", "json"])
def test_every_format_as_a_file_in_a_zip_and_on_standard_input(tmp_path, monkeypatch, rows, suffix):
    path = save(tmp_path / f"a.{suffix}", rows)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, path.name)
    assert understood(path) == understood(tmp_path / "a.zip") == EXPECTED
    with path.open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert understood("-") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "separator"), [("a.CSV", ";"), ("a.tsv", "\t"), ("a.txt", "\t")])
def test_text_tables_as_windows_saves_them(tmp_path, rows, encoding, name, separator):
    assert understood(save(tmp_path / name, rows, encoding, delimiter=separator)) == EXPECTED


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_tables_as_people_lay_them_out(tmp_path, rows, suffix):
    header = [name.replace("_", " ").upper() + " " for name in rows[0]]
    body = [[float(row[0]), *row[1:]] for row in rows[1:]]
    laid_out = [["Transcript"], ["Author", "Ann"], [], header, body[0], [None] * 3, *body[1:], [""]]
    assert understood(save(tmp_path / f"a.{suffix}", [[None, *r] for r in laid_out])) == EXPECTED


@pytest.mark.parametrize(
    "written",
    [
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y %H:%M:%S",
        "%d %b %Y %H:%M",
        "%Y/%m/%d %H:%M",
    ],
)
def test_turns_are_ordered_by_dates_in_any_style(tmp_path, written):
    rows = [TURNS[0], *([row[0], row[1].strftime(written), *row[2:]] for row in TURNS[1:])]
    assert understood(save(tmp_path / "a.csv", rows)) == EXPECTED


@pytest.mark.parametrize(
    "table",
    [
        "turn,speaker,text\n10,A,c\n2,B,b\n1,A,a",
        "id,speaker,text\n1,A,a\n2,B,b\n3,A,c",  # these ids are the turns'
        "start,end,speaker,text\n59:30,59:40,B,b\n1:00:10,1:00:20,A,c\n9:00,9:10,A,a",
        "time,speaker,text\n23:58,A,a\n23:59,B,b\n00:01,A,c",
        "time,speaker,text\n10:02,A,c\n10:01,B,b\n10:01,A,a",  # newest first
        "date,time,speaker,text\n2024-01-02,09:00,A,c\n2024-01-01,10:00,A,a\n2024-01-01,11:00,B,b",
        "ticket,speaker,text\nT1,A,a\n,B,b\n,A,c",  # merged cells
        "chat_id,order,speaker,text\n1,900,A,a\n1,500,B,b\n1,900,A,c",  # a shop's orders
        "chat_id,text\n1,A: a\n1,B: b\n1,A: c",
        "conversation,character,dialogue\nx,A,a\nx,B,b\nx,A,c",
        "sep=;\nspeaker;text;mood\nA;a;calm\nB;b;calm\nA;c;glad",
        'speaker, text\nA, "a"\nB, b\nspeaker, text\nA, c',
        "时间,说话人,内容\n2024年1月2日 下午1:00,A,c\n2024年1月2日 上午9:00,A,a"
        "\n2024年1月2日 上午10:00,B,b",
        "role,content\nA,a\nB,b\nA,c",
        '对话\n"A：a\nB：b\nA：c"',
        "dialogue\n\"[{'role': 'A', 'content': 'a'}, ('B', 'b'), 'A: c']\"",
    ],
)
def test_layouts_of_a_table(tmp_path, table):
    (tmp_path / "a.csv").write_text(table, "utf-8")
    assert list(map(str, read(tmp_path / "a.csv"))) == ["A: a\nB: b\nA: c"]


MESSAGES = [{"role": "A", "content": "a"}, {"role": "B", "content": "b"}]
RECORD = {"id": "c1", "dialogue": "A: a\nB: b"}


@pytest.mark.parametrize(
    "value",
    [
        MESSAGES,
        [MESSAGES],
        ["A: a\nB: b"],
        {"messages": MESSAGES, "author": "Cy", "text": "a subject"},
        {"conversations": [{"from": "A", "value": "a"}, {"from": "B", "value": "b"}]},
        {"conversations": [{"id": 1, "messages": MESSAGES}]},
        {"data": [RECORD], "version": 2},
        {"result": {"items": [RECORD]}},
        {"c1": RECORD},
        {"c1": MESSAGES},
        {"text": "a b", "segments": [{"speaker": s, "text": s.lower()} for s in "AB"]},
        {"Turns": ["A: a", "B: b"]},
        {"turns": [["A", "a"], ["B", "b"]]},
        {"turns": [{"A": "a"}, {"B": "b"}]},
        {"turns": {"speaker": ["A", "B"], "text": ["a", "b"]}},
        {"utt": ["a", "b"], "speaker": ["A", "B"]},
        {"chat": [{"from": {"name": s}, "body": [{"text": s.lower()}]} for s in "AB"]},
        {"author": "Cy", "text": "A: a\nB: b"},
    ],
    ids=str,
)
def test_shapes_of_json(tmp_path, value):
    (tmp_path / "a.json").write_text(json.dumps(value, indent=1))
    assert list(map(str, read(tmp_path / "a.json"))) == ["A: a\nB: b"]


@pytest.mark.parametrize(
    ("name", "times", "expected"),
    [
        ("timestamp_ms", [1700000002000, 1700000001000, 1700000001000], "cba"),
        ("created_at", ["2024-01-02T09:00Z", "2024-01-01T10:00Z", "2024-01-01T09:00Z"], "cba"),
        ("time", [3, 4, 1], "abc"),
        ("time", [3, None, 1], "abc"),
        ("time", ["23:59", "00:01", "00:01"], "abc"),
        ("time", ["2/1/24", "2/1/24", "1/2/24"], "abc"),  # the day may come first
    ],
)
def test_messages_listed_newest_first_are_turned_round(tmp_path, name, times, expected):
    pairs = zip("abc", times, strict=True)
    messages = [{"sender_name": "Ann", "content": text, name: time} for text, time in pairs]
    (tmp_path / "a.json").write_text(json.dumps({"messages": messages}))
    assert "".join(turn.text for turn in read(tmp_path / "a.json")[0].turns) == expected


def test_what_inspect_prints_can_be_read_again(cli, tmp_path):
    printed = cli("inspect", save(tmp_path / "a.csv", TURNS), "--json")
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(printed.encode()))
    assert understood(tmp_path / "b.jsonl.gz") == EXPECTED


def test_unusual_columns_are_mapped_and_summaries_joined(tmp_path, caplog):
    turns = [["Nr", "When", "By", "Said", "text"], *([*row[:4], "x"] for row in TURNS[1:])]
    notes = [["Key", "Gist"], ["8", "Coffee."], ["7.0", "A fee."], ["9", "Lost."]]
    turns, notes = save(tmp_path / "a.csv", turns), save(tmp_path / "b.xlsx", notes)
    mapping = "id=Nr,id=Key,time=when,speaker=By,text=Said,summary=Gist"
    assert understood(turns, columns=mapping, summaries=notes) == EXPECTED
    assert understood(tmp_path, columns=mapping, summaries=notes) == EXPECTED
    assert "id 9: no dialogue has this id" in caplog.text
    with pytest.raises(UserError, match=r"no column Sayd. Did you mean Said.*Nr, When, By"):
        read(turns, columns={"text": "Sayd"})
    with pytest.raises(UserError, match=r"No id in .*such as 3.*such as 7"):
        read(
            turns,
            columns="id=Nr,speaker=By",
            summaries=save(notes, [["id", "summary"], [3, "a"]]),
        )


@pytest.mark.parametrize(
    "table",
    [
        [["ID", "Summary", "User Summary", "agentSummary"], [7, "a", "b", "c"]],
        [["id", "role", "summary"], [7, "final", "a"], [7, "User", "b"], [7, "agent", "c"]],
    ],
)
def test_summaries_by_role_in_columns_or_in_rows(tmp_path, table):
    turns = save(tmp_path / "a.csv", [row[:4] for row in TURNS])
    first, second = read(turns, summaries=save(tmp_path / "b.csv", table))
    assert first.summaries == {"final": ("a",), "user": ("b",), "agent": ("c",)}
    assert second.summaries == {}


def test_roles_come_from_a_column_or_the_option(tmp_path):
    def roles(**options):
        return [turn.role for turn in read(path, **options)[0].turns]

    rows = [["author", "author_type", "text"], ["Lee, Ann", "CUSTOMER.", "a"], ["Bo", "staff", "b"]]
    path = save(tmp_path / "a.csv", rows)
    assert roles() == ["user", "staff"]
    assert roles(speakers="agent=STAFF") == ["user", "agent"]
    assert roles(speakers="user=*,agent=Lee, Ann") == ["agent", "user"]
    with pytest.raises(UserError, match=r"No speaker in .* is buyer.*Lee, Ann"):
        roles(speakers={"Bo": "buyer"})


def test_roles_in_traditional_characters(tmp_path):
    (tmp_path / "a.txt").write_text("客戶：我的快遞還沒有到。\n賣家：請稍等，我幫您查詢。", "big5")
    assert [turn.role for turn in read(tmp_path / "a.txt")[0].turns] == ["user", "agent"]


@pytest.mark.parametrize("others", [[], [["B: b", "dev"]]])
def test_a_split_column_needs_no_training_rows(tmp_path, others):
    rows = [["dialogue", "split"], *others, *([f"A: {n}", "test"] for n in range(30))]
    assert len(read(save(tmp_path / "a.csv", rows), split="test")) == 30


def test_the_sheet_with_dialogues_is_found(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    sheets = {"Chats": [row[:4] for row in TURNS], "Notes": [[r[0], r[2]] for r in DIALOGUES]}
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert understood(path, summaries=path) == EXPECTED
    book.copy_worksheet(book["Chats"])
    book.save(path)
    with pytest.raises(UserError, match="Chats and Chats Copy both fit"):
        read(path)
    assert understood(path, summaries=path, sheet="chats") == EXPECTED


def test_inspect_lists_skipped_rows_with_their_lines(cli, tmp_path):
    table = 'chat_id,speaker,text\n1,A,"a\nb"\n1,B,\n,B,c\n1,B,"d",e\n1,A,"Hi" she said\nTotal 5\n'
    (tmp_path / "a.csv").write_text(table)
    assert str(read(tmp_path / "a.csv", skip_bad_rows=True)[0]) == 'A: a\nb\nA: "Hi" she said'
    printed = cli("inspect", tmp_path / "a.csv", "--skip-bad-rows")
    assert "skipped     4" in printed
    for reason in ('4: "text" is empty', '5: "chat_id" is empty', "6: the header has 3", "8: the"):
        assert f"a.csv, line {reason}" in printed


@pytest.mark.parametrize(
    ("table", "line"),
    [
        ("id,dialogue,summary\n1,Ann: hi\nBob: yo\nAnn: bye,They greet.", 3),
        ("id,dialogue,summary\n1,Ann: hi, Bob\n\nBob: yo,They greet.", 4),
        ("id,summary,dialogue\n1,They greet.,Ann: hi\nBob: yo, Ann", 3),
        ("dialogue,summary\nAnn: hi\nBob: yo,They greet.", 3),
        ("编号;对话;摘要\n1;用户：你好\n客服：在的;问候", 3),
    ],
)
def test_a_dialogue_whose_line_breaks_are_not_in_quotes_is_refused(tmp_path, table, line):
    (tmp_path / "a.csv").write_text(table, "utf-8")
    with pytest.raises(UserError, match=f"line {line}: .*line breaks are not in quotes"):
        read(tmp_path / "a.csv")


def test_a_footer_or_an_id_with_a_colon_continues_no_dialogue(tmp_path):
    for table in (
        'id,dialogue\n1,"A: a\nB: b"\nExported: today',
        "id,text\nchat:1,A: a\nchat:1,B: b",
    ):
        (tmp_path / "a.csv").write_text(table)
        assert list(map(str, read(tmp_path / "a.csv"))) == ["A: a\nB: b"]


def test_what_is_not_a_table_or_not_a_turn_is_told_apart(tmp_path):
    for name, text, expected in [
        ("a.csv", "speaker,text\nAnn,Hi, it is 1,000\n", ["Ann: Hi, it is 1,000"]),
        ("a.csv", 'speaker,text\nA,"open\nB,b\nC,"c, d"', ['A: "open\nB: b\nC: c, d']),
        ("a.csv", "id,name,transcript\n1,Weekly,we met\n2,Daily,again", ["we met", "again"]),
        ("a.csv", "id,speaker,text,summary\n1,A,a,s\n2,B,b,t", ["A: a", "B: b"]),
        ("a.txt", "Ann: your name, text, id\nBob: ok", ["Ann: your name, text, id\nBob: ok"]),
    ]:
        (tmp_path / name).write_text(text)
        assert list(map(str, read(tmp_path / name))) == expected


def test_a_folder_is_read_in_natural_order(tmp_path, caplog):
    (tmp_path / "old").mkdir()
    for name in ("call10.txt", "call2.txt", "old/blood test.txt", "README.md", ".x.txt", "a.pdf"):
        (tmp_path / name).write_text("Ann: hi")
    (tmp_path / "one.json").write_text(json.dumps(MESSAGES))
    save(tmp_path / "two.csv", [row[1:] for row in DIALOGUES])
    ids = ["call2", "call10", "old/blood test", "one", "two/1", "two/2"]
    assert [each.id for each in read(tmp_path)] == ids
    assert "a.pdf: it is in no known format" in caplog.text


def test_a_mistyped_path_is_never_sought_on_the_hub(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(UserError, match=r"dtaa/chats does not exist.*hf://dtaa/chats"):
        read("dtaa/chats")


@pytest.mark.parametrize("text", ["Аня: привет", "Олена: Де моє замовлення?\nІван: Зачекайте."])
def test_cyrillic_as_windows_saves_it(tmp_path, text):
    (tmp_path / "a.txt").write_text(text, "cp1251")
    assert str(read(tmp_path / "a.txt")[0]) == text


def test_the_encoding_is_found_late_in_a_file_or_named(tmp_path):
    rows = [["dialogue"], *[["Ann: hi " + "x" * 999]] * 400, ["Zoë: £20"]]
    assert str(read(save(tmp_path / "a.csv", rows, "cp1252"))[-1]) == "Zoë: £20"
    path = save(tmp_path / "a.csv", [["dialogue"], ["Аня: привет"]], "koi8-r")
    assert str(read(path, encoding="koi8-r")[0]) == "Аня: привет"
    with pytest.raises(UserError, match=r"not all in utf-8.*--encoding"):
        read(path, encoding="utf-8")


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_dialogue_a_row_is_read_in_flat_memory(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", [["dialogue"], *[["Ann: " + "x" * 5000]] * 4000])
    tracemalloc.start()
    count = sum(1 for _ in Reader({}).dialogues(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 4000
    assert peak < 5e6  # of 20e6


def test_standard_input_is_read_before_it_ends():
    command = [sys.executable, "-u", "-m", "dialsumm", "inspect", "-", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write((json.dumps(RECORD) + "\n").encode() * 200)
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == "c1"
        process.stdin.close()
        assert len(process.stdout.readlines()) == 199


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    with (tmp_path / "a.jsonl").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)  # sparse
    with pytest.raises(UserError, match="over 2,000,000,000 bytes"):
        read(tmp_path / "a.jsonl")
    for count, limit in [(limits.MAX_TURNS, "100,000 turns"), (limits.MAX_LINES, "500,000 lines")]:
        (tmp_path / "a.txt").write_text("A: b\n" * (count + 1))
        with pytest.raises(UserError, match=limit):
            read(tmp_path / "a.txt")

    monkeypatch.setattr(limits, "MAX_BYTES", 20_000)
    rows = [["dialogue"], *([f"A: {letter * 30_000}"] for letter in "ab")]
    text = save(tmp_path / "b.csv", rows).read_bytes()
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(text))
    with zipfile.ZipFile(tmp_path / "b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("b.csv", text)

    for path in (tmp_path / "b.csv.gz", tmp_path / "b.zip", save(tmp_path / "b.xlsx", rows)):
        assert path.stat().st_size < 20_000
        with pytest.raises(UserError, match="over 20,000 bytes"):
            read(path)


def test_a_cell_is_never_run(tmp_path):
    code = f"[['A', open({str(tmp_path / 'ran')!r}, 'w')]]"
    with pytest.raises(UserError, match="a whole list"):
        read(save(tmp_path / "a.csv", [["dialogue"], [code]]))
    assert not (tmp_path / "ran").exists()


SAID = st.lists(st.sampled_from([*"ab ,;|\t\"'\n:[é用", "Ann"]), max_size=8).map("".join)


@given(
    st.lists(st.tuples(st.sampled_from("xyz"), st.sampled_from(["Ann", "Bob"]), SAID), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_a_table_of_turns_loses_no_text(tmp_path_factory, turns, separator):
    rows = [["chat_id", "speaker", "text"], *((c, s, f"<{text}>") for c, s, text in turns)]
    path = save(tmp_path_factory.getbasetemp() / "turns.csv", rows, delimiter=separator)
    found = [(d.id, t.speaker, "".join(t.text.split())) for d in read(path) for t in d.turns]
    given = [(chat, speaker, "".join(text.split())) for chat, speaker, text in rows[1:]]
    assert sorted(found, key=lambda turn: turn[0]) == sorted(given, key=lambda turn: turn[0])


KEYS = "id dialogue messages speaker role text summary summaries time turn ts type QRole x1 split"
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.sampled_from(["", "A: b", "1/2/24", "[[", "9:99"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=12,
)


@settings(max_examples=300)
@given(st.lists(VALUES, min_size=1, max_size=2))
def test_no_json_gives_a_traceback(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text("\n".join(map(json.dumps, values)))
    with suppress(UserError):
        assert all(isinstance(turn.text, str) for each in read(path) for turn in each.turns)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_no_damaged_file_gives_a_traceback(tmp_path, suffix):
    whole, draw = save(tmp_path / f"a.{suffix}", TURNS).read_bytes(), random.Random(0)
    for _ in range(60):
        damaged = io.BytesIO(whole[: draw.choice([None, draw.randrange(len(whole))])])
        damaged.seek(draw.randrange(len(whole)))
        damaged.write(draw.randbytes(draw.randint(1, 3)))
        (tmp_path / f"a.{suffix}").write_bytes(damaged.getvalue())
        with suppress(UserError):
            assert read(tmp_path / f"a.{suffix}")
