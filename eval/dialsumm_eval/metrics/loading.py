"""Load a pretrained encoder up to one layer, safely, and ready it for its device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import nn

from dialsumm_eval.errors import InputError, first_line
from dialsumm_eval.pretrained import PrepackedLinear, load_pretrained, quietly


def choose_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"Cannot use the device {name!r} ({first_line(error)}). Name another, such as cpu."
        ) from error


def load(name: str, layer: int | None) -> tuple[Any, Any]:
    """The tokenizer, and the model cut after `layer`."""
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
        # Without its files a tokenizer still loads, and scores would look plausible.
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("it has no vocabulary")
        model = load_pretrained(transformers.AutoModel, name, config, ("pooler.", "decoder."))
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
                setattr(parent, name, PrepackedLinear(child.weight, child.bias, rows))


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Turn a failure into one message."""
    try:
        with quietly():
            yield
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        raise InputError(
            f"Cannot load the encoder {name!r}: {first_line(error)}. "
            "Name a Hub model, or a folder with a config, a tokenizer and safetensors weights."
        ) from error
