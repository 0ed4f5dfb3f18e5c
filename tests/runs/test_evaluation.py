"""`evaluate`: a trained model, scored as a run scores it."""

import json
import shutil
from types import SimpleNamespace

import pytest

import dialsumm
import tiny
from dialsumm import UserError
from dialsumm.models.card import Card
from dialsumm.runs.reports.results import write_leaderboard
from dialsumm_eval import REGISTRY, Measurement, Metric
from tiny import STORED, contents

DATA = tiny.SAMPLE / "en"
QUICK = {"eval.metrics": "rouge", "decode.max_tokens": 8, "decode.beams": 1}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch, untrainable):
    monkeypatch.chdir(tmp_path)


def write(path, dialogues):
    rows = ({"dialogue": str(each), "summary": each.summaries["final"][0]} for each in dialogues)
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def predictions(folder):
    return (folder / "predictions" / "test.jsonl").read_text()


@pytest.mark.parametrize("run", ["rac", "both", "rewritesum", "sweep/trial-000"])
def test_a_releases_run_gets_its_own_scores_on_its_own_data(run):
    before = contents(STORED / run)
    found = dialsumm.evaluate(STORED / run, "sample")
    own = tiny.metrics(STORED / run)["details"]
    for role, scores in found.scores.items():
        assert scores == pytest.approx(own[role]["checkpoint_scores"][0])
    assert found.scores.keys() == own.keys()
    assert predictions(found.path) == predictions(STORED / run)
    assert contents(STORED / run) == before
    assert not {"model", "checkpoints"} & {path.name for path in found.path.iterdir()}


def test_it_is_a_row_beside_the_run_and_repeats_no_work(cli, trained, tmp_path, caplog):
    printed = cli("evaluate", trained, "sample")
    folder = tmp_path / "runs/evaluations/sample/bart/sample"
    [board], _ = write_leaderboard([trained, folder], tmp_path / "board")
    run, again = sorted(board.rows, key=lambda row: row.label)
    assert (run.label, again.label) == ("sample/bart", "sample/bart (evaluation=true)")
    assert again.scores == run.scores and again.scores["rouge1"] > 10 and again.cost is None

    before = contents(folder)
    assert cli("evaluate", trained, "sample") == printed
    assert contents(folder) == before and "gone" not in caplog.text
    with pytest.raises(SystemExit, match="an evaluation of"):
        cli("train", folder / "recipe.yaml")
    with pytest.raises(UserError, match=f"Its model is {trained}"):
        dialsumm.load(folder)


def test_a_test_set_alone_is_scored_whole_with_its_overlap(trained, tmp_path):
    seen, unseen = tiny.ENGLISH[:2], dialsumm.read(DATA / "val.jsonl")[:3]
    found = dialsumm.evaluate(trained, write(tmp_path / "mine.jsonl", seen + unseen), QUICK)
    assert found.path == tmp_path / "runs/evaluations/sample/bart/mine"
    details = found.metrics[0]["details"]["final"]
    assert (details["count"], details["overlap"]) == (5, 2)  # the run's own data.max_eval is 4
    assert details["cut_summaries"] == 5 and "trained on 2 of these" in repr(found)


def test_a_test_set_that_a_run_drew_is_drawn_again(bart, tmp_path):
    pooled = write(tmp_path / "all.jsonl", tiny.ENGLISH[:30])
    options = {"data.path": pooled, "data.split_seed": 3, "system": "lead3", "output_dir": "run"}
    run = dialsumm.train("custom/bart", options | QUICK)
    assert dialsumm.evaluate(run, "all.jsonl").scores == run.scores

    def examples(name, **more):
        found = dialsumm.evaluate(bart, pooled, QUICK | {"name": name} | more)
        return [json.loads(line)["id"] for line in predictions(found.path).splitlines()]

    drawn = [json.loads(line)["id"] for line in predictions(run.path).splitlines()]
    assert examples("drawn", **{"data.split_seed": 3}) == drawn
    assert len(examples("whole")) == 30 > len(drawn)


def test_a_runs_data_is_known_where_it_has_moved(tmp_path):
    run = shutil.copytree(STORED / "rac", tmp_path / "rac")
    recipe = (run / "recipe.yaml").read_text()
    (run / "recipe.yaml").write_text(recipe.replace("  path:\n", "  path: gone\n"))
    assert (run / "recipe.yaml").read_text() != recipe
    options = QUICK | {"data.max_eval": 2}
    assert dialsumm.evaluate(run, DATA, options).metrics[0]["overlap"] == {"test": 0}
    assert (
        "overlap"
        not in dialsumm.evaluate(run, DATA / "val.jsonl", options | {"name": "x"}).metrics[0]
    )


