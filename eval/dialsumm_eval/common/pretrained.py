"""Pretrained `transformers` models: loaded whole and quietly, and made fast on a CPU.

Every model comes through here, from a folder or the Hub, and none of its own code runs.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import (
    EntryNotFoundError,
    HTTPError,
    StrictDataclassError,
    XetDownloadError,
)
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import CONFIG_MAPPING, AutoTokenizer, PreTrainedConfig
from transformers.utils import logging

from dialsumm_eval.common.errors import InputError, LoadError, first_line
from dialsumm_eval.common.hub import locate

ANY_MODEL = "Give a name on the Hugging Face Hub, or a folder as `save_pretrained` writes it."
_UNREADABLE = (
    *(OSError, HTTPError, XetDownloadError),  # the disk and the network
    *(ValueError, KeyError, StrictDataclassError),  # a configuration or a vocabulary
    *(SafetensorError, RuntimeError, EOFError),  # weights
    ImportError,  # a package that only this model needs
)


@contextmanager
def loading(subject: str, mend: str = ANY_MODEL) -> Iterator[None]:
    """Turn a `LoadError` into one whole message. Any other error is a bug, and passes."""
    try:
        yield
    except LoadError as cause:
        raise InputError(f"Cannot load {subject}: {cause}. {mend}") from cause


def download_if_has(name: str, file: str) -> str:
    """A Hub model that has this file becomes a folder. Any other is left to `transformers`."""
    if not Path(name := locate(name)).is_dir():
        with _reading(), suppress(EntryNotFoundError):
            hf_hub_download(name, file)
            return snapshot_download(name)
    return name


def hub_commit(name: str) -> str | None:
    """What a Hub name stands for now. A folder has none."""
    if Path(name := locate(name)).is_dir():
        return None
    with _reading():  # a snapshot's folder is named after its commit
        return Path(hf_hub_download(name, "config.json")).parent.name


def read_config(name: str, revision: str | None = None) -> dict[str, Any]:
    """Empty if there is no config.json."""
    source = locate(name)
    with _reading():
        return PreTrainedConfig.get_config_dict(source, revision=revision)[0]


def load_config(name: str, revision: str | None = None, type_key: str = "model_type") -> Any:
    """Where the file has `type_key`, that names its class."""
    options = read_config(name, revision)
    kind = options.pop("model_type", None)
    kind = options.pop(type_key, kind)
    if kind not in CONFIG_MAPPING:
        hint = f" (did you mean {name}/model?)" if Path(name, "model").is_dir() else ""
        raise LoadError(f"it has no config.json with a model_type that transformers knows{hint}")
    with _reading():
        return CONFIG_MAPPING[kind].from_dict(options)


def load_tokenizer(name: str, config: Any, **options: Any) -> Any:
    """One whose words the network has. It may lack special tokens, as bart-large-cnn's <mask>."""
    source = locate(name)
    with _reading():
        tokenizer = AutoTokenizer.from_pretrained(
            source, config=config, trust_remote_code=False, **options
        )
    added = {*tokenizer.added_tokens_decoder, *tokenizer.all_special_ids}
    words = set(tokenizer.get_vocab().values()) - added
    if len(words) < 10:  # without its files a tokenizer still loads
        raise LoadError("it lacks its tokenizer's files")
    if max(*words, *tokenizer("")["input_ids"]) >= config.get_text_config().vocab_size:
        raise LoadError("its tokenizer is another model's, with more tokens than the network has")
    return tokenizer


def load_pretrained(
    kind: Any, name: str, config: Any, unused: tuple[str, ...] = (), **options: Any
) -> Any:
    """In fp32, from safetensors or else a pickle's tensors. Only `unused` weights may lack."""
    source = locate(name)
    with _reading(), _without_conversion():
        model, report = kind.from_pretrained(
            source,
            config=config,
            dtype=torch.float32,
            weights_only=True,
            trust_remote_code=False,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            **options,
        )
    # transformers has filled these with random numbers.
    if missing := [key for key in report["missing_keys"] if not key.startswith(unused)]:
        raise LoadError(f"it lacks weights such as {min(missing)}")
    if mismatched := [key for key, *_ in report["mismatched_keys"]]:
        raise LoadError(f"its weights, such as {min(mismatched)}, do not fit its config.json")
    return model


@contextmanager
def _reading() -> Iterator[None]:
    """Around a library's call alone, so that no error of ours is taken for a bad file."""
    try:
        with quietly():
            yield
    except UnpicklingError as error:  # torch's own advice is to run the pickle
        raise LoadError("its .bin file is damaged, or holds more than tensors") from error
    except Exception as error:
        if isinstance(error, _UNREADABLE) or type(error) is Exception:  # as `tokenizers` raises
            raise LoadError(first_line(error)) from error
        raise


@contextmanager
def _without_conversion() -> Iterator[None]:
    """Or `transformers` asks the Hub to open a pull request on a model with no safetensors."""
    switch = "DISABLE_SAFETENSORS_CONVERSION"
    before, os.environ[switch] = os.environ.get(switch), "1"
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(switch, None)
        else:
            os.environ[switch] = before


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


def choose_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"Cannot use the device {name!r} ({first_line(error)}). Name another, such as cpu."
        ) from error


def max_length(tokenizer: Any, model: Any) -> int:
    """The most tokens that the model reads. Many tokenizers state no limit of their own."""
    positions = getattr(model.config, "max_position_embeddings", 512)
    # RoBERTa numbers its positions from just after the padding index.
    reserved = getattr(getattr(model, "embeddings", None), "padding_idx", -1) + 1
    return int(min(tokenizer.model_max_length, positions - reserved))


def fingerprint(model: nn.Module) -> str:
    """A digest of a sample of the weights, which tells apart two models with one name."""
    digest = hashlib.sha256()
    for name, weights in sorted(model.named_parameters()):
        if not name.startswith("pooler."):  # unused, and often missing from a checkpoint
            digest.update(weights.detach().flatten()[:64].numpy().tobytes())
    return digest.hexdigest()[:8]


def prepack(model: nn.Module, rows: int) -> None:
    """On a CPU, run linear layers in oneDNN, laid out once for inputs of about `rows` rows."""
    if next(model.parameters()).device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:
                setattr(parent, name, PrepackedLinear(child.weight, child.bias, rows))


class PrepackedLinear(nn.Module):
    """For inference, with weights in oneDNN's layout: two to five times as fast as `nn.Linear`."""

    def __init__(self, weight: Tensor, bias: Tensor | None, rows: int) -> None:
        """The layout suits inputs of about `rows` rows best."""
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), rows)
        self.bias = bias

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
