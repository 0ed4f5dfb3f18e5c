"""The way of sharing steps that the launcher asked for."""

from collections.abc import Iterable

from accelerate import Accelerator
from torch import nn

from dialsumm.config.training import TrainSettings
from dialsumm.training.distributed import launcher
from dialsumm.training.stepping import Stepper


def make_stepper(
    accelerator: Accelerator,
    network: nn.Module,
    settings: TrainSettings,
    steps: int,
    seed: int,
    new_weights: Iterable[nn.Parameter] = (),
    lockstep: bool = False,
) -> Stepper:
    """ZeRO-3 fetches each module's weights as it is called, and so needs a `lockstep` network.

    That is one that calls the same modules for any batch, and uses a weight only in its module.
    """
    arguments = accelerator, network, settings, steps, seed, new_weights
    if zero := launcher.zero():
        from dialsumm.training.distributed.zero import ZeroStepper

        return ZeroStepper(zero, lockstep, *arguments)
    return Stepper(*arguments)


def describe(accelerator: Accelerator) -> str:
    if zero := launcher.zero():
        offload = zero.offload_optimizer or zero.offload_weights
        return f"ZeRO-{zero.stage}" + " with offload" * offload
    return "DDP" if accelerator.num_processes > 1 else "one process"
