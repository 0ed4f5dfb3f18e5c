import pytest

import tiny
from dialsumm.config.training import TrainSettings
from dialsumm.training.optimizers import make_optimizer, schedule


@pytest.mark.parametrize(
    ("name", "shares"),
    [
        ("linear", [0.5, 1, 1, 0.75, 0.5, 0.25]),
        ("inverse_sqrt", [0.5, 1, *((2 / n) ** 0.5 for n in (3, 4, 5, 6))]),
        ("constant", [0.5, 1, 1, 1, 1, 1]),
    ],
)
def test_schedules(name, shares):
    settings = TrainSettings(schedule=name, warmup_steps=2)
    assert [schedule(n, 6, settings) for n in range(6)] == shares


def test_bertabs_has_a_learning_rate_for_each_half(bert):
    network, settings = tiny.network(bert, "bertabs"), TrainSettings(lr=1, new_lr=10)
    groups = make_optimizer(network.parameters(), set(network.new_weights()), settings).param_groups
    peaks = {weight: group["peak_lr"] for group in groups for weight in group["params"]}
    for name, weight in network.named_parameters():
        assert peaks[weight] == (1 if name.startswith("encoder.") else 10)
