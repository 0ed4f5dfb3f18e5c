"""What a run's folder holds, also while it trains."""

import json
from contextlib import suppress

from safetensors.torch import load_file


def weights(run):
    files = sorted(run.glob("model/**/*.safetensors"))
    assert files
    return {str(path.relative_to(run)): load_file(path) for path in files}


def curves(run):
    return [json.loads(line) for line in (run / "curves.jsonl").read_text().splitlines()]


def reached(run):
    with suppress(FileNotFoundError):
        return max((entry["step"] for entry in curves(run)), default=0)
    return 0


def saved(run):
    return max((int(path.name[5:]) for path in run.glob("checkpoints/step-*")), default=0)


def starts(run):
    return json.loads((run / "run.json").read_text())["starts"]
