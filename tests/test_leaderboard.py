import json
import shutil
from dataclasses import replace

import pytest

import tiny
from dialsumm_eval.leaderboard import Entry, render_page
from dialsumm_eval.leaderboard.boards import arrange

ENTRY = Entry("a", "a", "data", "final", "x", 5, {"rouge1": 40.0}, {"rouge": "one"}, 1, 10, 60.0)


def test_only_comparable_scores_are_ranked_together():
    more = {"scores": {"rouge1": 50.0, "bleu": 9.0}, "signatures": {"rouge": "one", "bleu": "b"}}
    entries = [
        ENTRY,
        replace(ENTRY, system="better, with BLEU too", **more),
        replace(ENTRY, system="other scorer", signatures={"rouge": "two"}),
        replace(ENTRY, system="other examples", test_set="y"),
        replace(ENTRY, system="other role", role="user"),
    ]
    assert [[entry.system for entry in board.entries] for board in arrange(entries)] == [
        ["better, with BLEU too", "a"],
        ["other scorer"],
        ["other examples"],
        ["other role"],
    ]


def test_names_stay_text_in_the_page():
    script = "<script>alert(1)</script>"
    page = render_page([replace(ENTRY, system=script, run=f"{script}!", role=script)], [script])
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 4


def test_damaged_and_unfinished_runs_are_named_and_the_rest_shown(cli, trained, tmp_path):
    for name in ("whole", "unfinished", "damaged"):
        shutil.copytree(trained, tmp_path / "runs" / name)
    (tmp_path / "runs/unfinished/metrics.json").unlink()
    (tmp_path / "runs/damaged/metrics.json").write_text(json.dumps({"format": 1, "test": 3}))

    printed = cli("leaderboard", tmp_path / "runs", tmp_path / "runs/whole", "--out", tmp_path)
    page = (tmp_path / "index.html").read_text("utf-8")
    score = f"{tiny.metrics(trained)['test']['final']['rouge1']:.2f}"
    assert printed.count("sample/bart (whole)") == 1
    assert score in printed
    assert f"<td>{score}</td>" in page
    assert "unfinished is not finished" in page
    assert "damaged/metrics.json is damaged" in page

    with pytest.raises(SystemExit, match="no finished run"):
        cli("leaderboard", tmp_path / "runs/unfinished", "--out", tmp_path)
