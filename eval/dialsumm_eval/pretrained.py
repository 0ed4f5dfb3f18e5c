"""Pretrained `transformers` models: loaded whole and quietly, and made fast on a CPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import logging


def load_pretrained(
    kind: Any, name: str, config: Any, unused: tuple[str, ...] = (), **options: Any
) -> Any:
    """In fp32, running no code of the model's own. Only weights under `unused` may be missing.

    A folder must hold safetensors. Some Hub models have none, and torch reads only their tensors.
    """
    with quietly():
        model, report = kind.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            use_safetensors=Path(name).is_dir() or None,
            trust_remote_code=False,
            output_loading_info=True,
            **options,
        )
    # transformers would fill the gap with random numbers.
    if missing := [key for key in report["missing_keys"] if not key.startswith(unused)]:
        raise ValueError(f"it lacks weights such as {min(missing)}")
    return model


@contextmanager
def quietly() -> Iterator[None]:
    """No bars for what takes a moment, and no list of unused heads. Downloads keep their bars."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda bar, args, given: bar(*args, **given | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)


class PrepackedLinear(nn.Module):
    """For inference, with weights in oneDNN's layout: two to five times as fast as `nn.Linear`."""

    def __init__(self, weight: Tensor, bias: Tensor | None, rows: int) -> None:
        """The layout suits inputs of about `rows` rows best."""
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), rows)
        self.bias = bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
