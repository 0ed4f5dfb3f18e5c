"""The stored results, and the manual's tables of them."""

import json
import re

import tiny
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.reports.results import write_leaderboard

ROOT = tiny.ROOT
RUNS = [RunFolder(path.parent) for path in ROOT.glob("results/**/metrics.json")]
TRIALS = {
    ledger.parent / trial["folder"]: " ".join(f"{k}={x:g}" for k, x in trial["parameters"].items())
    for ledger in ROOT.glob("results/**/trials.json")
    for trial in json.loads(ledger.read_bytes())["trials"]
}


def scores_by_role(run):
    return tiny.metrics(run.path)[run.stored_recipe().eval.split]


def row_of(run):
    scores, recipe = scores_by_role(run), run.stored_recipe()
    cells = [
        " / ".join(f"{scores[role][name]:.2f}" for role in recipe.data.roles)
        for name in ("rouge1", "rouge2", "rougeL")
    ]
    return TRIALS.get(run.path, recipe.name), *cells


def test_the_manual_has_each_stored_runs_scores():
    manual = (ROOT / "docs" / "results.md").read_text("utf-8")
    rows = re.findall(r"^\| `([^`]+)`" + r" \| (\d+\.\d\d(?: / \d+\.\d\d)*)" * 3, manual, re.M)
    assert sorted(rows) == sorted(map(row_of, RUNS))


def test_the_leaderboard_can_be_rebuilt_from_them(tmp_path):
    boards, _ = write_leaderboard([ROOT / "results"], tmp_path)
    rows = [row for board in boards for row in board.rows]
    assert len(rows) == sum(len(scores_by_role(run)) for run in RUNS) > 0


def test_they_hold_no_dialogues_summaries_or_weights():
    names = {path.name for path in ROOT.glob("results/**/*") if path.is_file()}
    others = {name for name in names if not name.endswith(".report.json")}
    assert others == {"recipe.yaml", "metrics.json", "run.json", "trials.json", "sweep.yaml"}
