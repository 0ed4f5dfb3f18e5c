"""What a leaderboard ranks and tests, from entries, runs, sweeps and files of summaries."""

import csv
import json
import random
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import tiny
from dialsumm_eval import InputError, Report, score
from dialsumm_eval.leaderboard import Entry, Sweep, arrange, render_text
from dialsumm_eval.leaderboard.papers import published
from dialsumm_eval.leaderboard.plots import sweep_plots

NOISE = np.random.default_rng(0).uniform(0.2, 0.6, 50)


def entry(system, values=NOISE, **changes):
    statistics = {"rouge1": np.column_stack([values, np.ones(len(values))])}
    report = Report(statistics, {"rouge": "one"}, "x", {})
    names = {"system": system, "source": f"runs/{system}", "dataset": "data", "role": "final"}
    return replace(Entry.of(report, **names), **changes)


def labels(boards):
    return [[row.label for row in board.rows] for board in boards]


def exported(folder):
    with (folder / "scores.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_only_comparable_scores_are_ranked_together():
    more = {"scores": {"rouge1": 90.0, "bleu": 9.0}, "signatures": {"rouge": "one", "bleu": "b"}}
    entries = [
        entry("a", dialogues="d"),
        entry("better, with BLEU too", **more),
        entry("other scorer", signatures={"rouge": "two"}),
        entry("other references", test_set="y"),
        entry("other dialogues", dialogues="e"),
        entry("other role", role="user"),
    ]
    expected = [["better, with BLEU too", "a"], *([each.system] for each in entries[2:])]
    assert sorted(labels(arrange(entries))) == sorted(expected)


def test_seeds_are_averaged_but_not_other_settings_or_a_repeated_seed():
    [board] = arrange(
        [
            entry("a", NOISE + 0.1, seed=1, settings={"lr": 1}),
            entry("a", NOISE + 0.3, seed=2, settings={"lr": 1}),
            entry("a", NOISE + 0.1, seed=1, settings={"lr": 1}, source="copy"),
            entry("a", seed=3, settings={"lr": 2}),
        ]
    )
    assert labels([board]) == [["a (lr=1, runs/a)", "a (lr=1, copy)", "a (lr=2)"]]
    row, middle = board.rows[0], entry("mean", NOISE + 0.2)
    assert row.scores == pytest.approx(middle.scores)
    assert row.deviations["rouge1"] == pytest.approx(np.std([10, 30], ddof=1))
    assert row.intervals["rouge1"] == pytest.approx(middle.intervals["rouge1"])


def test_a_method_is_tested_against_the_nearest_plain_run_of_its_network():
    rac = {"family": "bart", "additions": ["rac"]}
    entries = [
        entry("rac", settings={"lr": 1, "epochs": 2, "rac.lambda": 0.5}, **rac),
        entry("near", family="bart", settings={"lr": 1, "epochs": 3}),
        entry("far", NOISE + 0.1, family="bart", settings={"lr": 2, "epochs": 3}),
        entry("other network", family="pgn", settings={"lr": 1, "epochs": 2}),
        entry("pgn"),
        entry("pgn-both"),
        entry("pgn2"),
    ]

    def found(*name):
        [board] = arrange(entries, *name)
        return {r.label: (r.baseline.label, r.confounds) for r in board.rows if r.baseline}

    assert found() == {"rac": ("near", ["epochs"]), "pgn-both": ("pgn", [])}
    assert render_text(arrange(entries)).count("; they also differ in epochs") == 1
    assert [baseline for baseline, _ in found("far").values()] == ["far"] * 6
    with pytest.raises(InputError, match="Did you mean 'near'"):
        found("neat")


@pytest.mark.parametrize(
    ("ours", "theirs", "clear"),
    [([0.1, 0.11], [0, 0.01], True), ([0, 0.2], [0, 0.01], False), ([0.1], [-0.1, 0.1], False)],
)
def test_a_gain_within_the_spread_of_seeds_is_not_called_clear(ours, theirs, clear):
    sides = {"a-rac": ours, "a": theirs}
    entries = [entry(k, NOISE + x, seed=n) for k, xs in sides.items() for n, x in enumerate(xs)]
    gain = arrange(entries)[0].rows[0].gains["rouge1"]
    assert gain.p_value < 0.001
    expected = stats.ttest_ind(ours, theirs, equal_var=len(ours) == 1).pvalue
    assert (gain.seed_p_value, gain.clear) == (pytest.approx(expected), clear)


def test_a_mean_of_checkpoints_does_not_borrow_the_best_ones_test_for_the_other_sign():
    ours = entry("a-rac", NOISE + 0.01, checkpoints=3, scores={"rouge1": 1.0})
    gain = arrange([entry("a"), ours])[0].rows[1].gains["rouge1"]
    assert gain.difference < 0 < gain.p_value < 0.001
    assert not gain.clear


def test_the_marked_published_figures_are_those_that_cannot_be_right():
    marked = 0
    for table in (each for each in published() if each.columns[0] == "ROUGE-1"):
        for one, _, longest, *_ in table.rows.values():
            assert longest.doubtful == (float(longest.text or 0) > float(one.text))
            marked += longest.doubtful
    assert marked == 5


def test_a_sweep_has_a_line_for_each_value_of_its_other_parameter():
    trials = [({"a": a, "b": b, "c": 1}, 10 * a + b) for a in (0.1, 0.5, 1) for b in (False, True)]
    by_a, by_b = sweep_plots(Sweep("s", "score", trials))
    assert {each.label: each.means for each in by_a.series} == {
        "b=false": [(0.1, 1), (0.5, 5), (1, 10)],
        "b=true": [(0.1, 2), (0.5, 6), (1, 11)],
    }
    assert list(by_b.x.ticks.values()) == ["false", "true"]


@pytest.fixture(scope="module")
def original(bart, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "run"
    tiny.train("sample/bart", bart, folder, "train.max_steps=2", "data.max_eval=null")
    return folder


@pytest.fixture
def copy(original, tmp_path):
    """Of the run, with changes to its recipe's text."""

    def make(name, /, **changes):
        folder = tmp_path / "runs" / name
        shutil.copytree(original, folder, ignore=shutil.ignore_patterns("model", "checkpoints"))
        recipe = (folder / "recipe.yaml").read_text()
        for key, value in changes.items():
            before = next(x for x in recipe.splitlines() if x.strip().startswith(f"{key}:"))
            recipe = recipe.replace(f"{before}\n", f"{before.partition(':')[0]}: {value}\n", 1)
        (folder / "recipe.yaml").write_text(recipe)
        return folder

    return make


def test_damaged_and_unfinished_runs_are_named_and_the_rest_shown(cli, copy, tmp_path):
    whole = copy("whole")
    metrics = (whole / "metrics.json").read_text()
    damage = {
        "metrics.json": ["{", '{"format": 1, "test": 3}', metrics.replace('"rouge1"', '"r"', 1)],
        "recipe.yaml": ["seed: ["],
        "run.json": ['{"format": 1, "starts": [3]}', '{"format": 99}'],
        "predictions/test.final.report.json": ["[]"],
        "predictions/test.final.txt": ["one line\n"],
        "predictions/examples.json": ['{"format": 1}'],
    }
    cases = [(file, text) for file, texts in damage.items() for text in texts]
    for number, (file, text) in enumerate(cases):
        (copy(f"bad{number}", name=f"system{number}") / file).write_text(text)
    (copy("unfinished") / "metrics.json").unlink()

    cli("leaderboard", tmp_path / "runs", whole, "--out", tmp_path)
    page = (tmp_path / "index.html").read_text("utf-8")
    problems = page.partition('id="problems"')[2].partition("</details>")[0]
    assert all(f"bad{number}/" in problems for number in range(len(cases)))
    assert "unfinished is not finished" in problems
    assert str(tmp_path) not in page
    shown = [row["system"] for row in exported(tmp_path) if row["metric"] == "rouge1"]
    assert sorted(shown) == ["sample/bart", "system6", "system7", "system8"]
    with pytest.raises(SystemExit, match="no finished run"):
        cli("leaderboard", tmp_path / "runs/unfinished", "--out", tmp_path)


def test_a_recipe_and_its_scores_are_enough(cli, copy, tmp_path):
    for folder in (copy("plain"), copy("rac", name="rac", rac="{lambda: 0.5}")):
        shutil.rmtree(folder / "predictions")
        (folder / "run.json").unlink()
    assert "rac over sample/bart: +0.00 ROUGE-1 (not tested)" in cli(
        "leaderboard", tmp_path / "runs", "--out", tmp_path
    )
    details, row = tiny.metrics(folder)["details"]["final"], exported(tmp_path)[0]
    assert [float(row["low"]), float(row["high"])] == details["intervals"]["rouge1"]
    page = (tmp_path / "index.html").read_text("utf-8")
    assert "By number of speakers" in page
    assert "holds-text" not in page
    assert "Left out" not in page


def test_sweeps_are_plotted_from_their_trials_or_from_their_runs(cli, copy, tmp_path):
    for value in (0.2, 0.8):
        copy(f"agent/{value}", rac=f"{{lambda: {value}}}")
    ledger = json.loads((tiny.STORED / "sweep/trials.json").read_bytes())
    old = ledger["trials"][0]
    ledger["trials"] = [
        old | {"parameters": {"coref.threshold_few": x}, "folder": f"t{x}", "state": s, "score": y}
        for x, s, y in [(0.5, "finished", 31.25), (0.7, "finished", 33.75), (0.9, "failed", None)]
    ]
    (tmp_path / "runs/local").mkdir()
    (tmp_path / "runs/local/trials.json").write_text(json.dumps(ledger))
    cli("leaderboard", tmp_path / "runs", "--out", tmp_path)
    page = (tmp_path / "index.html").read_text("utf-8")
    for text in ("against rac.lambda", "against coref.threshold_few", "33.75<", "failed: t0.9"):
        assert text in page


def assert_equal_to_score(cli, rows, system, *arguments):
    expected = json.loads(cli("score", *arguments, "--intervals", "--json"))
    rows = {row["metric"]: row for row in rows if row["system"] == system}
    assert rows.keys() == expected["scores"].keys()
    for name, row in rows.items():
        assert float(row["score"]) == expected["scores"][name]
        assert [float(row["low"]), float(row["high"])] == expected["intervals"][name]
        if "--baseline" in arguments:
            assert float(row["gain"]) == expected["comparison"][name]["difference"]
            assert float(row["p_value"]) == expected["comparison"][name]["p_value"]


def test_a_file_of_summaries_joins_the_runs_with_the_figures_of_score(cli, original, tmp_path):
    test, own = tiny.SAMPLE / "en/test.jsonl", original / "predictions/test.final.txt"
    lines, dialogues = own.read_text().splitlines(), tiny.read(test)
    lines[:3] = (each.turns[0].text for each in dialogues[:3])
    (file := tmp_path / "other.txt").write_text("\n".join(lines) + "\n")
    outside = "--predictions", f"theirs={file}", "--references", test
    printed = cli("leaderboard", original, *outside, "--baseline=sample/bart", "--out", tmp_path)
    assert printed.count("test examples") == 1
    assert_equal_to_score(cli, exported(tmp_path), "theirs", file, test, "--baseline", own)
    assert_equal_to_score(cli, exported(tmp_path), "sample/bart", own, test)

    printed = cli("leaderboard", original, *outside, "--protocol=py-rouge", "--out", tmp_path)
    assert printed.count("test examples") == 2


def test_published_outputs_get_the_figures_of_score(cli, real_data, tmp_path):
    folder = real_data / "outputs/csds"
    ours, theirs = folder / "pgn-both.user.txt", folder / "pgn.user.txt"
    given = "--predictions", ours, theirs, "--references", *folder.glob("references.*")
    assert "csds, user summaries (800" in cli("leaderboard", *given, "--out", tmp_path)
    references = folder / "references.user.txt"
    assert_equal_to_score(
        cli, exported(tmp_path), "pgn-both", ours, references, "--baseline", theirs
    )
    assert "Published, not measured: CSDS, user" in (tmp_path / "scores.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "nothing to compare"),
        ("a.user.txt", "no run in a.user.txt"),
        (". --metrics bleu", "never scored again"),
        ("--predictions a.user.txt", "one --references for each"),
        ("--predictions a.user.txt --references r.agent.txt", "named for other roles"),
    ],
)
def test_mistakes_are_explained(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    for name in ("a.user.txt", "r.agent.txt"):
        (tmp_path / name).write_text("a summary\n")
    with pytest.raises(SystemExit, match=message):
        cli("leaderboard", *arguments.split(), "--out", "board")


def test_200_runs_take_under_ten_seconds(cli, copy, original, tmp_path):
    """With SAMSum's 819 test examples, four seeds, and every system tested against one."""
    rng, words = random.Random(0), tiny.texts(tiny.ENGLISH)[0].split()
    texts = [[" ".join(rng.choices(words, k=20)) for _ in range(819)] for _ in range(4)]
    variants = []
    for summaries in texts[1:]:
        report, metrics = score(summaries, texts[0]), tiny.metrics(original)
        metrics["test"]["final"] = report.scores
        metrics["details"]["final"] |= report.to_dict() | {"checkpoint_scores": [report.scores]}
        report.save(tmp_path / "report")
        variants.append(
            {
                "metrics.json": json.dumps(metrics),
                "predictions/test.final.txt": "\n".join(summaries) + "\n",
                "predictions/test.final.report.json": (tmp_path / "report").read_text(),
            }
        )
    for number in range(200):
        rac = f"{{lambda: {number // 4 / 50}}}" if number >= 4 else ""
        folder = copy(str(number), seed=number % 4, rac=rac)
        (folder / "predictions/examples.json").unlink(missing_ok=True)
        for name, text in variants[number % 3].items():
            (folder / name).write_text(text)

    began = time.thread_time()
    cli("leaderboard", tmp_path / "runs", "--out", tmp_path)
    assert time.thread_time() - began < 10
    assert sum(bool(row["p_value"]) for row in exported(tmp_path)) == 49 * 5
