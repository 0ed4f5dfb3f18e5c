"""Sweeps in which a formula stands in for training."""

import json

from dialsumm.config.recipe import split_override
from dialsumm.runs.records import Metrics, TrainingRecord

SHORT = ["data.max_train=8", "train.max_steps=2", "train.batch_size=4"]  # for a real trial


def formula(arguments, folder):
    given = dict(map(split_override, arguments[2:]))
    scores = {"rouge1": 50 - 50 * abs(float(given["rac.lambda"]) - 0.3)}
    training = TrainingRecord.start(best=[{"step": 1, "epoch": 1, "scores": scores}])
    tested = {"test": {"all": scores}, "unchanged": {"all": scores}}  # the least that is whole
    Metrics(**tested, training=[training]).write(folder / "metrics.json")


def column(ledger, key):
    trials = json.loads(ledger.path.read_bytes())["trials"]
    return [(trial | trial["parameters"])[key] for trial in trials]
