"""Steps under DeepSpeed's ZeRO (Rajbhandari et al., 2020).

DeepSpeed trains a copy of the network. The network itself waits on the CPU, whole and unpatched,
and takes the copy's weights when it is to be validated or saved. As under DDP the weights stay
in fp32, and a lower precision is autocast.
"""

import logging
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from functools import cached_property
from typing import Any

import deepspeed
import torch
from deepspeed import utils
from torch import Tensor, nn

from dialsumm.data.batching import Trainable
from dialsumm.training.distributed.launcher import Zero
from dialsumm.training.optimizers import FRESH_STATE, make_optimizer
from dialsumm.training.stepping import Stepper

log = logging.getLogger(__name__)

BUCKET = 50_000_000  # elements in one exchange


class ZeroStepper(Stepper):
    _gathered: bool  # whether the network has the copy's weights

    def __init__(self, zero: Zero, lockstep: bool, *arguments: Any) -> None:
        if zero.stage == 3 and not lockstep:
            log.info("This network's calls depend on its batch, so it trains under ZeRO-2.")
            zero = zero._replace(stage=2, offload_weights=False)
        self.zero = zero
        super().__init__(*arguments)

    def step(self, number: int, examples: Sequence[Trainable]) -> Tensor:
        if self._gathered:
            self.network.cpu()
            self._gathered = False
        loss = self.accumulate(number, examples)
        self._set_rate(self._engine.optimizer, number)
        self._engine.step()  # it clips, and skips a gradient that is not finite
        return loss if self._engine.was_step_applied() else loss * torch.nan

    @torch.no_grad()
    def gather(self) -> None:
        self.network.to(self.accelerator.device)
        if not self._gathered:
            for name, shard in self._shards().items():
                self.weights[name].copy_(utils.safe_get_full_fp32_param(shard))
            self._gathered = True

    def state(self) -> dict[str, Tensor]:
        count = next(iter(self._engine.optimizer.optimizer.state.values()))["step"]
        state: dict[str, Tensor] = {}
        for name, shard in self._shards().items():
            for key in FRESH_STATE[self.settings.optimizer]:
                whole = utils.safe_get_full_optimizer_state(shard, key)
                if self.accelerator.is_main_process:
                    state |= {f"{name}:{key}": whole.cpu(), f"{name}:step": count.cpu().clone()}
        return state

    def load_state(self, state: dict[str, Tensor]) -> None:
        count = max(value for key, value in state.items() if key.endswith(":step"))
        for entry in self._engine.optimizer.optimizer.state.values():
            entry["step"].copy_(count)
        for name, shard in self._shards().items():
            for key in FRESH_STATE[self.settings.optimizer]:
                if (whole := state.get(f"{name}:{key}")) is not None:
                    self._load_part(shard, key, whole)

    def close(self) -> None:
        self.gather()
        if engine := vars(self).pop("_engine", None):
            engine.destroy()
        super().close()

    def _prepare(self, new: set[nn.Parameter]) -> None:
        self._new = [name for name, weight in self.weights.items() if weight in new]
        self._gathered = True

    def _pass(self, batch: Sequence[Trainable], progress: float, part: float, last: bool) -> Tensor:
        loss = self._engine(batch, progress) * part
        self._engine.backward(loss * self.accelerator.num_processes)
        return loss.detach()

    @cached_property
    def _engine(self) -> Any:
        """Made at its first use, from the weights that the network has by then."""
        if self.accelerator.device.type == "cpu":  # Gloo does without the op that it would compile
            deepspeed.ops.__compatible_ops__ = {}
        utils.logger.setLevel(logging.ERROR)  # the loop reports skipped steps itself
        warnings.filterwarnings("ignore", r"`torch\.distributed\.\w+` is deprecated", FutureWarning)
        copy = deepcopy(self.network.cpu())
        weights = {name: copy.get_parameter(name) for name in self.weights}
        new = {weights[name] for name in self._new}
        engine, *_ = deepspeed.initialize(
            model=_Autocast(copy, self.accelerator.autocast),
            optimizer=make_optimizer(weights.values(), new, self.settings),
            config=self._config(weights.values()),
        )
        self._start_state(engine.optimizer)
        return engine

    def _config(self, weights: Iterable[nn.Parameter]) -> dict[str, Any]:
        zero, bucket = self.zero, min(BUCKET, sum(weight.numel() for weight in weights))
        sharding: dict[str, Any] = {"stage": zero.stage, "reduce_bucket_size": bucket}
        if zero.stage == 3:  # weights this small stay whole
            sharding["stage3_param_persistence_threshold"] = bucket // 1000
        host = {"device": "cpu", "pin_memory": self.accelerator.device.type == "cuda"}
        sharding |= {"offload_optimizer": host} if zero.offload_optimizer else {}
        sharding |= {"offload_param": host} if zero.offload_weights and zero.stage == 3 else {}
        return {
            "zero_optimization": sharding,
            "gradient_clipping": self.settings.max_grad_norm,
            "managed_gradient_accumulation": False,  # a step has as many passes as it needs
            "train_micro_batch_size_per_gpu": 1,  # required, and used for nothing
            "zero_allow_untested_optimizer": True,
            "zero_force_ds_cpu_optimizer": False,  # torch's is fused too, and needs no compiler
        }

    def _start_state(self, sharded: Any) -> None:
        """DeepSpeed leaves this to the first step, and until then can neither give nor take any."""
        optimizer, third = sharded.optimizer, self.zero.stage == 3
        fresh = FRESH_STATE[self.settings.optimizer]
        optimizer.state.clear()
        for flat in (
            sharded.fp32_partitioned_groups_flat
            if third
            else sharded.single_partition_of_fp32_groups
        ):
            state = {key: torch.full_like(flat, value) for key, value in fresh.items()}
            device = flat.device if optimizer.defaults["fused"] else "cpu"
            optimizer.state[flat] = {**state, "step": torch.zeros((), device=device)}
        if not third:
            sharded._lazy_init_hp_params_optimizer_state()

    def _shards(self) -> dict[str, nn.Parameter]:
        return {name: self._engine.module.network.get_parameter(name) for name in self.weights}

    def _load_part(self, shard: Any, key: str, whole: Tensor) -> None:
        if self.zero.stage < 3:
            utils.safe_set_full_optimizer_state(shard, whole, key)
            return
        # At stage 3 that function fails on a weight that the processes do not divide evenly.
        part, rank = torch.zeros(shard.ds_tensor.numel()), self.accelerator.process_index
        own = whole.flatten()[rank * len(part) : (rank + 1) * len(part)]
        part[: len(own)] = own
        utils.safe_set_local_optimizer_state(shard, part, key)


class _Autocast(nn.Module):
    """The engine undoes an autocast from outside."""

    def __init__(self, network: nn.Module, context: Callable[[], AbstractContextManager]) -> None:
        super().__init__()
        self.network, self.context = network, context

    def forward(self, examples: Sequence[Trainable], progress: float) -> Tensor:
        with self.context():
            return self.network(examples, progress)
