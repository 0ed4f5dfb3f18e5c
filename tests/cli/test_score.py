"""`dialsumm score`, on small files and on published system outputs."""

import json
import logging
import subprocess
import sys

import pytest

import dialsumm_eval
from dialsumm.cli import main
from dialsumm.io import read
from dialsumm.text import read_lines

DATASET = [
    {"id": "a", "dialogue": "Ann: hi\nBob: yo", "summary": "a b", "user_summary": ["c d", "c x"]},
    {"id": "b", "dialogue": "Ann: hi", "summary": "e f"},
    {"id": "c", "dialogue": "Ann: hi\nBob: yo", "summary": "g h", "user_summary": "i j"},
]


@pytest.fixture
def write(tmp_path):
    def write(name, lines):
        lines = [line if isinstance(line, str) else json.dumps(line) for line in lines]
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def run(capsys, monkeypatch):
    for package in ("dialsumm", "dialsumm_eval"):  # `main` binds these to this test's stderr
        monkeypatch.setattr(logging.getLogger(package), "handlers", [])

    def run(*arguments):
        main(["score", *map(str, arguments), "--json"])
        return json.loads(capsys.readouterr().out)

    return run


def summary(key, role, text):
    return {"id": key, "role": role, "summary": text}


def test_several_files_are_several_references(write, run):
    files = [write(f"{n}.txt", [text]) for n, text in enumerate(["a b", "a b", "c d", "e f"])]
    result = run(*files)
    assert list(result) == ["count", "scores", "signatures"]
    assert list(result["scores"]) == ["rouge1", "rouge2", "rougeL", "rougeLsum", "bleu"]
    assert (result["count"], result["scores"]["rouge1"]) == (1, pytest.approx(100 / 3))
    assert run(*files, "--multi-reference", "max")["scores"]["rouge1"] == 100


def test_blank_lines_are_empty_predictions_except_after_the_end(write, run):
    result = run(write("p.txt", ["", "b", "", "", ""]), write("r.txt", ["a", "b", "c", ""]))
    assert (result["count"], result["scores"]["rouge1"]) == (3, 100 / 3)


def test_the_role_comes_from_the_option_or_the_file_s_name(write, run):
    data = write("data.jsonl", DATASET)
    assert run(write("p.txt", ["a b", "e f", "g h"]), data)["scores"]["rouge1"] == 100
    assert run(write("test.user.txt", ["c d", "i j"]), data)["scores"]["rouge1"] == 87.5
    every_dialogue = write("p.txt", ["c d", "unused", "i j"])
    assert run(every_dialogue, data, "--role", "user")["scores"]["rouge1"] == 87.5


def test_json_lines_align_by_id_and_break_down_by_role(write, run, tmp_path):
    lines = [summary("c", "user", "i j"), summary("a", "user", "zzz")]
    lines += [summary(item["id"], "final", item["summary"]) for item in reversed(DATASET)]
    each = tmp_path / "new" / "each.jsonl"
    result = run(write("p.txt", lines), write("data.jsonl", DATASET), "--per-example", each)
    assert (result["count"], result["scores"]["rouge1"]) == (5, 80)
    by_role = result["breakdowns"]["role"]
    assert {role: part["scores"]["rouge1"] for role, part in by_role.items()} == {
        "user": 50,
        "final": 100,
    }
    records = [json.loads(line) for line in read_lines(each)]
    assert [(r["id"], r["role"], r["scores"]["rouge1"]) for r in records[:2]] == [
        ("a", "user", 0),
        ("c", "user", 100),
    ]


def test_tables_as_predictions_and_as_references(write, run):
    turns = write("turns.csv", ["chat_id;speaker;text", "a;Ann;hi", "b;Ann;yo", "c;Bob;no"])
    notes = write("notes.csv", ["ID;Summary", "a;a b", "b;c d", "c;e f"])
    by_id = write("p.csv", ["id,prediction,summary", "c,,e f", "b,c d,c d", "a,a b,a b"])
    in_order = write("q.csv", ["Mine", "a b", "c d", "x"])
    for arguments in [
        (by_id, notes),
        (by_id, by_id),
        (by_id, turns, "--summaries", notes),
        (in_order, notes, "--columns", "prediction=Mine"),
    ]:
        assert run(*arguments)["scores"]["rouge1"] == pytest.approx(200 / 3)


def test_piped_predictions_are_utf8_whatever_the_references_are(write, run, tmp_path, monkeypatch):
    (tmp_path / "r.csv").write_text("id,summary\n1,Zoë left", "mac_roman")
    line = json.dumps(summary("1", "final", "Zoë left"), ensure_ascii=False)
    with write("p", [line]).open() as piped:
        monkeypatch.setattr("sys.stdin", piped)
        assert run("-", tmp_path / "r.csv", "--encoding", "mac_roman")["scores"]["rouge2"] == 100


