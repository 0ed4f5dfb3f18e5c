"""Optimisers, and the learning rate over a run."""

from collections import defaultdict
from collections.abc import Container, Iterable

from torch import nn, optim

from dialsumm.config.training import TrainSettings

# What each optimiser keeps for each element of a weight, and what that starts as.
FRESH_STATE = {"adamw": {"exp_avg": 0.0, "exp_avg_sq": 0.0}, "adagrad": {"sum": 0.1}}


def make_optimizer(
    weights: Iterable[nn.Parameter], new: Container[nn.Parameter], settings: TrainSettings
) -> optim.Optimizer:
    """Each group has its `peak_lr`. Biases and norms do not decay."""
    members = defaultdict(list)
    for weight in weights:
        peak = settings.new_lr if settings.new_lr and weight in new else settings.lr
        members[peak, settings.weight_decay * (weight.ndim > 1)].append(weight)
    groups = [
        {"params": params, "peak_lr": peak, "weight_decay": decay}
        for (peak, decay), params in members.items()
    ]
    if settings.optimizer == "adagrad":
        return optim.Adagrad(groups, initial_accumulator_value=FRESH_STATE["adagrad"]["sum"])
    return optim.AdamW(groups, fused=True)


def schedule(number: int, steps: int, settings: TrainSettings) -> float:
    """The share of the peak learning rate at step `number`, from 0. The warm-up is linear."""
    warmup = settings.warmup_steps
    if number < warmup:
        return (number + 1) / warmup
    if settings.schedule == "linear":
        return (steps - number) / (steps - warmup)
    if settings.schedule == "inverse_sqrt":
        return (max(warmup, 1) / (number + 1)) ** 0.5
    return 1.0
