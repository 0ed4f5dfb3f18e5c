"""Stock `transformers` models: loading them, and saving them for others to load."""

import json
from pathlib import Path
from typing import Any

from transformers import GenerationConfig

from dialsumm.config.decoding import DecodeSettings
from dialsumm.data.subwords import SubwordTokenizer
from dialsumm.decoding.protocol import Markers
from dialsumm.errors import UserError
from dialsumm.methods import METHODS
from dialsumm.models.card import CARD_FILE, Card
from dialsumm.nn.dropout import with_dropout
from dialsumm_eval.common import pretrained

STOCK_TYPE = "stock_model_type"  # in a configuration that `save_config` wrote


def load_config(name: str | None, dropout: float | None = None) -> Any:
    """With every dropout at that rate, if one is given."""
    if name is None:
        raise UserError("Set model.pretrained to a model's folder or its name on the Hub.")
    if STOCK_TYPE in pretrained.read_config(name) and not Card.of(name):
        raise UserError(f"{name} lacks its {CARD_FILE}, and cannot run without it.")
    return with_dropout(pretrained.load_config(name, type_key=STOCK_TYPE), dropout)


def task_prefix(name: str) -> str | None:
    tasks = pretrained.read_config(name).get("task_specific_params") or {}
    return (tasks.get("summarization", {}).get("prefix") or "").strip() or None


def save_config(config: Any, folder: Path, suffix: str) -> None:
    """Under a type of its own, so that `transformers` refuses a model that it would run wrongly."""
    options = json.loads(config.to_json_string())
    options.pop("architectures", None)
    options[STOCK_TYPE] = config.model_type
    options["model_type"] = f"dialsumm-{config.model_type}-{suffix}"
    (folder / "config.json").write_text(json.dumps(options, indent=2) + "\n")


def save_stock(stock: Any, folder: Path, card: Card, markers: Markers) -> None:
    """With the search settings, so that `generate` writes what dialsumm writes."""
    decode = card.decode
    stock.generation_config = generation_config(markers, decode, stock.config.pad_token_id)
    with pretrained.quietly():
        stock.save_pretrained(folder)
    methods = [name for name in METHODS if getattr(card, name)]
    if decode.length_form == "gnmt" and decode.beams > 1 and decode.length_penalty:
        methods.append("gnmt")  # `generate` knows only the power form
    if methods:
        save_config(stock.config, folder, "-".join(methods))


def markers_of(config: Any, tokenizer: SubwordTokenizer) -> Markers:
    """A language code after the end token, as in mBART, is what its decoder starts from."""
    end, *language = tokenizer.closing
    start = language[0] if language else getattr(config, "decoder_start_token_id", None)
    return Markers(end if start is None else start, tuple(tokenizer.opening), end)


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
        early_stopping=decode.early_stopping if decode.beams > 1 else None,
        length_penalty=decode.length_penalty if decode.beams > 1 else None,
    )
