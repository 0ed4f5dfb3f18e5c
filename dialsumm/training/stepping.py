"""One optimiser step, with the same result however it is shared among processes and passes."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from math import ceil
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, distributed, nn, optim

from dialsumm import hardware
from dialsumm.config.training import TrainSettings
from dialsumm.data.batching import Trainable, share
from dialsumm.nn.graphs import Graphs
from dialsumm.training.distributed.gradients import FlatGradients, Gradients, start_alike
from dialsumm.training.distributed.processes import from_each
from dialsumm.training.optimizers import FRESH_STATE, make_optimizer, schedule

SCALER = ("scale", "_growth_tracker")  # what changes in fp16's loss scaler
GRAPHED_BYTES = 48  # for each weight: twice what it takes with its state and the graphs' copies


class Stepper:
    """In one process, or in several that each have the whole network (DDP)."""

    _graphs: Graphs | None = None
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
        self.gradients = Gradients(list(self.weights.values()))
        self._prepare(set(new_weights))

    def step(self, number: int, examples: Sequence[Trainable]) -> Tensor:
        """Take step `number`, from 0, and return this process's part of the mean loss.

        A step whose gradient is not finite changes nothing, and returns NaN.
        """
        loss = self.accumulate(number, examples)
        self.accelerator.unscale_gradients(self.optimizer)
        gradients = self.gradients.tensors
        norm = nn.utils.get_total_norm(gradients)
        excess = ((norm + 1e-6) / self.settings.max_grad_norm).clamp(min=1)
        self._set_rate(self.optimizer, number)

        finite, scaling = norm.isfinite(), self.accelerator.scaler is not None
        if self.optimizer.defaults["fused"] and not scaling:  # it clips and skips, with no wait
            self.optimizer.optimizer.grad_scale = excess
            self.optimizer.optimizer.found_inf = (~finite).float()
            self.optimizer.step()
        elif scaling or finite:  # under fp16 the scaler expects some overflows, and skips them
            torch._foreach_div_(gradients, excess)
            self.optimizer.step()
        self.gradients.clear()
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
        self.gradients.close()
        del self.gradients
        self._graphs = self.optimizer = None
        self.accelerator.free_memory()

    def _prepare(self, new: set[nn.Parameter]) -> None:
        device, weights = self.accelerator.device, list(self.weights.values())
        self.network.to(device)
        self.optimizer = self.accelerator.prepare(make_optimizer(weights, new, self.settings))
        if distributed.is_initialized():
            start_alike(weights)
            self.gradients = FlatGradients(weights)
        elif device.type == "cuda":
            needed = GRAPHED_BYTES * sum(weight.numel() for weight in weights)
            self._graphs = Graphs(self.budget // 2) if needed <= hardware.memory(device) else None

    def _pass(self, batch: Sequence[Trainable], progress: float, part: float, last: bool) -> Tensor:
        """Forward and backward, for `part` of the batch's loss."""
        with self.accelerator.autocast(), self._graphs.active() if self._graphs else nullcontext():
            loss = self.network(batch, progress).float() * part
        if last:
            self.gradients.expect_last()
        self.accelerator.backward(loss)
        if last:
            self.gradients.finish()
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
