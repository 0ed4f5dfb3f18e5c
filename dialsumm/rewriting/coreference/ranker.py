"""A mention-ranking model, from a fastcoref checkpoint: which one it is, and its links' scores."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from dialsumm import hardware
from dialsumm.errors import LoadError
from dialsumm.rewriting.cache import file_digest
from dialsumm_eval.common.batching import by_length
from dialsumm_eval.common.pretrained import (
    hub_commit,
    load_config,
    load_pretrained,
    load_tokenizer,
    loading,
    prepack,
)

ALTERNATIVES = (
    "Set coref.resolver=structure, which needs no model, or coref.model=FOLDER, with a folder "
    "from `dialsumm train-resolver`."
)


class Scored(NamedTuple):
    """The mentions of a window, in the text's order."""

    spans: list[tuple[int, int]]  # the first and the last token of each
    logits: np.ndarray  # [mentions, mentions] of each one's antecedent; "none" has the logit 0


class MentionRanker:
    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.device = name, device
        self.precision = hardware.resolve_precision("auto", device)
        with self._loading():
            self.revision = hub_commit(name)
            self.config = load_config(name, self.revision)
            head = getattr(self.config, "coref_head", {})
            if "max_segment_len" not in head or self.config.model_type == "longformer":
                raise LoadError("it is not an F-coref checkpoint")
            version = self.revision or _digest(Path(name).expanduser())
        self.window: int = head["max_segment_len"] - 2
        self.signature = f"fastcoref {version} {self.precision}"

    @cached_property
    def tokenizer(self) -> Any:
        with self._loading():
            return load_tokenizer(self.name, self.config, revision=self.revision)

    @cached_property
    def model(self) -> Any:
        from dialsumm.rewriting.coreference.fcoref import FCoref

        with self._loading():
            model = load_pretrained(FCoref, self.name, self.config, revision=self.revision)
        model.to(self.device).requires_grad_(False).eval()
        if self.precision == "bf16":  # the head stays in fp32: its logits are large
            model.base_model.to(torch.bfloat16).register_forward_hook(_in_fp32)
        prepack(model, hardware.training_tokens(self.device))
        return model

    @torch.inference_mode()
    def score(self, windows: Sequence[Sequence[int]]) -> Iterator[tuple[int, Scored]]:
        """Each window's index and mentions, in batches of like length."""
        first, last = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        costs = {index: len(window) + 2 for index, window in enumerate(windows)}
        for batch in by_length(costs, hardware.training_tokens(self.device)):
            rows = [torch.tensor([first, *windows[index], last]) for index in batch]
            ids = pad_sequence(rows, True, self.tokenizer.pad_token_id)
            mask = pad_sequence([torch.ones_like(row) for row in rows], True)
            firsts, lasts, _, logits = self.model.score(ids.to(self.device), mask.to(self.device))
            firsts, lasts, logits = (each.cpu().numpy() for each in (firsts - 1, lasts - 1, logits))
            for row, index in enumerate(batch):
                real = (firsts[row] >= 0) & (lasts[row] < len(windows[index]))
                spans = zip(firsts[row, real].tolist(), lasts[row, real].tolist(), strict=True)
                yield index, Scored(list(spans), logits[row, :, :-1][np.ix_(real, real)])

    def _loading(self) -> AbstractContextManager[None]:
        return loading(f"the coreference model {self.name}", ALTERNATIVES)


def _digest(folder: Path) -> str:
    """Of the weights, the configuration and the tokenizer."""
    if not (weights := [*folder.glob("*.safetensors")] or [*folder.glob("pytorch_model*.bin")]):
        raise LoadError("it has no weights")
    return file_digest(*weights, *folder.glob("*.json"), *folder.glob("*.txt"))


def _in_fp32(_module: Any, _inputs: Any, output: Any) -> None:
    output.last_hidden_state = output.last_hidden_state.float()
