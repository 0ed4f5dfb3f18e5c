"""Metrics that users bring: functions, and subclasses of `Metric`."""

import csv
import json
from dataclasses import replace
from functools import partial
from typing import ClassVar

import numpy as np
import pytest

import dialsumm_eval
from dialsumm_eval import (
    REGISTRY,
    InputError,
    Measurement,
    Metric,
    Report,
    Scorer,
    as_metric,
    score,
)
from dialsumm_eval.leaderboard import Entry, arrange, render_csv, render_page, render_text

CHAT = [("Ann", "I am late"), ("Bob", "ok")]


def excess(prediction, reference):
    return len(prediction.split()) - len(reference.split())


def novel(prediction, dialogue, ignore=()):
    said = {word for turn in dialogue for word in " ".join(turn).split()}
    return len(set(prediction.split()) - said - set(ignore))


class Support(Metric):
    """Shaped as a checker is: a model to load, an option, the dialogue and no reference."""

    checker: str = "exact"
    headings: ClassVar = {"supported": "Supported words"}
    needs = ("dialogues",)
    version = 3
    loads: ClassVar = []

    def load(self, protocol, device, share):
        self.loads.append((protocol.name, device))
        return str.lower if self.checker == "uncased" else str

    def measure(self, corpus, fold):
        rows = []
        for prediction, turns in zip(corpus.predictions, corpus.dialogues, strict=True):
            said, words = fold(" ".join(map(" ".join, turns))).split(), fold(prediction).split()
            rows.append((sum(word in said for word in words), len(words)))
        return Measurement({"supported": np.array(rows)}, {"checker": self.checker})


class Module:
    def __call__(self, *args, **kwargs):
        return np.float32(excess(*args))


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (excess, {"excess": 2}),
        (lambda summary, gold: len(gold), {"<lambda>": 8}),
        (lambda summary, unit=2: unit * len(summary), {"<lambda>": 32}),
        (lambda p, dialogue, reference: len(dialogue) + len(reference), {"<lambda>": 10}),
        (len, {"len": 16}),
        (novel, {"novel": 2}),
        (partial(novel, ignore=["is"]), {"novel": 1}),
        (Module(), {"Module": 2}),
    ],
)
def test_any_callable_is_a_metric(function, expected):
    assert score(["Ann is very late"], ["Ann left"], function, dialogues=[CHAT]).scores == expected


def test_a_function_has_intervals_and_a_paired_test():
    scorer, references = Scorer([excess, "rouge"]), ["a"] * 40
    long = scorer.score(["a b c", "a b c d e"] * 20, references)
    assert list(long.signatures) == ["rouge", "excess"]
    assert long.per_example["excess"][:2] == [2, 4]
    low, high = long.intervals()["excess"]
    assert 2.5 < low < 3 < high < 3.5
    test = long.compare(scorer.score(["a b"] * 40, references))["excess"]
    assert (test.baseline, test.difference) == (1, 2) and test.p_value < 0.01


@pytest.mark.parametrize(
    ("way", "lower", "expected"), [("mean", True, 1), ("max", False, 2), ("max", True, 0)]
)
def test_the_best_of_several_references_follows_the_direction(way, lower, expected):
    metric = as_metric(excess, lower_is_better=lower)
    report = score(["a b c"], [["a", "a b c"]], metric, multi_reference=way)
    assert report.scores == {"excess": expected}


def test_a_metric_with_a_model_and_options_needs_no_reference():
    Support.loads.clear()
    scorer = Scorer(Support, checker="uncased", device="cpu")
    old, new = (scorer.score([x], dialogues=[CHAT]) for x in ("ann is late now", "bob ok"))
    assert (old.scores, new.scores) == ({"supported": 50}, {"supported": 100})
    assert new.signatures == {"Support": "checker:uncased|version:3"}
    assert Support.loads == [("english", "cpu")]
    assert new.compare(old)["supported"].difference == 50
    with pytest.raises(InputError, match="different references"):
        new.compare(scorer.score(["bob ok"], dialogues=[CHAT[:1]]))


def test_score_reads_dialogues_that_have_no_summaries(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(REGISTRY.own, "support", f"{__name__}:Support")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.jsonl").write_text(json.dumps({"dialogue": "Ann: I am late\nBob: ok"}))
    (tmp_path / "ours.txt").write_text("ann is late now\n")
    command = "score ours.txt data.jsonl --json --option checker=uncased --metrics"
    assert json.loads(cli(*command.split(), "support"))["scores"] == {"supported": 50}
    with pytest.raises(SystemExit, match="has no final summaries"):
        cli(*command.split(), "support,rouge")


class Short(Support):
    def measure(self, corpus, loaded):
        return Measurement({"supported": np.ones((len(corpus.predictions) - 1, 2))})


@pytest.mark.parametrize(
    ("metrics", "options", "message"),
    [
        (as_metric(excess, "bleu"), {}, "Two metrics use the name bleu"),
        (as_metric(excess, "rouge1"), {}, "Two metrics use the name rouge1"),
        ([lambda p: 1, lambda p: 2], {}, "Two metrics use the name <lambda>"),
        (lambda predictions, references: 1, {}, "one example at a time"),
        (lambda p, r: float("nan"), {}, "gave nan for example 1"),
        (lambda p, r: {"f1": 1}, {}, "not a number"),
        (Short, {}, "for each of the 2 examples"),
        (Support, {"checkr": "x"}, "Did you mean 'checker'"),
        ("rouge", {"moverscore_formula": "log"}, "moverscore_formula cannot be 'log'"),
        ("rouge", {"bertscore_layer": 0}, "bertscore_layer cannot be 0"),
        ("rouge", {"references": None}, "rouge metric needs the references"),
        (novel, {"dialogues": None}, "novel metric needs the dialogues"),
        (len, {"references": None, "dialogues": None}, "nothing to score against"),
    ],
)
def test_mistakes_are_named(metrics, options, message):
    given = {"references": ["a", "b"], "dialogues": [CHAT] * 2} | options
    with pytest.raises(InputError, match=message):
        score(["a", "b"], metrics=metrics, **given)


def test_a_saved_report_keeps_its_heading_and_direction_for_the_leaderboard(tmp_path):
    metric, entries = as_metric(excess, heading="Words too many", lower_is_better=True), []
    for system, text in {"x": "a b c d", "x-terse": "a b"}.items():
        score([text] * 20, ["a"] * 20, metric).save(path := tmp_path / system)
        names = {"system": system, "source": system, "dataset": "data", "role": "final"}
        entries.append(Entry.of(Report.load(path), **names))
    [board] = boards = arrange(entries)
    assert [row.label for row in board.rows] == ["x-terse", "x"]
    assert board.best == {"excess": 1} and board.rows[0].gains["excess"].better
    assert "-2.00 Words too many" in render_text(boards) and "Words too many" in render_page(boards)
    assert next(csv.DictReader(render_csv(boards).splitlines()))["signature"] == "refs:1|version:1"


def test_results_of_format_1_get_our_own_metrics_labels():
    report = score(["Carl left"], ["Ann left"], "names", dialogues=[CHAT])
    entry = Entry.of(replace(report, legend={}), system="a", source="a", dataset="d", role="final")
    assert entry.label("name_invented") == dialsumm_eval.Label("names", "Names invented", True)


def test_every_public_name_is_there():
    for name in dialsumm_eval.__all__:
        assert getattr(getattr(dialsumm_eval, name), "__name__", name) == name
