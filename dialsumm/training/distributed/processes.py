"""The processes of a run: starting them, and sharing work among them."""

import atexit
import logging
import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache
from typing import Any

import psutil
import torch
from accelerate import Accelerator
from accelerate.utils import InitProcessGroupKwargs, parse_flag_from_env, patch_environment
from torch import distributed

from dialsumm import hardware
from dialsumm.errors import UserError
from dialsumm.training.distributed import launcher

log = logging.getLogger(__name__)


STEP_TIMEOUT = timedelta(minutes=30)  # an exchange of gradients that takes this long has hung
STAGE_TIMEOUT = timedelta(days=20)


def start_accelerator(precision: str) -> Accelerator:
    """The recipe's precision holds, whatever the launcher's is."""
    if any(parse_flag_from_env(f"ACCELERATE_USE_{name}") for name in ("FSDP", "MEGATRON_LM")):
        raise UserError("Training runs under DDP or ZeRO. Launch it with a file from launch/.")
    on_cpu = parse_flag_from_env("ACCELERATE_USE_CPU") or hardware.default_device().type == "cpu"
    precision = hardware.resolve_precision(precision, torch.device("cpu" if on_cpu else "cuda"))
    if precision == "fp16" and launcher.zero():
        raise UserError("fp16 does not train under ZeRO. Use DDP, or train.precision=bf16 or fp32.")

    if on_cpu:  # or DeepSpeed warns, and transformers imports it wherever it is installed
        os.environ.setdefault("DS_ACCELERATOR", "cpu")

    if launcher.started_one_for_each_core():  # the others have left
        os.environ.update(WORLD_SIZE="1", LOCAL_WORLD_SIZE="1")
    with patch_environment(**_environment()):
        if on_cpu and launcher.chose_one_thread():
            torch.set_num_threads(max(1, _cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))))
        accelerator = Accelerator(
            cpu=on_cpu,  # unless told, CPU processes each believe that they are alone
            mixed_precision="no" if precision == "fp32" else precision,
            kwargs_handlers=[InitProcessGroupKwargs(backend=None, timeout=STEP_TIMEOUT)],
        )
        if accelerator.num_processes == 1:
            _check_alone()
    if distributed.is_initialized():
        _patient_group()
    return accelerator


def from_each[R](accelerator: Accelerator, value: R) -> list[R]:
    """Every process's value, by rank. It waits for the slowest, however long that takes."""
    values: list[Any] = [value] * accelerator.num_processes
    if len(values) > 1:
        distributed.all_gather_object(values, value, group=_patient_group())
    return values


def map_shared[T, R](
    accelerator: Accelerator, work: Callable[[Sequence[T]], list[R]], items: Sequence[T]
) -> list[R]:
    """Each process works on its share; all get every result, once and in order."""
    ranks = accelerator.num_processes
    shares = from_each(accelerator, work(items[accelerator.process_index :: ranks]))
    return [shares[index % ranks][index // ranks] for index in range(len(items))]


def from_first[R](accelerator: Accelerator, work: Callable[[], R]) -> R:
    """The first process does the work, and all get its result."""
    result: Any = work() if accelerator.is_main_process else None
    return from_each(accelerator, result)[0]


def wait_for_all(accelerator: Accelerator) -> None:
    from_each(accelerator, None)


def highest(accelerator: Accelerator, number: int) -> int:
    """Over all processes. It is quick enough for every step, and does not wait for a device."""
    if accelerator.num_processes == 1:
        return number
    shared = torch.tensor([number])
    distributed.all_reduce(shared, distributed.ReduceOp.MAX, _patient_group())
    return int(shared)


@cache
def _patient_group() -> Any:
    """For all but tensors: on the CPU, where waiting is free and a peer's death is noticed."""
    atexit.register(_disband)
    return distributed.new_group(backend="gloo", timeout=STAGE_TIMEOUT)


def _disband() -> None:
    """A group's threads end with its last reference. Any that outlive Python can abort the exit."""
    _patient_group.cache_clear()
    distributed.destroy_process_group()


def _environment() -> dict[str, Any]:
    """Changes to what Accelerate sees.

    DeepSpeed is kept from it, or every model that a run loads would be sharded, the metrics' too.
    """
    changes = {"accelerate_use_deepspeed": False, "accelerate_gradient_accumulation_steps": 1}
    if os.environ.get("WORLD_SIZE") == "1" and not launcher.zero():
        changes["local_rank"] = -1  # no DDP for one process
    return changes


def _check_alone() -> None:
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 or int(launcher.setting("num_machines") or 1) > 1:
        raise UserError(
            "This process is one of several, but was not told how to reach the others. Start them "
            "with `accelerate launch --multi_gpu`, or with a file from launch/."
        )
    if str(launcher.setting("num_processes")) not in ("None", "auto", "1"):
        log.warning("The launcher started one process. For more, even on a CPU, add --multi_gpu.")


def _cores() -> int:
    physical = psutil.cpu_count(logical=False) or 1
    return min(physical, len(os.sched_getaffinity(0))) if psutil.LINUX else physical
