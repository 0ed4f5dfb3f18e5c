"""Sweep files, sampling and sharing. A formula stands in for training."""

import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dialsumm import UserError, storage
from dialsumm.config import bundle
from dialsumm.runs.recipes import load_recipe
from dialsumm.runs.reports.trials import read_sweep
from dialsumm.runs.trial import agent_overrides
from dialsumm.sweep.parameters import Parameter
from dialsumm.sweep.worker import work
from formula_sweeps import column, formula

ANY_LAMBDA = {"rac.lambda": {"min": 0.0, "max": 1.0}}


@pytest.mark.parametrize(
    ("distribution", "keys", "truth"),
    [
        ("uniform", {"min": 2, "max": 5}, stats.uniform(2, 3)),
        ("int_uniform", {"min": 2, "max": 8}, stats.randint(2, 9)),
        ("log_uniform", {"min": -3, "max": 1}, stats.loguniform(math.exp(-3), math.e)),
        ("inv_log_uniform", {"min": -3, "max": 1}, stats.loguniform(1 / math.e, math.exp(3))),
        ("log_uniform_values", {"min": 1e-5, "max": 1e-3}, stats.loguniform(1e-5, 1e-3)),
        ("normal", {"mu": 3, "sigma": 2}, stats.norm(3, 2)),
        ("log_normal", {"mu": 1}, stats.lognorm(1, scale=math.e)),
        ("beta", {"a": 2, "b": 5}, stats.beta(2, 5)),
    ],
)
def test_distributions_are_scipys(distribution, keys, truth):
    parameter, quantiles = Parameter(distribution=distribution, **keys), [0.01, 0.3, 0.62, 0.99]
    assert list(map(parameter.at, quantiles)) == pytest.approx(truth.ppf(quantiles))


@given(st.floats(0, 1), st.integers(0, 9), st.integers(0, 9), st.sampled_from([1, 4, 0.1, 0.05]))
def test_a_stepped_draw_is_a_multiple_of_its_step(quantile, low, steps, q):
    parameter = Parameter(distribution="q_uniform", min=low * q, max=(low + steps) * q, q=q)
    assert parameter.at(quantile) in [round(n * q, 2) for n in range(low, low + steps + 1)]
    assert type(parameter.at(quantile)) is type(q)


@given(st.integers(-9, 9), st.integers(1, 30), st.sampled_from([1, 0.1, 0.05]), st.integers(1, 4))
def test_a_stepped_grid_is_wandbs(low, width, unit, step):
    low, high, q = (round(count * unit, 2) for count in (low, low + width, step))
    grid = list(Parameter(distribution="q_uniform", min=low, max=high, q=q).grid())
    assert grid == np.arange(low, high, q).round(2).tolist()
    assert unit != 1 or {type(value) for value in grid} == {int}


def test_a_stepped_grid_starts_at_its_min_and_only_its_points_are_checked(ledger):
    for folder, high in (("a", 0.9), ("b", 1.05)):  # a lambda above 1 would be refused
        stepped = {"distribution": "q_uniform", "min": 0.1, "max": high, "q": 0.2}
        work(sweep := ledger(folder=folder, parameters={"rac.lambda": stepped}), formula)
        assert column(sweep, "rac.lambda") == [x for x in (0.1, 0.3, 0.5, 0.7, 0.9) if x < high]


def test_a_grid_that_began_with_other_steps_gets_all_its_points(ledger):
    stepped = {"rac.lambda": {"distribution": "q_uniform", "min": 0.1, "max": 0.9, "q": 0.2}}
    work(sweep := ledger("run_cap=1", parameters=stepped), formula)
    record = json.loads(sweep.path.read_bytes())
    record["trials"][0]["parameters"]["rac.lambda"] = 0.0  # as format 1 has it
    record["identity"]["rac.lambda"] = [0.4, 0.2, 0.8]
    sweep.path.write_text(json.dumps(record))
    work(sweep := ledger(parameters=stepped), formula)
    assert column(sweep, "rac.lambda") == [0.0, 0.1, 0.3, 0.5, 0.7]