def test_a_runs_data_is_known_by_its_content_alone(tmp_path, monkeypatch):
    write(tmp_path / "all.jsonl", tiny.ENGLISH[:30])
    options = {"data.path": "all.jsonl", "data.max_eval": 2, "data.encoding": "utf-8"}
    run = dialsumm.train("custom/bart", options | QUICK | {"system": "lead3"})
    monkeypatch.chdir(write(tmp_path / "away/all.jsonl", tiny.ENGLISH[1:30]).parent)
    assert dialsumm.evaluate(run, shutil.copy("../all.jsonl", "copy.jsonl")).scores == run.scores

    held = write(tmp_path / "held.jsonl", dialsumm.read("copy.jsonl", "test"))
    for data, count, has_options in ((held, 3, True), ("all.jsonl", 29, False)):
        found = dialsumm.evaluate(run, data)
        assert found.metrics[0]["details"]["final"]["count"] == count
        assert ("utf-8" in (found.path / "recipe.yaml").read_text()) == has_options


def test_tuned_seeds_stay_one_row_apart_from_a_search_that_is_given(tmp_path):
    options = QUICK | {"system": "lead3", "seed": [1, 2], "tune.beams": [1, 2]}
    for beams, run in enumerate(dialsumm.train("sample/bart", options).runs, 1):
        card = Card.of(run / "model")
        decode = card.decode.model_copy(update={"beams": beams})  # as tuning leaves it
        card.model_copy(update={"decode": decode}).save(run / "model")
        dialsumm.evaluate(run, "sample", {"output_dir": f"all/tuned-{beams}"})
        dialsumm.evaluate(run, "sample", {"output_dir": f"all/given-{beams}", "decode.beams": 1})
    [board], _ = write_leaderboard([tmp_path / "all"], tmp_path / "board")
    assert [row.notes for row in board.rows] == [["mean of 2 seeds"]] * 2
    assert "decode.beams=1" in {row.variant for row in board.rows}


def test_a_metric_that_is_dropped_takes_its_options_along(tmp_path, monkeypatch):
    class Fixed(Metric):
        fixed_at: int = 1
        headings = {"fixed": "Fixed"}  # noqa: RUF012

        def measure(self, corpus, loaded):
            return Measurement({"fixed": [(self.fixed_at, 100)] * len(corpus.predictions)}, {})

    monkeypatch.setitem(REGISTRY._added, "fixed", SimpleNamespace(load=lambda: Fixed))
    options = {"system": "lead3", "eval.metrics": "rouge,fixed", "eval.options.fixed_at": 2}
    run = dialsumm.train("sample/bart", options)

    def fixed(name, more):
        return dialsumm.evaluate(run, "sample", {"name": name} | more).scores["final"].get("fixed")

    assert fixed("kept", {}) == 2
    assert fixed("dropped", {"eval.metrics": "rouge"}) is None
    assert fixed("one", {"eval.options.fixed_at": None}) == 1
    assert fixed("all", {"eval.options": None}) == 1


def test_a_copied_export_is_named_after_the_folder_above(trained, tmp_path):
    found = dialsumm.evaluate(shutil.copytree(trained / "model", "x/model"), "sample", QUICK)
    assert found.path == tmp_path / "runs/evaluations/x/sample"


def test_objects_are_refused_with_what_to_give(trained):
    with pytest.raises(UserError, match=r"a run's folder.* type Summarizer"):
        dialsumm.evaluate(dialsumm.load(trained), "sample")
    with pytest.raises(UserError, match=r"the data as a file.* type list"):
        dialsumm.evaluate(trained, list(tiny.ENGLISH))
    with pytest.raises(UserError, match=r"only names.* len .*dialsumm_eval\.score"):
        dialsumm.evaluate(trained, "sample", {"eval.metrics": ["rouge", len]})


def test_data_without_summaries_is_called_so(trained, tmp_path):
    (tmp_path / "talk.txt").write_text("Ann: Hello.\nBob: Hi.\n")
    with pytest.raises(UserError, match="have no summaries"):
        dialsumm.evaluate(trained, "talk.txt")


def test_seeds_of_one_system_stay_one_row(tmp_path):
    options = QUICK | {"system": "lead3", "seed": [1, 2]}
    for run in dialsumm.train("sample/bart", options).runs:
        dialsumm.evaluate(run / "model", DATA / "val.jsonl")
    [board], _ = write_leaderboard([tmp_path / "runs/evaluations"], tmp_path / "board")
    assert [row.notes for row in board.rows] == [["mean of 2 seeds"]]


