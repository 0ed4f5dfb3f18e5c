"""BART's weights in the format of `transformers`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from transformers import BartConfig, BartForConditionalGeneration, GenerationConfig
from transformers.utils.logging import set_tqdm_hook

from dialsumm.decoding.search import Markers
from dialsumm.errors import UserError
from dialsumm.settings import DecodeSettings

# RAC has no weights. Under BART's own type, `transformers` would load such a model without it.
RAC_MODEL_TYPE = "dialsumm-bart-rac"

DROPOUTS = ("dropout", "attention_dropout", "activation_dropout")


def load_bart(name: str, dropout: float | None) -> Any:
    options, _ = BartConfig.get_config_dict(name)
    kind = options.pop("model_type", None)
    if kind not in ("bart", RAC_MODEL_TYPE):
        found = f"its type is {kind}" if kind else "it has no config.json with a model_type"
        raise UserError(f"{name} is not a BART model: {found}.")
    if dropout is not None:
        options |= dict.fromkeys(DROPOUTS, dropout)

    with _without_bars():
        loaded: Any = BartForConditionalGeneration.from_pretrained(
            name,
            config=BartConfig.from_dict(options),
            generation_config=GenerationConfig(),
            dtype=torch.float32,
            output_loading_info=True,
        )
    stock, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{name} lacks {len(missing)} of BART's weights, such as {missing[0]}.")
    return stock


def save_bart(
    stock: Any, folder: Path, markers: Markers, decode: DecodeSettings, has_rac: bool
) -> None:
    """With the search settings, so that `generate` writes what dialsumm writes."""
    stock.generation_config = generation_config(markers, decode, stock.config.pad_token_id)
    with _without_bars():
        stock.save_pretrained(folder)
    if has_rac:
        path = folder / "config.json"
        options = json.loads(path.read_bytes()) | {"model_type": RAC_MODEL_TYPE}
        del options["architectures"]
        path.write_text(json.dumps(options, indent=2) + "\n")


def generation_config(markers: Markers, decode: DecodeSettings, pad: int) -> GenerationConfig:
    """Our search, in the terms of `generate`."""
    return GenerationConfig(
        decoder_start_token_id=markers.start,
        forced_bos_token_id=markers.opening[0] if markers.opening else None,
        eos_token_id=markers.end,
        pad_token_id=pad,
        num_beams=decode.beams,
        max_new_tokens=decode.max_tokens,
        min_new_tokens=decode.min_tokens,
        no_repeat_ngram_size=decode.no_repeat_ngram,
        length_penalty=decode.length_penalty if decode.beams > 1 else None,
    )


@contextmanager
def _without_bars() -> Iterator[None]:
    """Loading and saving take a moment, and their bars litter a log. Downloads keep theirs."""
    before = set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(before)
