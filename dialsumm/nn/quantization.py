"""Linear layers in int8, for x86 processors."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack

import torch
from torch import Tensor, nn

ZERO = 128  # oneDNN is fast only on unsigned inputs


class Int8Linear(nn.Module):
    """Each row of weights and of input has its own scale, so batch neighbours change nothing.

    A few huge input channels would leave the others no precision. So each channel's usual mean
    moves into the bias, and half of its unevenness into the weights (SmoothQuant; Xiao et al.).
    """

    @torch.no_grad()
    def __init__(self, layer: nn.Linear, usual: Tensor | None, dtype: torch.dtype, rows: int):
        """`usual` are some inputs, and `dtype` is the output's. `rows` of input suit it best."""
        super().__init__()
        weight = layer.weight.float()
        usual = weight.new_zeros(1, layer.in_features) if usual is None else usual
        spread, centre = torch.std_mean(usual, dim=0, correction=0)
        sizes = weight.square().mean(0).sqrt() + 1e-8
        self.evening = (sizes / spread.clamp(min=spread.mean() + 1e-8)).sqrt()
        self.offset = -centre * self.evening
        self.bias = (weight @ centre + (0 if layer.bias is None else layer.bias)).to(dtype)

        # Without VNNI, products are summed in pairs in 16 bits, where full weights would overflow.
        top, weight = 127 if torch.cpu._is_vnni_supported() else 63, weight / self.evening
        self.scales = _largest(weight)[:, 0] / top
        rounded = (weight / self.scales[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, [rows, layer.in_features])
        self.zeros = torch.zeros(layer.out_features, dtype=torch.int64)
        self.weight = self.bias[:0]  # T5 asks it for its type

    def forward(self, x: Tensor) -> Tensor:
        x, dtype = torch.addcmul(self.offset, x.float(), self.evening), self.bias.dtype
        scales = _largest(x)
        rounded = x.mul_(127 / scales).add_(ZERO + 0.5).int().byte()  # faster by way of int32
        weights = self.packed, self.scales, self.zeros
        y = torch.ops.onednn.qlinear_pointwise(
            rounded, 1 / 127, ZERO, *weights, None, 1.0, 0, dtype, "none", [], ""
        )
        return torch.addcmul(self.bias, y, scales.to(dtype), out=y)


@torch.no_grad()
def usual_inputs(network: nn.Module, probe: Callable[[], object]) -> dict[nn.Module, Tensor]:
    """The rows that each linear layer gets while `probe` runs."""
    seen = defaultdict(list)
    with ExitStack() as undo:
        undo.callback(network.train, network.training)
        for layer in network.eval().modules():
            if type(layer) is nn.Linear:
                note = layer.register_forward_pre_hook(lambda each, x: seen[each].append(x[0]))
                undo.enter_context(note)
        probe()
    return {layer: torch.cat([x.flatten(0, -2) for x in xs]).float() for layer, xs in seen.items()}


def _largest(x: Tensor) -> Tensor:
    return x.abs().amax(-1, keepdim=True).clamp_(min=1e-12)
