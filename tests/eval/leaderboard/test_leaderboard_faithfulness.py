"""Faithfulness in runs and sweeps, on the page, and on a judges' sheet."""

import csv
import json
import shutil
from functools import partial
from pathlib import Path

import pytest
from openpyxl import load_workbook

import dialsumm
import tiny
from dialsumm.errors import UserError
from dialsumm.runs.objective import objectives
from dialsumm.runs.records import Metrics
from dialsumm.sweep.ledger import Ledger
from dialsumm.sweep.plan import plan_sweep
from dialsumm.sweep.worker import work
from dialsumm_eval import Claim, InputError, Report, Verdict, check
from dialsumm_eval.faithfulness.checker import Checker
from dialsumm_eval.metrics import faithfulness
from formula_sweeps import SHORT

CHATS = [
    {"id": f"d{n}", "dialogue": f"Ann: The <b>train</b> is late.\nBob: I booked table {n}."}
    for n in range(6)
]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chats.jsonl").write_text("".join(json.dumps(chat) + "\n" for chat in CHATS))


def write(name, summaries):
    Path(name).write_text("".join(f"{summary}\n" for summary in summaries))
    return name


def test_a_run_is_judged_by_the_original_dialogue_and_shown_with_no_model(
    cli, checker, tmp_path, monkeypatch
):
    asked = {"eval.metrics": "rouge,faithfulness", "eval.checker": shutil.copytree(checker, "mine")}
    folder = dialsumm.evaluate(tiny.STORED / "rewritesum", "sample", asked).path / "predictions"
    stored = json.loads((folder / "examples.json").read_bytes())["dialogues"]
    assert any(each["rewritten"] for each in stored)
    summaries = (folder / "test.final.txt").read_text("utf-8").splitlines()
    expected = check(summaries, [each["turns"] for each in stored], checker=checker)
    assert Report.load(folder / "test.final.report.json").verdicts == expected

    shutil.rmtree("mine")
    monkeypatch.setattr(Checker, "__init__", None)
    cli("leaderboard", folder.parent, "--out=board", "--examples=1")
    weakest = min(range(len(expected)), key=lambda n: expected[n].faithfulness)
    doubts = (tmp_path / "board/index.html").read_text().partition("Least supported summaries")[2]
    assert [each["id"] for each in stored if each["id"] in doubts] == [stored[weakest]["id"]]


def test_the_page_marks_the_weakest_sentence_and_says_whose_verdict_it_is(
    cli, checker, tmp_path, monkeypatch
):
    def verdicts(_, summaries, dialogues):
        late = Claim("It is late.", 0.9, (0,))
        weak = (Claim(text, 0.8 - n / 10, (1,)) for n, text in enumerate(summaries))
        return [Verdict((late, claim) if claim.text else ()) for claim in weak]

    def page(*more):
        given = "--predictions", "ours.txt", "--references", "chats.jsonl", "--checker", checker
        cli("leaderboard", *given, "--metrics=faithfulness", "--out=board", *more)
        return (tmp_path / "board/index.html").read_text()

    monkeypatch.setattr(Checker, "check", verdicts)
    write("ours.txt", [*(f"Bob booked <i>table</i> {n}0." for n in range(5)), ""])
    doubts = page("--examples=1").partition("Least supported summaries")[2].partition("</section>")
    marked = [each.partition("</mark>")[0] for each in doubts[0].split("<mark>")[2:]]
    assert marked == ["I booked table 4.", "Bob booked &lt;i&gt;table&lt;/i&gt; 40."]
    assert "Not in the dialogue: <b>40</b>" in doubts[0]
    assert "<b>train" not in doubts[0]
    assert "booked" not in page("--no-text")

    monkeypatch.setattr(faithfulness, "AGREEMENT", "It agrees often.")
    assert "another checker" in page() and "agrees often" not in page()
    monkeypatch.setattr(faithfulness, "CHECKER", checker)
    assert "agrees often" in page() and "another checker" not in page()
    assert "agrees often" in (tmp_path / "board/scores.md").read_text()


def test_a_report_that_lacks_some_verdicts_is_refused(tmp_path):
    saved = {"format": 1, "signatures": {}, "test_set": "", "groups": {}, "verdicts": [[]]}
    saved["statistics"] = {"faithfulness": [[0, 1], [0, 1]]}
    with pytest.raises(InputError, match="verdicts are missing"):
        Report.load(write("report.json", [json.dumps(saved)]))


def test_a_sweep_optimises_it_on_the_validation_set(cli, bart, checker, tmp_path):
    metric = {"name": "best_validation/faithfulness", "goal": "maximize"}
    file = {"method": "grid", "parameters": {"seed": {"value": 1}}, "metric": metric}
    quick = [each for each in tiny.overrides(bart, "out", *SHORT) if "eval.metrics" not in each]
    quick += "recipe=sample/bart", f"eval.checker={checker}"
    plan = partial(plan_sweep, write("mine.yaml", [json.dumps(file)]))
    work(ledger := Ledger(plan(quick)), lambda command, _: cli(*command) and None)

    [trial] = json.loads(ledger.path.read_bytes())["trials"]
    metrics = Metrics.read(tmp_path / "out" / trial["folder"] / "metrics.json")
    assert trial["score"] == metrics.validation["final"]["faithfulness"] > 0
    as_tested = metrics.model_copy(update={"test": metrics.validation, "validation": {}})
    assert metric["name"] not in objectives(as_tested)
    with pytest.raises(UserError, match=r"They differ in eval\.checker"):
        Ledger(plan([*quick, "eval.checker=other"]))
    with pytest.raises(UserError, match=r"need eval\.split=validation"):
        Ledger(plan([*quick, "eval.split=test"]))


@pytest.fixture
def export(cli):
    systems = {"good": ["true"] * 6, "bad": ["lie"] * 6, "half": ["true", "untrue"] * 3}
    names = [write(f"{name}.txt", summaries) for name, summaries in systems.items()]
    return partial(cli, "judge", "export", *names, "--references", "chats.jsonl", "--out")


def test_several_systems_are_read_blind_for_falsehoods(cli, export, tmp_path):
    with pytest.raises(SystemExit, match="--question false"):
        export("sheet.csv")
    export("sheet.csv", "--question=false")
    header, *rows = csv.reader((tmp_path / "sheet.csv").read_text("utf-8-sig").splitlines(True))
    assert len(rows) == 15  # a summary that two systems share is read once
    assert len({rows[n][2] for n in range(15) if rows[n][1] != rows[n - 1][1]}) > 1  # shuffled

    def tally(answers, *options):
        with (tmp_path / "filled.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *([*row, answers(row)] for row in rows)])
        return cli("judge", "tally", "filled.csv", "--key=sheet.key.json", *options)

    def truly(row):
        return "No" if row[2] == "true" else "yes"

    result = json.loads(tally(truly, "--json"))
    assert (result["systems"], result["false"]) == (["good", "bad", "half"], [0, 100, 50])
    assert [each["difference"] for each in result["comparisons"]] == [-50, 50]
    assert "5 summaries each; 1 left out" in tally(lambda row: truly(row) * (row != rows[0]))
    with pytest.raises(SystemExit, match="Write yes or no"):
        tally(lambda _: "maybe")
    with pytest.raises(SystemExit, match="No dialogue has all"):
        tally(lambda _: "")


def test_a_workbook_offers_each_columns_answers(export):
    export("sheet.xlsx", "--question=false")
    [menu] = load_workbook("sheet.xlsx").active.data_validations.dataValidation
    assert (str(menu.sqref), menu.formula1) == ("D2:D16", '"yes,no"')
