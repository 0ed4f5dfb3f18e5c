"""A sweep's folder after failures, and with a user's files in it. Trials run in this process."""

import json
import re
from functools import partial
from pathlib import Path

import pytest

import tiny
from dialsumm import UserError
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.run import run_recipe
from dialsumm.runs.stages.summarizer_job import SummarizerJob
from dialsumm.sweep.worker import work
from formula_sweeps import SHORT, column, formula
from tiny import contents


def train(arguments, folder):
    try:
        run_recipe(load_recipe(arguments[1], arguments[2:]))
    except UserError as error:
        return str(error)


@pytest.fixture
def sweep(ledger, bart, tmp_path):
    quick = tiny.overrides(bart, tmp_path / "out", *SHORT, "data.roles=final")
    return partial(ledger, *quick, parameters={"seed": {"value": 1}})


@pytest.fixture
def failed(sweep, monkeypatch, tmp_path):
    """The folder of a sweep's one trial, which failed after training."""

    def score(job):
        raise UserError("No memory.")

    with monkeypatch.context() as patch:
        patch.setattr(SummarizerJob, "score", score)
        work(sweep(), train)
    assert column(sweep(), "error") == ["No memory."]
    return tmp_path / "out" / "trial-000"


def test_a_mend_that_needs_new_training_leaves_the_old_checkpoints(sweep, failed):
    before = contents(failed)
    work(mended := sweep("train.lr=1e-3"), train)
    assert (column(mended, "state"), column(mended, "folder")) == (["finished"], ["trial-000-2"])
    assert contents(failed) == before


def test_a_mend_of_decoding_resumes_and_deletes_only_our_checkpoints(sweep, failed):
    (mine := failed / "checkpoints" / "step-2-notes.txt").write_text("mine")
    work(mended := sweep("decode.precision=bf16"), train)
    assert (column(mended, "state"), column(mended, "folder")) == (["finished"], ["trial-000"])
    assert len(json.loads((failed / "run.json").read_bytes())["starts"]) == 2
    assert list(mine.parent.iterdir()) == [mine]


def test_a_trial_keeps_out_of_a_users_folder(ledger, tmp_path):
    work(ledger("run_cap=1"), formula)
    (mine := tmp_path / "out" / "trial-001").mkdir()
    (mine / "metrics.json").write_text("mine")
    work(sweep := ledger(), formula)
    assert column(sweep, "folder") == ["trial-000", "trial-001-2", "trial-002"]
    assert (mine / "metrics.json").read_text() == "mine"


@pytest.mark.parametrize(("name", "text"), [("trials.json", '{"trials": []}'), ("trial-000", "")])
def test_a_users_file_is_not_replaced(ledger, tmp_path, name, text):
    (mine := tmp_path / "out" / name).parent.mkdir(exist_ok=True)
    mine.write_text(text)
    with pytest.raises(UserError, match=name):
        ledger()
    assert mine.read_text() == text


@pytest.fixture
def plot(cli, ledger, tmp_path, caplog):
    """Takes a sweep to so many trials, and gives the plot that the command then names."""

    def draw(count):
        work(ledger(cap := f"run_cap={count}"), formula)
        given = "recipe=sample/bart", f"output_dir={tmp_path / 'out'}", cap
        cli("sweep", tmp_path / "mine.yaml", *given)
        return Path(re.findall(r"The plot is (.*)\.", caplog.text)[-1])

    return draw


def test_a_sweep_redraws_its_own_plot(plot):
    first = plot(1).read_bytes()
    assert (path := plot(2)).name == "scores.png"
    assert path.read_bytes() != first


@pytest.mark.parametrize("made", ["before any plot", "from the plot", "as a link"])
def test_a_users_picture_is_never_replaced(ledger, plot, tmp_path, caplog, made):
    mine = tmp_path / "out" / "scores.png"
    if made == "before any plot":
        work(ledger("run_cap=1"), formula)
        mine.write_text("mine")
    elif made == "from the plot":
        mine.write_bytes(plot(1).read_bytes() + b"with a note")
    else:
        mine.symlink_to(plot(1).rename(tmp_path / "kept.png"))
    before = mine.read_bytes()
    assert [plot(count).name for count in (2, 3)] == ["scores-2.png"] * 2
    assert mine.read_bytes() == before
    assert f"{mine} is not known to be this sweep's" in caplog.text
