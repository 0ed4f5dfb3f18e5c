"""One optimiser step, with the same result however it is shared among processes and passes."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from dialsumm import hardware
from dialsumm.data.batching import Trainable, share
from dialsumm.settings import TrainSettings


class Stepper:
    def __init__(
        self,
        accelerator: Accelerator,
        network: nn.Module,
        settings: TrainSettings,
        steps: int,
        seed: int,
    ) -> None:
        self.accelerator, self.settings, self.steps, self.seed = accelerator, settings, steps, seed
        self.budget = settings.micro_batch_tokens or hardware.training_tokens(accelerator.device)
        self.weights = list(network.to(accelerator.device).parameters())
        self.network, self.optimizer = accelerator.prepare(
            _Shell(network), _adamw(self.weights, settings)
        )
        self.network.train()

    def step(self, number: int, examples: Sequence[Trainable]) -> Tensor:
        """Take step `number`, from 0, and return this process's part of the mean loss.

        A step whose gradient is not finite changes nothing, and returns NaN. Nothing here waits
        for the device.
        """
        loss = self.accumulate(number, examples)
        norm = self.accelerator.clip_grad_norm_(self.weights, self.settings.max_grad_norm)
        if self.accelerator.scaler is None:  # under fp16 the scaler skips such steps
            self.optimizer.optimizer.found_inf = (~norm.isfinite()).float()
            loss = loss.where(norm.isfinite(), torch.nan)
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate(number, self.steps, self.settings)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss

    def accumulate(self, number: int, examples: Sequence[Trainable]) -> Tensor:
        """The gradient of the loss over the whole step's count of tokens."""
        rank, ranks = self.accelerator.process_index, self.accelerator.num_processes
        self._seed_dropout(number, rank)
        terms = sum(example.loss_terms for example in examples)
        batches = share(examples, rank, ranks, self.budget)

        losses = []
        for batch in batches:
            with nullcontext() if batch is batches[-1] else self.accelerator.no_sync(self.network):
                # An idle process must still join the others' exchange of gradients.
                loss = self.network(batch) / terms if batch else self.network(examples[:1]) * 0
                self.accelerator.backward(loss * ranks)  # undoes DDP's mean over processes
            losses.append(loss.detach())
        return torch.stack(losses).sum()

    def _seed_dropout(self, number: int, rank: int) -> None:
        """From the step's number, so that a resumed run needs no generator's state."""
        seed = int(np.random.SeedSequence([self.seed, number, rank]).generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if self.accelerator.device.type == "cuda":
            torch.cuda.manual_seed(seed)


def learning_rate(number: int, steps: int, settings: TrainSettings) -> float:
    """A linear rise over the warm-up, then a linear fall towards zero."""
    if number < settings.warmup_steps:
        return settings.lr * (number + 1) / settings.warmup_steps
    return settings.lr * (steps - number) / (steps - settings.warmup_steps)


def _adamw(weights: list[nn.Parameter], settings: TrainSettings) -> torch.optim.Optimizer:
    """Biases and norms do not decay."""
    groups = [
        {"params": [w for w in weights if w.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, lr=settings.lr, fused=True)


class _Shell(nn.Module):
    """Accelerate patches the module that it prepares. This takes the patch, not the network."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, examples: Sequence[Trainable]) -> Tensor:
        return self.network(examples)
