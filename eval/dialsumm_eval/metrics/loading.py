"""Load a pretrained encoder up to one layer, safely, and ready it for its device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import nn

from dialsumm_eval.errors import InputError


def choose_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"Cannot use the device {name!r} ({_first_line(error)}). Name another, such as cpu."
        ) from error


def load(name: str, layer: int | None) -> tuple[Any, Any]:
    """The tokenizer, and the model cut after `layer`. Reads no pickle and runs no remote code."""
    with _loading(name):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if layer is not None:
        if not 1 <= layer <= config.num_hidden_layers:
            raise InputError(
                f"{name} has no layer {layer}. "
                f"Set the BERTScore layer between 1 and {config.num_hidden_layers}."
            )
        config.num_hidden_layers = layer
    with _loading(name):
        # RoBERTa's first word needs the space that every other word has; BERT ignores this.
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, add_prefix_space=True, truncation_side="right", trust_remote_code=False
        )
        model, found = transformers.AutoModel.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
        # transformers fills either gap silently, and scores would look plausible.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it has no vocabulary")
        if missing := [
            key for key in found["missing_keys"] if not key.startswith(("pooler.", "decoder."))
        ]:
            raise ValueError(f"it lacks weights such as {min(missing)}")
    return tokenizer, (model.get_encoder() if config.is_encoder_decoder else model).eval()


def max_length(tokenizer: Any, model: Any) -> int:
    """The most tokens that the model reads. Many tokenizers state no limit of their own."""
    positions = getattr(model.config, "max_position_embeddings", 512)
    # RoBERTa numbers its positions from just after the padding index.
    reserved = getattr(getattr(model, "embeddings", None), "padding_idx", -1) + 1
    return int(min(tokenizer.model_max_length, positions - reserved))


def prepack(model: nn.Module, rows: int) -> None:
    """Run linear layers in oneDNN, with weights laid out once for inputs of about `rows` rows."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:
                setattr(parent, name, _PackedLinear(child, rows))


class _PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear, rows: int) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), rows)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Turn a failure into one message, and hide the list of weights left out on purpose."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        raise InputError(
            f"Cannot load the encoder {name!r}: {_first_line(error)}. "
            "Name a Hub model, or a folder with a config, a tokenizer and safetensors weights."
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
