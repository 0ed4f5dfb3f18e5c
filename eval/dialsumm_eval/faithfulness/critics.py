"""The kinds of model that can say how well a text supports a sentence."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from dialsumm_eval.common import pretrained
from dialsumm_eval.common.errors import LoadError

ROWS = 256  # tokens in a usual pass


class Critic(ABC):
    method: str  # for the signature
    auto_class: Any

    def __init__(self, name: str, config: Any, device: torch.device) -> None:
        self.tokenizer = pretrained.load_tokenizer(name, config)
        self.model = pretrained.load_pretrained(self.auto_class, name, config).eval()
        self.fingerprint, self.device = pretrained.fingerprint(self.model), device
        self.length = pretrained.max_length(self.tokenizer, self.model.base_model)
        self.model.to(device)

    def ids(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]

    @abstractmethod
    def support(self, context: str, sentences: Sequence[str]) -> Tensor:
        """For each sentence, from 0 to 1, on the CPU."""


class Entailment(Critic):
    method = "entailment"
    auto_class = transformers.AutoModelForSequenceClassification

    def __init__(self, name: str, config: Any, device: torch.device) -> None:
        labels = {label.lower(): int(number) for number, label in config.id2label.items()}
        if "entailment" not in labels:
            raise LoadError(f"none of its labels ({', '.join(labels)}) is entailment")
        super().__init__(name, config, device)
        self.label = labels["entailment"]

    def support(self, context: str, sentences: Sequence[str]) -> Tensor:
        contexts, limit = [context] * len(sentences), self.length
        inputs = self.tokenizer(
            contexts,
            sentences,
            padding=True,
            truncation=True,
            max_length=limit,
            return_tensors="pt",
        )
        return self.model(**inputs.to(self.device)).logits.softmax(-1)[:, self.label].cpu()


def load_critic(name: str, device: torch.device) -> Critic:
    with pretrained.loading(f"the checker {name}"):
        return Entailment(name, pretrained.load_config(name), device)
