import json

import pytest

import tiny
from dialsumm import UserError
from dialsumm.runs.folder import RunFolder
from dialsumm.runs.records import ExampleFile, Metrics, RunRecord
from dialsumm.runs.reports.finished import FinishedRun
from dialsumm.training.curves import Progress

KINDS = {
    "metrics.json": Metrics,
    "run.json": RunRecord,
    "progress.json": Progress,
    "examples.json": ExampleFile,
}


@pytest.mark.parametrize("name", KINDS)
def test_reading_and_writing_loses_nothing(name, trained, tmp_path):
    old, new = list(tiny.STORED.rglob(name)), list(trained.rglob(name))
    assert old and new
    for path in old + new:
        KINDS[name].read(path).write(copy := tmp_path / name)
        assert json.loads(copy.read_bytes()) == json.loads(path.read_bytes()) | {"format": 2}


def test_the_leaderboard_is_told_how_to_show_each_score(trained):
    [entry] = FinishedRun(RunFolder(trained), "run").entries
    assert entry.legend.keys() == entry.scores.keys()
    assert entry.legend["rouge1"].metric == "rouge"


def test_damage_is_named_by_its_key(trained, tmp_path):
    metrics = tiny.metrics(trained)
    metrics["details"]["final"]["count"] = "many"
    (tmp_path / "metrics.json").write_text(json.dumps(metrics))
    with pytest.raises(UserError, match=r"damaged: details\.final\.count cannot be 'many'"):
        RunFolder(tmp_path).read_metrics()
