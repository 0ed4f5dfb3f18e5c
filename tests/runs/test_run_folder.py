"""A run answers for its own data, replaces only its own files, and loses none of them."""

import csv
import json
import shutil

import pytest

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.dialogue import Turn
from dialsumm.models.backbone import Backbone
from dialsumm.rewriting.rewriter.grid import Pair
from dialsumm.runs.fingerprints import fingerprint
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.reports.results import write_leaderboard
from dialsumm.runs.stages import predicting
from dialsumm.runs.sweep_record import Trial
from dialsumm.sweep.ledger import Ledger
from dialsumm.sweep.plan import plan_sweep
from dialsumm_eval import InputError
from stored_runs import COMMANDS, EXPECTED
from tiny import contents

ONE_STEP = "train.max_steps=1"


def chats(roles=("user", "agent"), topics=("router", "modem", "bill")):
    def turns(topic):
        said = {"Ann": f"My {topic} is wrong.", "Bob": "I will look."}.items()
        return [{"speaker": s, "role": r, "text": t} for (s, t), r in zip(said, roles, strict=True)]

    return [{"dialogue": turns(topic), "summary": f"Bob checks the {topic}."} for topic in topics]


def rows(board):
    with (board / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        return [row for row in csv.DictReader(file) if row["metric"] == "rouge1"]


def test_corrected_roles_are_other_data_and_no_other_seed(bart, tmp_path):
    def train(output, *more):
        tiny.train("sample/bart", bart, tmp_path / output, f"data.path={data}", ONE_STEP, *more)

    data = tiny.write_data(tmp_path / "data", chats(roles=("agent", "user")))
    train("runs/swapped")
    tiny.write_data(data, chats())
    with pytest.raises(UserError, match="train set's turns had other roles"):
        train("runs/swapped")

    train("runs/corrected", "seed=1")
    [board], _ = write_leaderboard([tmp_path / "runs"], tmp_path / "board")
    assert ["turns' roles=" in row.label for row in board.rows] == [True, True]


def test_corrected_roles_make_another_sweep(tmp_path):
    data = tiny.write_data(tmp_path / "data", chats(roles=("agent", "user")))
    given = "recipe=sample/bart-rac", f"data.path={data}", f"output_dir={tmp_path / 'sweep'}"
    with Ledger(plan_sweep("lambda", given)).record() as record:
        record.trials.append(Trial(0, {}, "trial-000", state="finished", score=1.0))
    Ledger(plan_sweep("lambda", given))
    tiny.write_data(data, chats())
    with pytest.raises(UserError, match="differ in turns' roles"):
        Ledger(plan_sweep("lambda", given))


def test_pairs_keep_the_hashes_of_format_1():
    pair = Pair(
        [Turn("Ann", "user", "Where is Tom?")], Turn("Bob", "agent", "He left."), "Tom left."
    )
    assert fingerprint([pair]) == "6994cbce760607db"


def test_a_run_of_format_1_gets_its_roles_recorded_when_it_resumes(cli, stored, caplog):
    before = json.loads((stored / "stopped/run.json").read_bytes())
    cli("train", *COMMANDS["stopped"])
    assert "before turns' roles were recorded" in caplog.text
    after = json.loads((stored / "stopped/run.json").read_bytes())
    assert (before["format"], after["format"]) == (1, 2)
    assert (after["data"], after["starts"][:1]) == (before["data"], before["starts"])
    assert after["roles"].keys() == after["data"].keys()
    with pytest.raises(SystemExit, match="other data"):
        cli("train", *COMMANDS["rac"], f"data.path={tiny.SAMPLE / 'zh'}")


def test_examples_that_were_trained_on_are_counted_and_kept(cli, bart, tmp_path, caplog):
    test = chats(topics=("ROUTER ", "phone", "bill", "cable"))
    data = tiny.write_data(tmp_path / "data", chats(), test)
    options = tiny.overrides(bart, run := tmp_path / "run", f"data.path={data}", ONE_STEP)
    assert "trained on 2 of these examples" in cli("train", "sample/bart", *options)
    assert "2 of the 4 test dialogues are also in the training set" in caplog.text
    metrics = tiny.metrics(run)
    assert metrics["overlap"] == {"validation": 3, "test": 2}
    assert [metrics["details"]["final"][key] for key in ("overlap", "count")] == [2, 4]

    cli("leaderboard", run, "--out", board := tmp_path / "board")
    assert [row["overlap"] for row in rows(board)] == ["2"]
    for name in ("index.html", "scores.md", "scores.tex"):
        assert "trained on 2 of these examples" in (board / name).read_text("utf-8")


@pytest.mark.parametrize(
    "record", ['{"accuracy": 0.9}', '{"format": 1, "data": "mine"}', '{"format": 7}', "[1]", ""]
)
def test_another_programs_run_json_is_not_taken_for_a_runs(bart, tmp_path, record):
    (tmp_path / "checkpoints").mkdir()
    for name in ("run.json", "recipe.yaml", "checkpoints/best-1.safetensors"):
        (tmp_path / name).write_text(record)
    before = contents(tmp_path)
    with pytest.raises(UserError, match=r"run\.json"):
        tiny.train("sample/bart", bart, tmp_path, ONE_STEP)
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("untrainable")
def test_a_validated_run_outlasts_every_failure_on_its_way_to_the_test_set(cli, stored):
    run, onward = stored / "salience", ("train", "salience/recipe.yaml", "eval.split=test")
    kept = ("metrics.json", "recipe.yaml", "run.json", "predictions/examples.json")
    before = [(run / name).read_bytes() for name in kept]
    with pytest.raises((SystemExit, InputError), match="typo"):
        cli(*onward, "eval.metrics=bertscore", "eval.bertscore_model=./typo")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(predicting.Predictions, "score", lambda *_: 1 / 0)
        cli(*onward)
    assert [(run / name).read_bytes() for name in kept] == before
    assert "validation examples" in cli("train", *COMMANDS["salience"])
    assert "test examples" in cli(*onward)


@pytest.mark.usefixtures("untrainable")
@pytest.mark.parametrize("deleted", ["rac/model", "salience/model/*.safetensors"])
def test_a_deleted_model_is_exported_again(cli, stored, deleted):
    for path in list(stored.glob(deleted)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    run, before = deleted.partition("/")[0], contents(stored)
    with pytest.raises(UserError, match=f"Export it again: dialsumm train {run}/recipe.yaml"):
        dialsumm.load(run)
    cli("train", f"{run}/recipe.yaml")
    model, dialogues = dialsumm.load(run), tiny.read(tiny.SAMPLE / "en/test.jsonl")[:4]
    assert model.summarize(dialogues) == EXPECTED["summaries"][run]["final"]
    after = contents(stored)
    assert all(after[path] == text for path, text in before.items() if "model" not in path.parts)


@pytest.mark.parametrize(
    "options",
    [
        "sample/bart data.roles=user,agent data.max_train=8 decode.beams=1 tune.min_tokens=5,9",
        f"sample/rewritesum data.max_train=8 iur.model={tiny.STORED / 'rewritesum/rewriter/model'}",
        "samsum/lead3 data.name=sample",
        "custom/rewriter data.name=sample data.max_train=8",
    ],
)
def test_it_is_exported_as_it_was(bart, tmp_path, monkeypatch, options):
    scores = iter(range(100))  # the last search wins
    monkeypatch.setattr(predicting, "validation_scores", lambda _: {"rouge1": next(scores)})
    name, *more = options.split()
    pretrained = bart if name.startswith("sample") else "null"
    tiny.train(name, pretrained, tmp_path, ONE_STEP, *more)
    before = contents(tmp_path)
    shutil.rmtree(tmp_path / "model")
    monkeypatch.setattr(Backbone, "forward", lambda *_: pytest.fail("trained again"))
    tiny.train(name, pretrained, tmp_path, ONE_STEP, *more)
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("untrainable")
def test_a_model_that_cannot_be_exported_again_is_said_to_be_gone(cli, stored, caplog):
    shutil.rmtree(stored / "both/model")
    assert "ROUGE-1" in cli("train", *COMMANDS["both"])
    assert "Its model is gone" in caplog.text
    with pytest.raises(UserError, match="Train it anew"):
        dialsumm.load("both")


def test_a_recipe_or_a_model_beside_another_programs_run_json_is_no_run(stored):
    (stored / "recipe.yaml").write_text("extends: sample/bart\noutput_dir: elsewhere\n")
    for folder in (stored, stored / "rac/model"):
        (folder / "run.json").write_text('{"accuracy": 0.9}')
    assert load_recipe("recipe.yaml").output_dir == "elsewhere"
    assert dialsumm.load("rac/model").roles == ["final", "user", "agent"]
