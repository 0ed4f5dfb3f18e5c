"""Sweeps in which a formula stands in for training."""

import json

from dialsumm import storage
from dialsumm.config.recipe import split_override

SHORT = ["data.max_train=8", "train.max_steps=2", "train.batch_size=4"]  # for a real trial


def formula(arguments, folder):
    given = dict(map(split_override, arguments[2:]))
    best = [{"scores": {"rouge1": 50 - 50 * abs(float(given["rac.lambda"]) - 0.3)}}]
    storage.write_record(folder / "metrics.json", {"training": [{"best": best}]})


def column(ledger, key):
    trials = json.loads(ledger.path.read_bytes())["trials"]
    return [(trial | trial["parameters"])[key] for trial in trials]
