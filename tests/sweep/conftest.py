import json

import pytest

from dialsumm.sweep.ledger import Ledger
from dialsumm.sweep.plan import plan_sweep

LAMBDAS = {"rac.lambda": {"values": [0.1, 0.3, 0.9]}}


@pytest.fixture
def ledger(tmp_path):
    """Opens a sweep of sample/bart. Keyword arguments are keys of its file."""

    def open_(*overrides, folder="out", **keys):
        file = tmp_path / "mine.yaml"
        file.write_text(json.dumps({"method": "grid", "parameters": LAMBDAS} | keys))
        own = ["recipe=sample/bart", f"output_dir={tmp_path / folder}", *overrides]
        return Ledger(plan_sweep(str(file), own))

    return open_
