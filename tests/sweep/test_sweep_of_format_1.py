import json

from dialsumm.runs.sweep_record import Trial
from dialsumm.sweep.ledger import Ledger
from dialsumm.sweep.plan import plan_sweep


def test_a_rewriters_sweep_that_named_it_as_a_backbone_goes_on(tmp_path):
    (file := tmp_path / "lr.yaml").write_text("method: grid\nparameters: {train.lr: {values: [1]}}")
    given = "recipe=custom/rewriter", "data.name=sample", f"output_dir={tmp_path / 'sweep'}"
    with Ledger(plan_sweep(str(file), given)).record() as record:
        record.trials.append(
            Trial(number=0, parameters={}, folder="a", state="finished", score=1.0)
        )
    stored = json.loads((ledger := tmp_path / "sweep/trials.json").read_bytes())
    stored["identity"]["model.backbone"] = stored["identity"].pop("system")
    ledger.write_text(json.dumps(stored))
    with Ledger(plan_sweep(str(file), given)).record() as record:
        assert [trial.score for trial in record.trials] == [1.0]
