"""Triton kernels for a GPU in half precision. Import a kernel's module only once `usable`."""

import logging
from functools import cache
from subprocess import CalledProcessError

import torch
from torch import Tensor

log = logging.getLogger(__name__)


def usable(x: Tensor) -> bool:
    return x.is_cuda and x.dtype != torch.float32 and _has_triton()


@cache
def _has_triton() -> bool:
    if torch.cuda.get_device_capability() < (8, 0):
        return False
    try:
        from triton.runtime import driver

        driver.active.get_current_target()  # this builds its launcher
    except (ImportError, RuntimeError, OSError, CalledProcessError):
        log.info("The GPU would be faster with Triton, a C compiler and Python's headers.")
        return False
    return True
