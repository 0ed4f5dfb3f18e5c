"""The stored results, and the manual's tables of them."""

import re
from pathlib import Path

from dialsumm.experiment.results import write_leaderboard

ROOT = Path(__file__).parents[1]


def test_the_manual_has_each_stored_runs_scores(tmp_path):
    boards, _ = write_leaderboard([ROOT / "results"], tmp_path)
    rows = [row for board in boards for row in board.rows]
    assert len(rows) == len(list(ROOT.glob("results/*/*/metrics.json")))
    stored = {
        (row.first.system, *(f"{row.scores[name]:.2f}" for name in ("rouge1", "rouge2", "rougeL")))
        for row in rows
    }
    manual = (ROOT / "docs" / "results.md").read_text("utf-8")
    assert stored == set(re.findall(r"^\| `(\S+)`" + r" \| (\d+\.\d\d)" * 3, manual, re.M))


def test_they_hold_no_dialogues_summaries_or_weights():
    names = {path.name for path in ROOT.glob("results/**/*") if path.is_file()}
    others = {name for name in names if not name.endswith(".report.json")}
    assert others == {"recipe.yaml", "metrics.json", "run.json"}