def test_intervals_baseline_and_breakdowns(write, run, capsys):
    files = write("p.txt", ["a b", "e f", "x"]), write("data.jsonl", DATASET)
    options = "--intervals", "--breakdowns", "--baseline", write("b.txt", ["a b", "x", "x"])
    result = run(*files, *options)
    assert result["comparison"]["rouge1"]["difference"] == pytest.approx(100 / 3)
    assert result["intervals"]["rouge1"] == [0, 100]
    assert result["breakdowns"]["speakers"]["2"]["scores"]["rouge1"] == 50
    main(["score", *map(str, (*files, *options))])
    rows = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert rows[1] == "rouge1 66.67 0.00 to 100.00 33.33 +33.33 0.00 to 100.00 1"
    assert f"rouge: {result['signatures']['rouge']}" in rows


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        (["a", "b"], [], "2 predictions, but there are 3 references"),
        (["a"] * 4, ["--role", "user"], "4 predictions, but there are 2 references"),
        ([], [], "is empty"),
        (["a"] * 3, ["--role", "usr"], "Did you mean user"),
        (["a"] * 3, ["--metrics", "rouge,blue"], "Did you mean 'bleu'"),
        (["a"] * 3, ["--intervals", "--resamples", "0"], "give 1 or more"),
        ([summary("a", "final", "x")], [], "2 of the 3 dialogues, such as b"),
        ([summary("a", "final", "x")] * 2, [], "line 2: id a is there twice"),
        ([summary("a", "final", "x"), "oops"], [], "not valid JSON.*line 2"),
    ],
)
def test_mistakes_get_one_message(write, run, predictions, options, message):
    with pytest.raises(SystemExit, match=message):
        run(write("p.txt", predictions), write("data.jsonl", DATASET), *options)


def test_text_files_of_different_lengths_are_refused(write, run):
    with pytest.raises(SystemExit, match="819 predictions, but there are 818 references"):
        run(write("p.txt", ["a"] * 819), write("r.txt", ["a"] * 818))
    with pytest.raises(SystemExit, match="differ in length"):
        run(write("p.txt", ["a"]), write("r.txt", ["a"]), write("s.txt", ["a", "b"]))


def test_per_example_never_overwrites_an_input(write, run):
    path = write("p.txt", ["a"])
    with pytest.raises(SystemExit, match="would overwrite"):
        run(path, write("r.txt", ["a"]), "--per-example", path)
    assert path.read_text() == "a\n"


def test_the_command_does_not_import_torch(write):
    code = "import sys, dialsumm.cli; dialsumm.cli.main(); "
    code += "assert not {'torch', 'pydantic'} & set(sys.modules)"
    files = write("p.txt", ["a"] * 3), write("data.jsonl", DATASET)
    subprocess.run([sys.executable, "-c", code, "score", *files], check=True)


@pytest.mark.parametrize(
    ("system", "rouge", "bleu"),
    [
        ("csds/pgn.final", (55.58, 39.19, 53.46), 32.31),
        ("csds/pgn.user", (53.55, 37.06, 51.05), 29.64),
        ("csds/pgn.agent", (50.20, 35.12, 47.59), 28.25),
        ("csds/pgn-both.user", (56.08, 39.10, 53.85), 33.54),
        ("csds/pgn-both.agent", (51.62, 36.50, 49.12), 29.78),
        ("mc/pgn.user", (94.82, 94.32, 94.77), 87.66),
    ],
)
def test_published_chinese_scores(real_data, run, system, rouge, bleu):
    path = real_data / "outputs" / f"{system}.txt"
    scores = run(path, path.with_name(f"references{path.suffixes[0]}.txt"))["scores"]
    assert (scores["rouge1"], scores["rouge2"], scores["rougeLsum"]) == pytest.approx(
        rouge, abs=0.1
    )
    assert scores["bleu"] == pytest.approx(bleu, abs=0.02)


SAMSUM = "outputs/samsum/plm-annotator.txt", "samsum/test.json"
DIALOGSUM = "outputs/dialogsum/bart-large.txt", "dialogsum/dialogsum.test.jsonl"


@pytest.mark.parametrize(
    ("files", "options", "rouge", "tolerance"),
    [
        (SAMSUM, ["--protocol", "py-rouge"], (53.70, 28.79, 50.81), 0.2),
        (DIALOGSUM, ["--multi-reference", "first"], (45.95, 21.36, 38.72), 0.1),
        (SAMSUM, [], (53.55, 28.68, 44.69), 0.005),  # this and the next are rouge-score's
        (DIALOGSUM, [], (45.05, 20.07, 37.88), 0.005),
    ],
)
def test_published_english_scores(real_data, run, files, options, rouge, tolerance):
    scores = run(*(real_data / name for name in files), *options)["scores"]
    found = scores["rouge1"], scores["rouge2"], scores["rougeL"]
    assert found == pytest.approx(rouge, abs=tolerance)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "count"),
    [
        ("samsum.bertscore.roberta-large", 8),
        ("samsum.moverscore.distilbert-base-uncased", 100),  # the IDF needs all 100
        ("csds-user.moverscore.bert-base-chinese", 100),
    ],
)
def test_the_authors_own_pair_scores(real_data, key, count):
    outputs = real_data / "outputs"
    data, metric, model = key.split(".")
    if data == "samsum":
        predictions = read_lines(real_data / SAMSUM[0])
        references = [dialogue.summaries["final"] for dialogue in read(real_data / SAMSUM[1])]
    else:
        predictions = read_lines(outputs / "csds/pgn.user.txt")
        references = read_lines(outputs / "csds/references.user.txt")
    report = dialsumm_eval.score(predictions[:count], references[:count], [metric])
    expected = json.loads((outputs / "first-100-pair-scores.json").read_text())[key][:count]
    assert [value / 100 for value in report.per_example[metric]] == pytest.approx(
        expected, abs=1e-4
    )
    assert f"model:{model}@" in report.signatures[metric]