def test_a_long_dialogue_is_cut_as_in_a_run(trained, tmp_path):
    start = tiny.ENGLISH[0]
    longer = dialsumm.Dialogue("", start.turns + tiny.ENGLISH[1].turns, start.summaries)
    data = write(tmp_path / "long.jsonl", [start, longer])
    options = {"data.max_source_tokens": 32, "eval.metrics": "rouge"}
    found = dialsumm.evaluate(trained / "model", data, options)
    first, second = (found.path / "predictions/test.final.txt").read_text().splitlines()
    assert first == second and found.metrics[0]["details"]["final"]["cut_dialogues"] == 2


def test_the_search_is_tuned_on_validation_alone(bart):
    options = QUICK | {"data.max_eval": 2, "tune.beams": [1, 2]}
    [tuning] = (x["tuning"] for x in dialsumm.evaluate(bart, DATA, options).metrics[0]["training"])
    assert sorted(each["decode"]["beams"] for each in tuning) == [1, 2]
    with pytest.raises(UserError, match=r"Set data\.validation"):
        dialsumm.evaluate(bart, DATA / "test.jsonl", options | {"name": "alone"})
    options |= {"name": "alone", "data.validation": DATA / "val.jsonl"}
    found = dialsumm.evaluate(bart, DATA / "test.jsonl", options)
    assert found.metrics[0]["training"][0]["tuning"] == tuning


def test_each_role_keeps_its_own_model_and_search(bart, tmp_path):
    for role, limit in (("user", 3), ("agent", 6)):
        card = {"format": 2, "roles": [role], "decode": {"max_tokens": limit, "beams": 1}}
        home = shutil.copytree(bart, tmp_path / "pair" / role)
        (home / "dialsumm.json").write_text(json.dumps(card))
    options = {"eval.metrics": "rouge", "data.max_eval": 2}
    found = dialsumm.evaluate("pair", "sample", options)
    dialogues = [x for x in dialsumm.read(DATA / "test.jsonl")[:2] if "user" in x.summaries]
    for role in ("user", "agent"):
        written = (found.path / f"predictions/test.{role}.txt").read_text().splitlines()
        assert written == dialsumm.load("pair").summarize(dialogues, role)
    with pytest.raises(UserError, match="has the roles agent, user"):
        dialsumm.evaluate("pair", "sample", options | {"data.roles": "final", "name": "other"})


def test_a_folder_is_not_reused_for_other_weights(bart, trained, tmp_path):
    options = QUICK | {"data.max_eval": 2}
    shutil.copytree(bart, "mine")
    dialsumm.evaluate("mine", "sample", options)
    shutil.copy(trained / "model" / "model.safetensors", "mine")
    with pytest.raises(UserError, match="another model"):
        dialsumm.evaluate("mine", "sample", options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rac sample train.lr=1", "not train.lr"),
        ("rac sample decode.beam=1", "Did you mean decode.beams"),
        ("rac sample eval.metrics=rogue", "cannot be 'rogue'"),
        ("rac sample eval.options.nothing=1", "Unknown option"),
        ("rac sample eval.options.protocol=zh", "Set eval.protocol"),
        ("rac sample eval.options.device=cpu", "not for device"),
        ("sweep sample", "each trial. Name one, such as sweep/trial-000"),
        ("rac/predictions sample eval.metrics=bertscore", "no config.json"),
        ("rac sample output_dir=rac", "outside it"),
        ("rac sample output_dir=rac/more", "outside it"),
        ("rac/model sample output_dir=rac", "outside it"),
        ("rac sample output_dir=both", "Set another output_dir"),
        ("rac missing.jsonl", "missing.jsonl"),
        ("rac csds", "not bundled"),
        ("runs/missing sample", "no such folder"),
        ("stopped sample", "no model yet"),
    ],
)
def test_a_mistake_is_refused_and_changes_nothing(cli, stored, arguments, message):
    before = contents(stored)
    with pytest.raises(SystemExit, match=message):
        cli("evaluate", *arguments.split())
    assert contents(stored) == before


@pytest.mark.slow
def test_two_processes_give_the_runs_own_scores(trained, tmp_path):
    done = tiny.launch("-m", "dialsumm", "evaluate", trained, "sample", "output_dir=two")
    assert done.stdout.count("sample/bart") == 1
    assert tiny.metrics(tmp_path / "two")["test"] == tiny.metrics(trained)["test"]
    assert json.loads((tmp_path / "two/run.json").read_bytes())["starts"][0]["processes"] == 2
