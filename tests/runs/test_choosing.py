"""Choosing on the validation set: a run's split, and the tuning of its search."""

import csv
import io
import json
from statistics import fmean

import pytest

import dialsumm
import dialsumm_eval
import tiny
from dialsumm import UserError
from dialsumm.data.splits import SAMPLE
from dialsumm.data.tokenizer import Tokenizer
from dialsumm.runs.objective import MEAN, objectives
from dialsumm.runs.records import Metrics
from dialsumm.runs.reports.finished import FinishedRun
from dialsumm.runs.stages import predicting
from dialsumm.training.stepping import Stepper

VALIDATION, TEST = (dialsumm.read(SAMPLE / "en" / f"{name}.jsonl")[:4] for name in ("val", "test"))
BRIEF = ["data.max_train=4", "train.max_steps=1", "train.lr=1e-6", "decode.max_tokens=60"]
GRID = ["tune.min_tokens=0,55", "tune.beams=1,3", "decode.beams=2"]


def rouge(model, dialogues):
    references = [each.summaries["final"] for each in dialogues]
    summaries = dialsumm.load(model).summarize(dialogues)
    scores = dialsumm_eval.score(summaries, references, metrics=["rouge"]).scores
    return {name: scores[name] for name in ("rouge1", "rouge2", "rougeL")}


def test_a_run_on_the_validation_set_never_reads_a_test_dialogue(trained, tmp_path, monkeypatch):
    read, sources = set(), Tokenizer.sources

    def recording(tokenizer, requests):
        read.update(dialogue for dialogue, _ in requests)
        return sources(tokenizer, requests)

    monkeypatch.setattr(Tokenizer, "sources", recording)
    tiny.train("sample/bart", trained / "model", tmp_path, *BRIEF, "eval.split=validation")
    assert read.issuperset(VALIDATION) and read.isdisjoint(TEST)
    metrics = tiny.metrics(tmp_path)
    assert "test" not in metrics and not list(tmp_path.glob("predictions/test*"))
    assert metrics["validation"]["final"].items() >= rouge(tmp_path / "model", VALIDATION).items()


@pytest.mark.parametrize(("best", "passes"), [(2, 3), (1, 4)])
def test_only_the_last_weights_validation_summaries_are_reused(
    trained, tmp_path, monkeypatch, best, passes
):
    made, predict = [], predicting.predict
    monkeypatch.setattr(predicting, "predict", lambda *given: made.append(given) or predict(*given))
    monkeypatch.setattr(
        predicting, "validation_scores", lambda _: {"rouge1": float(len(made) == best)}
    )
    moving = "train.max_steps=2", "train.validate_every=1", "train.lr=1e-2"
    options = *BRIEF, *moving, "decode.beams=2", "tune.beams=1", "eval.split=validation"
    run = tiny.train("sample/bart", trained / "model", tmp_path, *options)
    assert len(made) == passes
    stored = (run.predictions / "validation.final.txt").read_text("utf-8").splitlines()
    assert stored == dialsumm.load(tmp_path / "model").summarize(VALIDATION)


def test_the_leaderboard_keeps_validation_scores_apart(cli, tmp_path):
    for split in ("validation", "test"):
        for system in ("lead3", "longest"):
            folder = tmp_path / "runs" / split / system
            tiny.train(f"samsum/{system}", None, folder, "data.name=sample", f"eval.split={split}")
    printed = cli("leaderboard", tmp_path / "runs", "--out", tmp_path, "--baseline", "samsum/lead3")
    assert printed.index("(4 test examples)") < printed.index("(4 validation examples)")
    assert "not tested" not in printed
    lines = list(csv.DictReader(io.StringIO((tmp_path / "scores.csv").read_text("utf-8-sig"))))
    assert len(lines) == 20
    for line in lines:
        run = tmp_path / "runs" / line["split"] / line["system"].removeprefix("samsum/")
        assert float(line["score"]) == tiny.metrics(run)[line["split"]]["final"][line["metric"]]

    summaries = tmp_path / "other.txt"
    summaries.write_text("They talk.\n" * len(dialsumm.read(SAMPLE / "en", split="validation")))
    outside = "--predictions", summaries, "--references", SAMPLE / "en", "--split", "dev"
    printed = cli("leaderboard", *outside, "--out", tmp_path / "outside")
    assert "validation examples" in printed and "test examples" not in printed


def test_the_best_search_is_tested_saved_and_optimised(trained, tmp_path, cli):
    command = tiny.overrides(trained / "model", tmp_path / "tuned", *BRIEF, *GRID)
    printed = cli("train", "sample/bart", *command)
    metrics, model = tiny.metrics(tmp_path / "tuned"), tmp_path / "tuned" / "model"
    tried = metrics["training"][0]["tuning"]
    assert len(tried) == 4 + 1 and len({each["scores"]["rouge1"] for each in tried}) > 2

    for number, each in enumerate(tried):  # as if the recipe had asked for that search
        fixed = [f"decode.{key}={value}" for key, value in each["decode"].items()]
        run = tiny.train("sample/bart", trained / "model", tmp_path / str(number), *BRIEF, *fixed)
        alone = tiny.metrics(run.path)
        assert each["scores"] == alone["training"][0]["best"][0]["scores"]
        if number == 0:
            assert metrics["test"] == alone["test"] and " ".join(fixed) in printed

    assert objectives(Metrics(**metrics))[MEAN] == max(
        fmean(each["scores"].values()) for each in tried
    )
    assert rouge(model, VALIDATION) == pytest.approx(tried[0]["scores"])
    stock = json.loads((model / "generation_config.json").read_bytes())
    assert stock["min_new_tokens"] == tried[0]["decode"]["min_tokens"]


def test_a_search_that_tuning_tries_anyway_does_not_tell_runs_apart(trained, tmp_path):
    def settings(beams):
        options = *BRIEF, "decode.max_tokens=5", "tune.beams=1,3", f"decode.beams={beams}"
        run = tiny.train("sample/bart", trained / "model", tmp_path / str(beams), *options)
        return FinishedRun(run, "run").entries[0].settings

    assert settings(1) == settings(3) != settings(2)


def test_the_chosen_run_goes_on_to_the_test_set_without_training(trained, tmp_path, monkeypatch):
    def run(name, *more):
        return tiny.train("sample/bart", trained / "model", tmp_path / name, *BRIEF, *more).path

    direct = tiny.metrics(run("direct", *GRID))
    run("chosen", "eval.split=validation", "decode.beams=2")
    monkeypatch.delattr(Stepper, "step")
    later = tiny.metrics(run("chosen", *GRID))
    assert later["test"] == direct["test"] and "validation" not in later
    for change in ("tune.beams=3", "eval.split=validation"):  # the test set is scored once
        with pytest.raises(UserError, match="holds a run of another recipe"):
            run("chosen", *GRID, change)
