"""A copy of a network that only decodes, and does so faster."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any

import torch
from torch import nn

from dialsumm import hardware
from dialsumm.nn.quantization import Int8Linear, usual_inputs
from dialsumm_eval.common.pretrained import PrepackedLinear

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
ROWS = 256  # of a typical step of the search


def freeze[Network: nn.Module](
    network: Network,
    precision: str,
    shared: Iterable[object] = (),
    probe: Callable[[], object] = tuple,
) -> Network:
    """The original is left as it is, and may go on training. `shared` parts are not copied.

    `probe` runs the network on some typical input, by which int8 sets its scales.
    """
    usual = usual_inputs(network, probe) if precision == "int8" else {}
    dtype = DTYPES[hardware.float_precision(precision, next(network.parameters()).device)]
    # Seeding the memo makes `deepcopy` put these in the place of the originals.
    memo: dict[int, Any] = {}
    for module in network.modules():
        if type(module) is nn.Linear and precision == "int8":
            memo[id(module)] = Int8Linear(module, usual.get(module), dtype, ROWS)
        elif type(module) is nn.Linear and module.weight.is_cpu and _can_prepack(dtype):
            bias = None if module.bias is None else module.bias.detach().to(dtype)
            memo[id(module)] = PrepackedLinear(module.weight.to(dtype), bias, ROWS)
        else:
            kept_as = torch.float32 if isinstance(module, nn.LSTM) else dtype  # cuDNN lacks bf16
            for weight in module.parameters(recurse=False):
                if id(weight) not in memo:
                    memo[id(weight)] = nn.Parameter(weight.detach().to(kept_as), False)
    memo |= {id(part): part for part in shared}
    return deepcopy(network, memo).eval()


def _can_prepack(dtype: torch.dtype) -> bool:
    return torch.backends.mkldnn.is_available() and (
        dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