def test_probabilities_weigh_the_values():
    parameter = Parameter(values=["a", "b", "c"], probabilities=[0.2, 0, 0.8])
    assert [parameter.at(quantile) for quantile in (0, 0.19, 0.21, 1)] == ["a", "a", "c", "c"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"early_terminate": {"type": "hyperband"}}, "cannot honour early_terminate"),
        ({"runcap": 3}, "Did you mean run_cap"),
        ({"program": "train.py"}, "program cannot be 'train.py'. Input should be 'dialsumm'"),
        (
            {"parameters": {"seed": {"distribution": "q_normal", "q": 0}}},
            r"seed.q cannot be 0[^:]* 0.$",
        ),
        ({"command": ["python", "train.py", "${args}"]}, "must run dialsumm train"),
        ({"command": ["dialsumm", "train", "${args_json}"]}, "cannot honour ..args_json"),
        ({"method": "bayes"}, "run_cap=20"),
        ({"metric": {"name": "best_validation/mean"}}, "metric.goal is missing"),
        ({"metric": {"name": "test/final/rouge1", "goal": "maximize"}}, "a validation score"),
        ({"parameters": {"rac.lamda": {"value": 1}}}, "Did you mean rac.lambda"),
        ({"parameters": {"rac.lambda": {"values": [0.5, 7]}}}, "rac.lambda cannot be '7'"),
        ({"parameters": {"rac.lambda": 0.5}}, "rac.lambda: give value"),
        ({"parameters": {"rac.lambda": {"min": 0.5}}}, "uniform needs max"),
        ({"parameters": {"output_dir": {"value": "x"}}}, "a folder of its own"),
        ({"parameters": ANY_LAMBDA}, "A grid cannot cover rac.lambda"),
        ({"parameters": {"seed": {"min": 0, "max": 10**9}}}, "over 10000 points"),
        ({"parameters": {"model.backbone": {"value": "lead3"}}}, "no validation score"),
        ({"parameters": {"data.name": {"value": "csds"}}}, "data.path=FOLDER"),
        (
            {"method": "random", "run_cap": 2, "parameters": {"seed": {"min": 1.0, "max": 9.0}}},
            "seed cannot be",
        ),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(ledger, tmp_path, keys, message):
    with pytest.raises(UserError, match=message):
        ledger(**keys)
    assert not (tmp_path / "out").exists()


def test_workers_share_a_grid_and_run_each_point_once(ledger):
    parameters = {"rac": {"parameters": {"lambda": {"values": [0.1, 0.3]}}}}
    parameters |= {"seed": {"min": 1, "max": 6}}
    workers, ran = [ledger(parameters=parameters) for _ in range(3)], []

    def slowly(arguments, folder):
        recipe = load_recipe(arguments[1], arguments[2:])
        ran.append((recipe.rac.lambda_, recipe.seed))
        time.sleep(0.02)
        formula(arguments, folder)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, workers, [slowly] * 3))
    assert sorted(ran) == [(share, seed) for share in (0.1, 0.3) for seed in range(1, 7)]
    assert column(workers[0], "score") == pytest.approx([40] * 6 + [50] * 6)


@pytest.mark.parametrize(("goal", "optimum"), [("maximize", 0.3), ("minimize", 1)])
def test_bayes_closes_in_on_the_goal(ledger, goal, optimum):
    metric, distances = {"name": "best_validation/rouge1", "goal": goal}, {}
    for method in ("bayes", "random"):
        sweep = ledger(
            folder=method, method=method, parameters=ANY_LAMBDA, metric=metric, run_cap=25
        )
        work(sweep, formula)
        distances[method] = fmean(abs(x - optimum) for x in column(sweep, "rac.lambda")[10:])
    assert distances["bayes"] < distances["random"] / 2


