"""What the machine can do: its device, its precisions, and how much work fits at once."""

from __future__ import annotations

import ctypes
import os
import platform
import string
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from dialsumm.errors import UserError

if TYPE_CHECKING:  # recipes name precisions, and must not wait for torch
    import torch

Precision = Literal["auto", "fp32", "bf16", "fp16"]
DecodePrecision = Literal[Precision, "int8"]

DEVICES = Path("/dev")
CPU_MEMORY = 16 * 2**30  # batches on a CPU are sized as for a GPU with this much


def default_device() -> torch.device:
    import torch

    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def refuse_unusable_gpus() -> None:
    """Before training, which would otherwise spend a GPU's hours on the CPU."""
    import torch

    if torch.cuda.is_available() or not _was_given_gpus():
        return
    try:
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:  # the second is a build's without CUDA
        reason = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
        raise UserError(
            f"This job has a GPU, but torch {torch.__version__} cannot use it ({reason}). Install "
            "a build of torch for the CUDA version that nvidia-smi shows, or update the driver. "
            "To train on the CPU, set CUDA_VISIBLE_DEVICES to nothing, or ask Slurm for no GPU."
        ) from error


def _was_given_gpus() -> bool:
    import torch

    if os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true"):
        return False
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return visible.startswith((*string.digits, "GPU-", "MIG-"))
    if "SLURM_JOB_ID" in os.environ:  # the node's other GPUs are not this job's
        return os.environ.get("SLURM_GPUS_ON_NODE", "0") != "0"
    return bool(torch.version.cuda) and any(DEVICES.glob("nvidia[0-9]*"))


def resolve_precision(precision: str, device: torch.device) -> str:
    """`auto` is bf16 where the hardware computes in it, and fp32 elsewhere."""
    import torch

    if precision not in (known := get_args(DecodePrecision)):
        raise UserError(f"Unknown precision {precision}. Use {', '.join(known)}.")
    if precision == "int8" and (device.type != "cpu" or not torch.cpu._is_avx2_supported()):
        raise UserError("int8 is for x86 processors, not for a GPU. Use the precision auto.")
    if precision == "fp16" and device.type != "cuda":
        raise UserError("fp16 needs a GPU. Use the precision auto, bf16 or fp32.")
    if precision != "auto":
        return precision
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bf16" if native else "fp32"


def float_precision(precision: str, device: torch.device) -> str:
    """Resolved, for all that int8 leaves in floating point."""
    return resolve_precision("auto" if precision == "int8" else precision, device)


def training_tokens(device: torch.device) -> int:
    """Tokens in one forward and backward pass: 4,096 for every 16 GiB."""
    return memory(device) // 2**22


def decoding_tokens(device: torch.device) -> int:
    """Cached positions in one search: 32,768 for every 16 GiB. A CPU is faster with fewer."""
    return 10_240 if device.type == "cpu" else memory(device) // 2**19


def rewriting_cells(device: torch.device) -> int:
    """Cells times channels in one pass of the rewriter. A CPU is fastest within its cache."""
    return 2**21 if device.type == "cpu" else memory(device) // 2**10


def autocast(device: torch.device, precision: str) -> torch.autocast:
    """For a resolved precision."""
    import torch

    dtype = torch.float16 if precision == "fp16" else torch.bfloat16
    return torch.autocast(device.type, dtype, enabled=precision != "fp32")


def describe(device: torch.device) -> str:
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    threads = torch.get_num_threads()
    return f"{platform.machine()} CPU, {threads} thread{'s' * (threads > 1)}"


def use_huge_pages() -> None:
    """For large tensors on Linux. torch reads this when it makes its first one."""
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. Otherwise every big tensor faults its pages in afresh."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_threshold = -1, -3
        for parameter in (m_trim_threshold, m_mmap_threshold):
            ctypes.CDLL(None).mallopt(parameter, 2**31 - 1)


def memory(device: torch.device) -> int:
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory
    return CPU_MEMORY
