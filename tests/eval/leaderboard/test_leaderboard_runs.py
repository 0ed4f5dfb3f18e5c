"""What a leaderboard says of the searches that runs used, and which files it replaces."""

import json
import shutil

import pytest

import tiny
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.reports.results import write_leaderboard
from tiny import STORED, contents

RESULTS = tiny.ROOT / "results"
FILES = ["index.html", "scores.csv", "scores.md", "scores.tex"]


def variant(home, name, *overrides, chosen=None):
    """Of a stored run with 2 beams, as if its tuning had chosen that search."""
    ignore = shutil.ignore_patterns("model", "checkpoints")
    run = shutil.copytree(STORED / "rac", home / name, ignore=ignore)
    recipe = load_recipe(str(run / "recipe.yaml"), ["data.roles=final", *overrides])
    (run / "recipe.yaml").write_text(recipe.to_yaml())
    metrics = tiny.metrics(run)
    [model] = metrics["training"]
    model["tuning"] = [{"decode": chosen, "scores": model["best"][0]["scores"]}] if chosen else []
    (run / "metrics.json").write_text(json.dumps(metrics))


@pytest.mark.parametrize(
    ("plain", "chosen", "confounds"),
    [
        (None, [2], []),
        (None, [8], ["decode.beams"]),
        (None, [2, 8], ["decode.beams"]),
        (8, [8, 8], []),
        (2, [8], ["decode.beams"]),
    ],
)
def test_also_differs_in_compares_the_searches_used(tmp_path, plain, chosen, confounds):
    tune = "tune.beams=2,8"
    search = plain and {"beams": plain}
    variant(tmp_path, "plain", "name=plain", "rac=null", *[tune] * bool(plain), chosen=search)
    for seed, beams in enumerate(chosen):
        variant(tmp_path, f"rac{seed}", tune, f"seed={seed}", chosen={"beams": beams})
    [board, *_], _ = write_leaderboard([tmp_path], tmp_path / "board")
    [row] = [row for row in board.rows if row.baseline]
    assert (len(row.entries), row.confounds) == (len(chosen), confounds)


def test_the_best_recipe_is_said_to_have_other_beams_and_another_penalty(tmp_path):
    [board], _ = write_leaderboard([RESULTS / "samsum"], tmp_path, baseline="samsum/bart-base")
    [row] = [row for row in board.rows if row.label == "samsum/best"]
    searches = [key for key in row.confounds if key.startswith(("decode.", "tune."))]
    assert searches == ["decode.beams", "decode.length_penalty"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("index.html", "<!doctype html><title>My page</title>"),
        ("scores.csv", "dataset,role,score\nmine,final,1\n"),
        ("scores.md", "# Leaderboard\n\n## Our team's\n"),
        (
            "scores.tex",
            "% !TeX program = pdflatex\n\\documentclass{article}\n\\begin{document}\n\n",
        ),
    ],
)
@pytest.mark.parametrize("command", ["leaderboard", "demo"])
def test_a_users_file_is_not_replaced(cli, bart, tmp_path, command, name, text):
    (board := tmp_path / "leaderboard").mkdir()
    (board / name).write_text(text)
    given = {
        "leaderboard": [STORED / "rac", "--out", board],
        "demo": ["--out", tmp_path, *tiny.overrides(bart, "", "train.max_steps=1", "iur=null")],
    }
    with pytest.raises(SystemExit, match=f"holds {name}, which no leaderboard wrote"):
        cli(command, *given[command])
    assert contents(tmp_path) == {board / name: text.encode()}


def test_an_earlier_leaderboard_is_replaced(cli, tmp_path):
    (sweep := tmp_path / "only a sweep").mkdir()
    shutil.copy(STORED / "sweep/trials.json", sweep)
    written = []
    for runs in (sweep, STORED / "salience", STORED / "rac", STORED / "both"):
        cli("leaderboard", runs, "--out", tmp_path)
        written += [(tmp_path / name).read_bytes() for name in FILES]
    assert len(set(written)) == 4 * len(FILES)
