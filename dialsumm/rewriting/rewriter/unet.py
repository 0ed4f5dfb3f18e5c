"""The segmentation layer (ReWriteSum, section 3.2.3)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class UNet(nn.Module):
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        narrow, wide = channels, 2 * channels
        self.down = nn.ModuleList([_Block(narrow, narrow), _Block(narrow, wide)])
        self.bottom = _Block(wide, wide)
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(wide, n, 2, 2) for n in (wide, narrow))
        self.up = nn.ModuleList([_Block(2 * wide, wide), _Block(2 * narrow, narrow)])
        self.classify = nn.Linear(narrow, classes)

    def forward(self, x: Tensor, real: Tensor) -> Tensor:
        """[grids, rows, columns, channels] to logits. Both sides are multiples of four.

        Cells that are not `real` are kept at zero, so a grid's result is the same in any batch.
        """
        x, mask = x.permute(0, 3, 1, 2), real[:, None].to(x.dtype)
        x, skipped = x * mask, []
        for block in self.down:
            x = block(x, mask)
            skipped.append((x, mask))
            x, mask = F.max_pool2d(x, 2), F.max_pool2d(mask, 2)
        x = self.bottom(x, mask)
        for enlarge, block, (skip, mask) in zip(self.enlarge, self.up, skipped[::-1], strict=True):
            x = block(torch.cat([enlarge(x) * mask, skip], dim=1), mask)
        return self.classify(x.permute(0, 2, 3, 1))


class _Block(nn.ModuleList):
    """Two convolutions. Batch normalisation would tie the gradient to the number of processes."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(nn.Conv2d(size, outputs, 3, padding=1) for size in (inputs, outputs))
        for weight in self.parameters():
            if weight.ndim > 1:
                nn.init.kaiming_normal_(weight, nonlinearity="relu")

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for convolve in self:
            x = (convolve(x) * mask).relu_()
        return x
