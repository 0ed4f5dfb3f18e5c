"""One optimiser step, with the same result however it is shared among processes and passes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from math import ceil
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn, optim

from dialsumm import hardware
from dialsumm.data.batching import Trainable, share
from dialsumm.settings.training import TrainSettings
from dialsumm.tensors.graphs import Graphs
from dialsumm.training.optimizers import FRESH_STATE, make_optimizer, schedule
from dialsumm.training.processes import from_each

SCALER = ("scale", "_growth_tracker")  # what changes in fp16's loss scaler
GRAPHED_BYTES = 48  # for each weight: twice what it takes with its state and the graphs' copies


class Stepper:
    """In one process, or under DDP."""

    _prepared: Any
    optimizer: Any

    def __init__(
        self,
        accelerator: Accelerator,
        network: nn.Module,
        settings: TrainSettings,
        steps: int,
        seed: int,
        new_weights: Iterable[nn.Parameter] = (),
    ) -> None:
        """`network(examples, progress)` is the summed loss. `new_weights` get `train.new_lr`."""
        self.accelerator, self.settings, self.steps, self.seed = accelerator, settings, steps, seed
        budget = settings.micro_batch_tokens or hardware.training_tokens(accelerator.device)
        self.budget = min(from_each(accelerator, budget))  # unlike GPUs must split a step alike
        self.network = network.train()
        self.weights = {name: x for name, x in network.named_parameters() if x.requires_grad}
        self._prepare(set(new_weights))

    def step(self, number: int, examples: Sequence[Trainable]) -> Tensor:
        """Take step `number`, from 0, and return this process's part of the mean loss.

        A step whose gradient is not finite changes nothing, and returns NaN.
        """
        loss = self.accumulate(number, examples)
        norm = self.accelerator.clip_grad_norm_(self.weights.values(), self.settings.max_grad_norm)
        self._set_rate(self.optimizer, number)

        finite, scaling = norm.isfinite(), self.accelerator.scaler is not None
        if scaling:  # under fp16 the scaler expects some overflows, and skips them itself
            self.optimizer.step()
        elif self.optimizer.defaults["fused"]:  # it reads the flag on the device, with no wait
            self.optimizer.optimizer.found_inf = (~finite).float()
            self.optimizer.step()
        elif finite:
            self.optimizer.step()
        self.optimizer.zero_grad()
        return loss if scaling else loss.where(finite, torch.nan)

    def accumulate(self, number: int, examples: Sequence[Trainable]) -> Tensor:
        """The gradient of the loss over the whole step's count of tokens."""
        rank, ranks = self.accelerator.process_index, self.accelerator.num_processes
        self._seed_dropout(number, rank)
        terms = sum(example.loss_terms for example in examples)
        batches = share(examples, rank, ranks, ceil(self.budget / self.settings.copies))

        losses = []
        for batch in batches:
            # An idle process must still join the others' exchange of gradients.
            part, last = 1 / terms if batch else 0, batch is batches[-1]
            losses.append(self._pass(batch or examples[:1], number / self.steps, part, last))
        return torch.stack(losses).sum()

    def gather(self) -> None:
        """Until the next step, `network` is whole, up to date and on the device. All must call."""

    def state(self) -> dict[str, Tensor]:
        """The optimiser's, by `weight:key` under any strategy. All must call; the first gets it."""
        if not self.accelerator.is_main_process:
            return {}
        state = {
            f"{name}:{key}": value.cpu()
            for name, weight in self.weights.items()
            for key, value in self.optimizer.state.get(weight, {}).items()
        }
        if scaler := self.accelerator.scaler:
            state |= {key: torch.tensor(scaler.state_dict()[key]) for key in SCALER}
        return state

    def load_state(self, state: dict[str, Tensor]) -> None:
        names = {weight: name for name, weight in self.weights.items()}
        order = [names[x] for group in self.optimizer.param_groups for x in group["params"]]
        keys = ("step", *FRESH_STATE[self.settings.optimizer])
        entries = {
            index: {key: state[f"{name}:{key}"].clone() for key in keys}
            for index, name in enumerate(order)
            if f"{name}:step" in state
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": entries})
        if (scaler := self.accelerator.scaler) and "scale" in state:
            scaler.load_state_dict(scaler.state_dict() | {key: state[key].item() for key in SCALER})

    def close(self) -> None:
        """Free the device for the next network. This one is left as `gather` leaves it."""
        self._prepared = self.optimizer = None
        self.accelerator.free_memory()

    def _prepare(self, new: set[nn.Parameter]) -> None:
        graphs = Graphs(self.budget // 2).active if self._can_replay() else nullcontext
        shell = Shell(self.network.to(self.accelerator.device), graphs)
        optimizer = make_optimizer(self.weights.values(), new, self.settings)
        self._prepared, self.optimizer = self.accelerator.prepare(shell, optimizer)

    def _can_replay(self) -> bool:
        """A graph hands over all its gradients at once, and DDP could exchange none meanwhile."""
        device, alone = self.accelerator.device, self.accelerator.num_processes == 1
        needed = GRAPHED_BYTES * sum(weight.numel() for weight in self.weights.values())
        return alone and device.type == "cuda" and needed <= hardware.memory(device)

    def _pass(self, batch: Sequence[Trainable], progress: float, part: float, last: bool) -> Tensor:
        """Forward and backward, for `part` of the batch's loss."""
        with nullcontext() if last else self.accelerator.no_sync(self._prepared):
            loss = self._prepared(batch, progress) * part
            self.accelerator.backward(loss * self.accelerator.num_processes)  # undoes their mean
        return loss.detach()

    def _set_rate(self, optimizer: optim.Optimizer, number: int) -> None:
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * schedule(number, self.steps, self.settings)

    def _seed_dropout(self, number: int, rank: int) -> None:
        """From the step's number, so that a resumed run needs no generator's state."""
        seed = int(np.random.SeedSequence([self.seed, number, rank]).generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if self.accelerator.device.type == "cuda":
            torch.cuda.manual_seed(seed)


class Shell(nn.Module):
    """Accelerate patches the module that it prepares. This takes the patch, not the network."""

    def __init__(
        self, network: nn.Module, context: Callable[[], AbstractContextManager] = nullcontext
    ) -> None:
        super().__init__()
        self.network, self.context = network, context

    def forward(self, examples: Sequence[Trainable], progress: float) -> Tensor:
        with self.context():
            return self.network(examples, progress)
