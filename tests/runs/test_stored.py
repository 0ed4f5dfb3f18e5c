"""Runs that a release wrote still summarize as they did, resume, and are on the leaderboard."""

import json
import re

import pytest

import dialsumm
import tiny
from dialsumm.runs.reports.results import write_leaderboard
from stored_runs import COMMANDS, EXPECTED
from tiny import STORED, contents


def test_they_are_small_and_name_no_machines_folders():
    files = contents(STORED)
    assert sum(map(len, files.values())) < 10**6
    assert not [path for path, text in files.items() if re.search(rb"[\"' ]/\w+/\w+", text)]


@pytest.mark.parametrize("run", EXPECTED["summaries"])
def test_they_summarize_as_they_did(run):
    model, dialogues = dialsumm.load(STORED / run), tiny.read(tiny.SAMPLE / "en/test.jsonl")[:4]
    found = {role: model.summarize(dialogues, role) for role in model.roles}
    assert found == EXPECTED["summaries"][run]


@pytest.mark.parametrize("run", ["rac", "both", "salience", "rewritesum"])
def test_a_finished_run_prints_its_scores_and_stays_as_it_is(cli, stored, untrainable, run):
    before = contents(stored)
    assert "ROUGE-1" in cli("train", *COMMANDS[run])
    assert cli("train", f"{run}/recipe.yaml") == cli("train", *COMMANDS[run])
    assert contents(stored) == before


def test_a_stopped_run_ends_as_the_releases_unbroken_one(cli, stored, caplog):
    cli("train", *COMMANDS["stopped"])
    assert "Resuming after step 3 of 6" in caplog.text
    metrics, unbroken = tiny.metrics(stored / "stopped"), EXPECTED["unbroken"]
    losses = [[x["loss"] for x in each["losses"]] for each in (metrics["training"][0], unbroken)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)
    assert metrics["test"]["final"] == pytest.approx(unbroken["test"]["final"])


def test_a_validated_run_goes_on_to_the_test_set(cli, stored, untrainable):
    cli("train", "salience/recipe.yaml", "eval.split=test")
    assert list(tiny.metrics(stored / "salience")["test"]) == ["final"]


def test_a_sweep_keeps_its_trials_and_adds_the_next(cli, stored):
    before = contents(stored / "sweep/trial-001")
    cli("sweep", *COMMANDS["sweep"])
    trials = json.loads((stored / "sweep/trials.json").read_bytes())["trials"]
    assert [trial["state"] for trial in trials] == ["finished"] * 3
    assert contents(stored / "sweep/trial-001") == before


def test_the_leaderboard_shows_them_with_paired_tests_against_a_new_run(cli, stored):
    cli("train", *COMMANDS["stopped"], "name=new", "output_dir=new")
    boards, page = write_leaderboard([stored], stored / "board")
    shown = {
        (entry.source.removeprefix("stored/"), entry.role): entry.scores
        for board in boards
        for row in board.rows
        for entry in row.entries
    }
    for file in stored.rglob("metrics.json"):
        run, metrics = file.parent.relative_to(stored).as_posix(), tiny.metrics(file.parent)
        for role, scores in (metrics.get("test") or metrics["validation"]).items():
            assert shown[run, role] == scores

    [board] = [each for each in boards if "new" in [row.label for row in each.rows]]
    [row] = [row for row in board.rows if row.label == "sample/rewritesum"]
    assert row.baseline.label == "new"
    assert row.gains["rouge1"].p_value is not None
    text = page.read_text("utf-8")
    assert "against rac.lambda" in text
    assert "Left out: 1<" in text
    assert "stopped is not finished" in text
