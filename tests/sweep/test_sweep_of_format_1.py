import json

from dialsumm.runs.sweep_record import Trial
from dialsumm.sweep.ledger import Ledger
from dialsumm.sweep.plan import plan_sweep


def test_a_rewriters_sweep_that_named_it_as_a_backbone_goes_on(tmp_path):
    (file := tmp_path / "lr.yaml").write_text("method: grid\nparameters: {train.lr: {values: [1]}}")
    given = "recipe=custom/rewriter", "data.name=sample", f"output_dir={tmp_path / 'sweep'}"
    with Ledger(plan_sweep(str(file), given)).trials() as trials:
        trials.append(Trial(number=0, parameters={}, folder="a", state="finished", score=1.0))
    record = json.loads((ledger := tmp_path / "sweep/trials.json").read_bytes())
    record["identity"]["model.backbone"] = record["identity"].pop("system")
    ledger.write_text(json.dumps(record))
    with Ledger(plan_sweep(str(file), given)).trials() as trials:
        assert [trial.score for trial in trials] == [1.0]
