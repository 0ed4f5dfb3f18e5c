"""The examples that a run keeps, and the sheets that judges fill in."""

import csv
import json
from dataclasses import replace

import pytest
import torch
from openpyxl import load_workbook
from scipy.stats import binomtest

import tiny
from dialsumm.data.tokens import FIRST_TURN
from dialsumm.runs.records import ExampleFile
from dialsumm.runs.reports.finished import shown_examples
from dialsumm.runs.stages.examples import collect_examples
from dialsumm.systems.abstractive import Abstractive
from dialsumm.training.distributed.processes import start_accelerator

TEST = tiny.SAMPLE / "en" / "test.jsonl"
DIALOGUES = tiny.read(TEST)


@pytest.mark.parametrize("backbone", ["bart", "bertabs", "pgn"])
def test_the_stored_weights_are_those_that_scale_the_states(pretrained, tmp_path, backbone):
    sections = {"rac": {"lambda": 0}, "decode": {"precision": "fp32"}, "max_source_tokens": 64}
    network = tiny.network(pretrained["en"].get(backbone), backbone, **sections)
    dialogues = [*tiny.SUPPORT[:3], replace(tiny.SUPPORT[3], turns=())]
    changed = replace(dialogues[0].turns[1], text="Other words.")
    inputs = [
        replace(dialogues[0], turns=(dialogues[0].turns[0], changed, *dialogues[0].turns[2:]))
    ]
    inputs += dialogues[1:]
    model, roles = Abstractive(network), ["user", "agent"]
    stored = collect_examples(start_accelerator("fp32"), model, roles, dialogues, inputs)
    stored.write(path := tmp_path / "examples.json")

    *examples, empty = shown_examples(ExampleFile.read(path), "agent")
    assert [each.rewritten for each in examples] == [{1: "Other words."}, {}, {}]
    assert examples[0].turns[1][1] == dialogues[0].turns[1].text
    assert empty.weights == {"user": [], "agent": []}
    for example, dialogue in zip(examples, inputs, strict=False):
        assert tuple(example.references) == dialogue.summaries["agent"]
        for role in ("user", "agent"):
            source = network.tokenizer.sources([(dialogue, role)])[0].cut(64)
            with torch.no_grad():
                scaled, packed = network.encode([source])
                scales = scaled.norm(dim=1) / network.read([source], packed).norm(dim=1)
            turns = network.rac_segments(source) - FIRST_TURN
            expected = [scales[turns == n][0].item() for n in range(turns.max() + 1)]
            assert list(map(abs, example.weights[role])) == pytest.approx(expected, abs=2e-5)


@pytest.fixture
def export(cli, tmp_path):
    """A sheet on which our summaries can be told from theirs."""
    for name in ("ours", "theirs"):
        lines = (f"={name} {dialogue.id}\n" for dialogue in DIALOGUES)
        (tmp_path / f"{name}.txt").write_text("".join(lines))

    def write(name, *options):
        files = tmp_path / "ours.txt", tmp_path / "theirs.txt", "--references", TEST
        cli("judge", "export", *files, "--count=20", "--out", tmp_path / name, *options)
        return tmp_path / name

    return write


def rows_of(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_sheet_is_balanced_shuffled_and_never_overwritten(export):
    header, *rows = rows_of(export("sheet.csv"))
    by_id = {dialogue.id: str(dialogue) for dialogue in DIALOGUES}
    ids = [row[3].split()[1] for row in rows]
    assert [row[1] for row in rows] == [by_id[each] for each in ids]
    assert len(set(ids)) == 20
    assert ids != [each for each in by_id if each in ids]
    sides = [row[3].startswith("'=ours") for row in rows]
    assert sum(sides) == 10
    assert sides[::2] != [sides[0]] * 10
    assert "ours" not in "".join([*header, *(row[0] for row in rows)])
    with pytest.raises(SystemExit, match="exists"):
        export("sheet.csv")


def test_filled_workbooks_are_tallied_by_system(cli, export, tmp_path):
    book = load_workbook(export("sheet.xlsx"))
    for number, row in enumerate(book.active.iter_rows(min_row=2, max_row=17)):
        assert row[3].data_type == "s"
        ours = int(row[4].value.startswith("=ours"))
        row[5].value = "ab"[ours] if number < 10 else "AB"[1 - ours] if number < 12 else " Tie"
        row[6 + 3 * (1 - ours)].value = "x"  # theirs always lacks information
        row[7 + 3 * ours].value = int(number < 4)
    sheets = [tmp_path / "first.xlsx", tmp_path / "second.xlsx"]
    for sheet in sheets:
        book.save(sheet)

    command = "judge", "tally", *sheets, "--key", tmp_path / "sheet.key.json"
    result = json.loads(cli(*command, "--json"))
    assert [result[key] for key in ("judgments", "items", "unjudged")] == [32, 16, 8]
    assert [list(each.values()) for each in result["errors"]] == [[0, 25, 0], [100, 0, 0]]
    assert result["p_value"] == binomtest(10, 12).pvalue  # a second judge adds no items
    assert "ours against theirs: win 62.5%, loss 12.5%, tie 25.0%" in cli(*command)


@pytest.mark.parametrize(
    ("cells", "key", "message"),
    [
        ([], "sheet", "No item is judged"),
        (["A"], "other", "the key has no item"),
        (["both"], "sheet", "row 2: .* Write A, B or tie"),
        (["", "x"], "sheet", "Write A, B or tie"),
        (["A", "maybe"], "sheet", "Write x or nothing"),
    ],
)
def test_a_badly_filled_sheet_is_refused(cli, export, tmp_path, cells, key, message):
    export("other.csv", "--seed=1")
    header, row, *_ = rows_of(sheet := export("sheet.csv"))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, [*row[:5], *cells]])
    with pytest.raises(SystemExit, match=message):
        cli("judge", "tally", sheet, "--key", tmp_path / f"{key}.key.json")


def test_a_runs_dialogues_reach_the_page_and_the_sheet(cli, tmp_path):
    runs = [
        tiny.train("sample/bart", "null", tmp_path / name, f"model.backbone={name}", f"name={name}")
        for name in ("lead3", "longest")
    ]
    dialogues = DIALOGUES[:4]
    paths = [run.path for run in runs]

    cli("judge", "export", *paths, "--out", tmp_path / "sheet.csv")
    assert {row[1] for row in rows_of(tmp_path / "sheet.csv")[1:]} == set(map(str, dialogues))
    for options in ([], ["--no-text"]):
        cli("leaderboard", *paths, "--out", tmp_path, *options)
        page = (tmp_path / "index.html").read_text("utf-8")
        assert any(each.turns[0].speaker in page for each in dialogues) == (not options)
        assert ('class="dialogue"' in page) == (not options)
