"""A network's weights in a safetensors file, tied ones stored once."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from dialsumm.errors import UserError


def save_weights(network: nn.Module, path: Path) -> None:
    # safetensors' own `save_model` refuses an LSTM on a GPU, whose weights share one buffer.
    save_file({name: x.detach().cpu().contiguous() for name, x in _distinct(network).items()}, path)


@torch.no_grad()
def load_weights(network: nn.Module, path: Path) -> None:
    stored, weights = read_tensors(path), _distinct(network)
    shapes = [{(name, x.shape) for name, x in each.items()} for each in (stored, weights)]
    if odd := shapes[0] ^ shapes[1]:
        raise UserError(f"{path} is of a network with other sizes: it differs at {min(odd)[0]}.")
    for name, weight in weights.items():
        weight.copy_(stored[name])


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise UserError(f"{path} is missing or damaged ({error}).") from error


def _distinct(network: nn.Module) -> dict[str, Tensor]:
    named = network.state_dict(keep_vars=True).items()
    return dict({id(x): (name, x) for name, x in reversed(named)}.values())
