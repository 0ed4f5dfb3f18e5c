"""The manual's own package, with a backbone and a metric, installed by pip and used by commands."""

import json
import os
import re
import subprocess
import sys

import pytest

import tiny

pytestmark = pytest.mark.slow


def from_manual(page, containing):
    blocks = re.findall(r"```\w+\n(.*?)```", (tiny.ROOT / "docs" / page).read_text("utf-8"), re.S)
    return next(block for block in blocks if containing in block)


@pytest.fixture
def installed(tmp_path):
    """Runs a command in a process that has the package. This one never has it."""
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    (source / "gru.py").write_text(from_manual("backbones.md", "class Gru("))
    (source / "novelty.py").write_text(from_manual("evaluation.md", "class Novelty("))
    (source / "pyproject.toml").write_text(from_manual("evaluation.md", "[project]"))
    offline = (
        "--isolated --no-index --no-build-isolation --no-cache-dir --disable-pip-version-check"
    )
    pip = [sys.executable, "-m", "pip", "install", *offline.split()]
    subprocess.run([*pip, "--target", site, source], check=True)
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))

    def run(*arguments):
        command = [sys.executable, "-m", "dialsumm", *map(str, arguments)]
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}, text=True)

    return run


def test_a_package_adds_a_backbone_and_a_metric(installed, bart, cli, tmp_path):
    data = tiny.write_data(tmp_path / "data", [{"dialogue": "Ann: hi", "summary": "Ann is late."}])
    run, board = tmp_path / "run", tmp_path / "board"
    options = """model.backbone=gru data.roles=final train.lr=2e-2 train.max_steps=30
        train.warmup_steps=0 decode.max_tokens=12 eval.metrics=rouge,novelty
        eval.options.novelty_letters=3"""
    places = f"model.pretrained={bart}", f"data.path={data}", f"output_dir={run}"
    installed("train", "sample/bart-rac", *places, *options.split())
    scores = tiny.metrics(run)["test"]["final"]
    assert (scores["rouge1"], scores["novel"]) == (100, 50)  # "late.", of "Ann" and "late."

    summaries, test = tmp_path / "summaries.txt", next(data.glob("test.*"))
    summaries.write_text(installed("summarize", run, test))
    scored = json.loads(installed("score", summaries, test, "--metrics", "novelty", "--json"))
    assert scored["scores"] == {"novel": pytest.approx(200 / 3)}
    assert scored["signatures"] == {"novelty": "letters:1|version:1"}

    with pytest.raises(SystemExit, match="Unknown metric 'novelty'"):
        cli("score", summaries, test, "--metrics", "novelty")
    assert "Novel words" in cli("leaderboard", run, "--out", board)
    assert "letters:3|version:1" in (board / "scores.csv").read_text("utf-8")
