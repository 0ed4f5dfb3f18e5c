"""What `accelerate launch` was asked for, as far as the processes that it started can tell."""

import os
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any, NamedTuple

import psutil
from accelerate import DeepSpeedPlugin
from accelerate.commands.config.config_args import load_config_from_file

from dialsumm import hardware
from dialsumm.errors import UserError


class Zero(NamedTuple):
    """All that is taken from a launcher's DeepSpeed settings. The rest is the recipe's to say."""

    stage: int
    offload_optimizer: bool
    offload_weights: bool


def zero() -> Zero | None:
    if os.environ.get("ACCELERATE_USE_DEEPSPEED") != "true":
        return None
    asked = DeepSpeedPlugin().deepspeed_config["zero_optimization"]
    devices = [asked.get(key, {}).get("device") for key in ("offload_optimizer", "offload_param")]
    if "nvme" in devices:
        raise UserError("Offloading to NVMe is not supported. Offload to the cpu.")
    return Zero(asked["stage"], *(each == "cpu" for each in devices)) if asked["stage"] else None


def is_parent() -> bool:
    return "ACCELERATE_MIXED_PRECISION" in os.environ


def setting(name: str) -> Any:
    """From its command line, or else from its configuration file. None if it was not given."""
    if is_parent():
        parser = ArgumentParser(add_help=False, allow_abbrev=False)
        for option in (name, "config_file"):
            parser.add_argument(*{f"--{option}", f"--{option.replace('_', '-')}"}, dest=option)
        with suppress(psutil.Error, FileNotFoundError):
            given, _ = parser.parse_known_args(psutil.Process(os.getppid()).cmdline())
            return vars(given)[name] or vars(load_config_from_file(given.config_file)).get(name)
    return None


def started_one_for_each_core() -> bool:
    """`num_processes: auto` does that where it finds no GPU. One with every core does better."""
    return hardware.default_device().type == "cpu" and setting("num_processes") == "auto"


def is_spare() -> bool:
    """Whether this process should leave the run to the first."""
    return os.environ.get("RANK", "0") != "0" and started_one_for_each_core()


def chose_one_thread() -> bool:
    """Unasked, it allows each process one thread, which suits only a GPU."""
    if not is_parent() or os.environ.get("OMP_NUM_THREADS") != "1":
        return False
    try:
        inherited = "OMP_NUM_THREADS" in psutil.Process(os.getppid()).environ()
    except psutil.Error:
        return False
    return not inherited and not setting("num_cpu_threads_per_process")
