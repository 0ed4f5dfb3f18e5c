"""Load a pretrained encoder up to one layer, safely, and ready it for its device."""

from typing import Any

import torch
import transformers
from torch import nn

from dialsumm_eval.common.errors import InputError, first_line
from dialsumm_eval.common.pretrained import (
    PrepackedLinear,
    load_config,
    load_pretrained,
    load_tokenizer,
    loading,
)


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
    with loading(f"the encoder {name}"):
        config = load_config(name)
        if layer is not None:
            if not 1 <= layer <= config.num_hidden_layers:
                raise InputError(
                    f"{name} has no layer {layer}. "
                    f"Set the BERTScore layer between 1 and {config.num_hidden_layers}."
                )
            config.num_hidden_layers = layer
        # RoBERTa's first word needs the space that every other word has; BERT ignores this.
        tokenizer = load_tokenizer(name, config, add_prefix_space=True, truncation_side="right")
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
