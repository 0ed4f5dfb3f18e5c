"""A copy of a network that only decodes, and does so faster."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}

Network = TypeVar("Network", bound=nn.Module)


def freeze(network: Network, precision: str, shared: Iterable[object] = ()) -> Network:
    """The original is left as it is, and may go on training. `shared` parts are not copied."""
    dtype = DTYPES[precision]
    # Seeding the memo makes `deepcopy` put these in the place of the originals.
    memo: dict[int, Any] = {}
    for module in network.modules():
        kept_as = torch.float32 if isinstance(module, nn.LSTM) else dtype  # cuDNN lacks bf16 LSTMs
        for weight in module.parameters(recurse=False):
            if id(weight) not in memo:
                memo[id(weight)] = nn.Parameter(weight.detach().to(kept_as), requires_grad=False)
        if type(module) is nn.Linear and module.weight.is_cpu and _can_prepack(dtype):
            memo[id(module)] = PrepackedLinear(memo[id(module.weight)], memo.get(id(module.bias)))
    memo |= {id(part): part for part in shared}
    return deepcopy(network, memo).eval()


class PrepackedLinear(nn.Module):
    """Weights in oneDNN's own layout: on a CPU, two to five times as fast as `nn.Linear`."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = torch.ops.mkldnn._reorder_linear_weight(weight, 256), bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")


def _can_prepack(dtype: torch.dtype) -> bool:
    return torch.backends.mkldnn.is_available() and (
        dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
