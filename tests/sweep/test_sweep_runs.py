"""`dialsumm sweep`, with real trials of tiny models."""

import json
import signal
import subprocess
import sys
import time
from statistics import fmean

import pytest
from matplotlib.image import imread

import tiny
from dialsumm.runs.recipes import load_recipe
from formula_sweeps import SHORT

pytestmark = pytest.mark.slow


def trials(folder):
    return json.loads((folder / "trials.json").read_bytes())["trials"]


def write_sweep(folder, parameters, **keys):
    (folder / "mine.yaml").write_text(
        json.dumps({"method": "grid", "parameters": parameters} | keys)
    )
    return folder / "mine.yaml"


def launched(folder, ending):
    """A sweep whose launcher notes its arguments, and gets a signal."""
    script = "import os, sys; open(sys.argv[1], 'w').write(str(sys.argv[2:]))"
    script += f"; os.kill(os.getpid(), {ending:d})"
    launcher = ["${interpreter}", "-c", script, str(folder / "seen"), "${program}"]
    command = [*launcher, "train", "sample/bart", "${args}"]
    return write_sweep(folder, {"seed": {"value": 7}}, command=command)


def test_the_table_ranks_validation_scores_and_a_failure_stops_nothing(cli, trained, tmp_path):
    models = {"values": [str(tmp_path), str(trained / "model")]}
    file = write_sweep(tmp_path, {"model.pretrained": models, "rac.lambda": {"values": [0, 1]}})
    _, *quick = tiny.overrides(None, out := tmp_path / "out", *SHORT)
    header, *lines = cli("sweep", file, "recipe=sample/bart", *quick).splitlines()

    recorded, scores = trials(out), {}
    assert [trial["state"] for trial in recorded] == ["failed", "failed", "finished", "finished"]
    assert str(tmp_path) in recorded[0]["error"]
    for trial in recorded[2:]:
        folder = out / trial["folder"]
        scores[folder.name] = fmean(
            tiny.metrics(folder)["training"][0]["best"][0]["scores"].values()
        )
        assert trial["score"] == pytest.approx(scores[folder.name])
        recipe = load_recipe(str(folder / "recipe.yaml"))
        assert recipe.rac.lambda_ == trial["parameters"]["rac.lambda"]
        assert not (folder / "checkpoints").exists()
    assert len(set(scores.values())) == 2
    assert header.split() == ["trial", "model.pretrained", "rac.lambda", "best_validation/mean"]
    best_first = [(name, f"{scores[name]:.2f}") for name in sorted(scores, key=scores.get)[::-1]]
    rows = [(line.split()[0], line.split()[-1]) for line in lines[:4]]
    assert rows == [*best_first, ("trial-000", "failed"), ("trial-001", "failed")]
    assert imread(out / "scores.png").std() > 0


@pytest.mark.parametrize(
    ("name", "given", "key"),
    [
        ("lambda", "recipe=sample/bart-rac rac.renormalize=true", "rac.lambda"),
        ("sweeps/thresholds.yaml", "recipe=sample/rewritesum iur=null", "coref.threshold_few"),
        ("backbones", "data.name=sample-zh data.roles=final", "recipe"),
    ],
)
def test_the_bundled_sweeps_run(cli, bart, tmp_path, name, given, key):
    quick = tiny.overrides(bart, tmp_path, *SHORT)
    if name == "backbones":  # the first is PGN's
        quick = quick[1:]
    cli("sweep", name, *given.split(), *quick, "run_cap=1")
    [trial] = trials(tmp_path)
    assert trial["state"] == "finished"
    used = load_recipe(str(tmp_path / trial["folder"] / "recipe.yaml")).flat()
    assert used[key.replace("recipe", "name")] == trial["parameters"][key]


def test_a_killed_sweep_resumes_its_trial_from_the_checkpoint(cli, bart, tmp_path):
    file = write_sweep(tmp_path, {"train.max_steps": {"values": [2, 60, 3]}})
    quick = ["data.max_train=8", "train.batch_size=2", "train.validate_every=10"]
    command = ["sweep", str(file), "recipe=sample/bart"]
    command += tiny.overrides(bart, out := tmp_path / "out", *quick)
    with subprocess.Popen([sys.executable, "-m", "dialsumm", *command]) as sweep:
        while not any(out.glob("trial-001/checkpoints/step-*")):
            assert sweep.poll() is None
            time.sleep(0.005)
        sweep.kill()
    assert [trial["state"] for trial in trials(out)] == ["finished", "running"]

    cli(*command)
    assert [trial["state"] for trial in trials(out)] == ["finished"] * 3
    runs = [json.loads(path.read_bytes()) for path in sorted(out.glob("*/run.json"))]
    assert [len(run["starts"]) for run in runs] == [1, 2, 1]  # a start is noted only after work


def test_a_trial_that_is_told_to_stop_has_not_failed(cli, tmp_path):
    with pytest.raises(SystemExit, match="143"):
        cli("sweep", launched(tmp_path, signal.SIGTERM), f"output_dir={tmp_path}")
    assert [trial["state"] for trial in trials(tmp_path)] == ["running"]


def test_a_launcher_with_options_is_used_and_its_crash_recorded(cli, tmp_path):
    with pytest.raises(SystemExit, match="Every trial failed"):
        cli("sweep", launched(tmp_path, signal.SIGKILL), f"output_dir={tmp_path}")
    seen = (tmp_path / "seen").read_text()
    assert seen.startswith("['dialsumm', 'train', 'sample/bart'") and "'seed=7'" in seen
    assert trials(tmp_path)[0]["error"] == "Ended by SIGKILL."
