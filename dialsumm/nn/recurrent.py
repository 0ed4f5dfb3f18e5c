"""A bidirectional LSTM on packed tokens."""

import numpy as np
import torch
from torch import Tensor, nn

from dialsumm.nn.packing import Group, to_device


class BiLstm(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        """`hidden` is the size of one direction."""
        super().__init__()
        self.rightwards = nn.LSTM(inputs, hidden, batch_first=True)
        self.leftwards = nn.LSTM(inputs, hidden, batch_first=True)

    def forward(self, x: Tensor, lengths: np.ndarray) -> Tensor:
        """With each sequence reversed in place, padding comes last in both directions.

        That lets both use the fused kernels, which a `PackedSequence` forgoes on a CPU.
        """
        batch, ends = Group(lengths, x.device), lengths.cumsum()
        mirror = to_device(np.repeat(2 * ends - lengths - 1, lengths) - np.arange(len(x)), x.device)

        def run(lstm: nn.LSTM, x: Tensor) -> Tensor:
            lstm.flatten_parameters()
            with torch.autocast(x.device.type, enabled=False):  # cuDNN's would be in fp16
                return batch.tokens(lstm(batch.rows(x).float())[0]).to(x.dtype)

        leftwards = run(self.leftwards, x.index_select(0, mirror)).index_select(0, mirror)
        return torch.cat([run(self.rightwards, x), leftwards], dim=1)