def test_a_sweep_ends_at_its_cap_its_target_or_its_last_new_point(ledger):
    work(sweep := ledger("run_cap=2", method="random"), formula)
    assert len(column(sweep, "score")) == 2
    work(sweep := ledger("run_cap=9", method="random"), formula)
    assert sorted(column(sweep, "rac.lambda")) == [0.1, 0.3, 0.9]
    metric = {"name": "best_validation/mean", "goal": "maximize", "target": 45}
    work(sweep := ledger(folder="target", metric=metric), formula)
    assert column(sweep, "rac.lambda") == [0.1, 0.3]


def test_a_failure_stays_recorded_until_it_is_retried(ledger):
    def failing(arguments, folder):
        return "No memory." if "rac.lambda=0.3" in arguments else formula(arguments, folder)

    work(ledger(), failing)
    work(sweep := ledger(), formula)
    assert column(sweep, "error") == [None, "No memory.", None]
    work(sweep, formula, retry=True)
    assert column(sweep, "state") == ["finished"] * 3


def test_another_sweeps_folder_is_refused(ledger, tmp_path):
    work(ledger("train.lr=1"), lambda *_: "Diverged.")
    work(sweep := ledger(), formula)  # nothing was there to keep
    before = sweep.path.read_bytes()
    with pytest.raises(UserError, match=r"another sweep. They differ in train\.lr"):
        ledger("train.lr=1e-3")
    with pytest.raises(UserError, match="differ in parameters"):
        ledger(parameters={"rac.lambda": {"values": [0.1]}})
    with pytest.raises(UserError, match="differ in data"):
        ledger(f"data.path={bundle.ROOT / 'dialsumm/data/sample/zh'}")
    with pytest.raises(UserError, match="no sweep's"):
        storage.write_record(tmp_path / "run" / "run.json", {})
        ledger(folder="run")
    assert sweep.path.read_bytes() == before


@pytest.mark.parametrize("change", [{"state": "done"}, {"score": math.nan}, {"number": None}])
def test_a_sweep_and_a_leaderboard_refuse_a_damaged_record_alike(ledger, change):
    work(sweep := ledger("run_cap=1"), formula)
    record = json.loads(sweep.path.read_bytes())
    record["trials"][0] |= change
    sweep.path.write_text(damaged := json.dumps(record))
    for read in (ledger, lambda: read_sweep(sweep.path, print)):
        with pytest.raises(UserError, match=f"is damaged: trials.{next(iter(change))} cannot be"):
            read()
    assert sweep.path.read_text() == damaged


def test_an_agents_trial_is_lean_and_has_its_own_folder(monkeypatch):
    monkeypatch.setenv("WANDB_SWEEP_ID", "abc")
    monkeypatch.setenv("DIALSUMM_OVERRIDES", "data.path='my data'")
    recipe = load_recipe("csds/bart", agent_overrides("xyz", ["--recipe=csds/pgn-rac"]))
    assert (recipe.name, recipe.data.path) == ("csds/pgn-rac", "my data")
    assert (recipe.output_dir, recipe.eval.metrics) == ("runs/sweeps/abc/xyz", ["rouge", "bleu"])
    with pytest.raises(UserError, match=r"The sweep sets data\.path"):
        agent_overrides("xyz", ["--data.path=other"])


def test_bundled_files_are_listed_shown_and_copied(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    listed = dict(line.split(maxsplit=1) for line in cli("recipes", "list").splitlines())
    for name in ("sweeps/lambda.yaml", "launch/zero2.yaml", "accelerate_config.yaml"):
        assert name in listed
        assert cli("recipes", "copy", name) == f"{name}\n"
        assert (tmp_path / name).read_bytes() == (bundle.ROOT / name).read_bytes()
        assert cli("recipes", "show", name) == (tmp_path / name).read_text("utf-8")
    with pytest.raises(SystemExit, match=r"Did you mean sweeps/lambda\.yaml"):
        cli("recipes", "show", "sweeps/lambda")
