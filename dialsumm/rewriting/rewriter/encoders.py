"""The context layer (ReWriteSum, section 3.2.1): a state for each word of context and turn."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import Tensor, nn

from dialsumm.config.rewriting import RewriterSettings
from dialsumm.errors import LoadError
from dialsumm.nn.dropout import dropout, with_dropout
from dialsumm.nn.packing import Group, to_device
from dialsumm.nn.recurrent import BiLstm
from dialsumm.rewriting.words import Word
from dialsumm_eval.common.pretrained import load_config, load_pretrained, load_tokenizer, loading

UNKNOWN = 0  # the place of "<unk>" in a vocabulary


class ContextEncoder(nn.Module, ABC):
    inputs: int  # the size of an embedding
    size: int  # of a state
    trait_scale: float  # of a new embedding that is added to its own

    @abstractmethod
    def number(self, words: Sequence[Word]) -> np.ndarray:
        """[tokens, 2]: each token's id, and whether it starts a word."""

    @abstractmethod
    def forward(self, tokens: Sequence[np.ndarray], traits: Tensor) -> Tensor:
        """The words' states, end to end. `traits` [words, inputs] add to their embeddings."""

    def save(self, folder: Path) -> None:
        """Write what describes it, apart from its weights."""


class LstmEncoder(ContextEncoder):
    trait_scale = 0.3

    def __init__(self, vocabulary: Sequence[str], settings: RewriterSettings, rate: float) -> None:
        super().__init__()
        self.ids = {word: index for index, word in enumerate(vocabulary)}
        self.inputs, self.size, self.rate = settings.embedding, 2 * settings.hidden, rate
        self.words = nn.Embedding(len(vocabulary), settings.embedding)
        nn.init.normal_(self.words.weight, std=self.trait_scale)
        self.lstm = BiLstm(settings.embedding, settings.hidden)

    def number(self, words: Sequence[Word]) -> np.ndarray:
        return np.array([(self.ids.get(word.key, UNKNOWN), 1) for word in words], np.int32)

    def forward(self, tokens: Sequence[np.ndarray], traits: Tensor) -> Tensor:
        ids = to_device(np.concatenate(tokens)[:, 0].copy(), traits.device)
        x = dropout(self.words(ids) + traits, self.rate * self.training)
        return self.lstm(x, np.array(list(map(len, tokens))))


class BertEncoder(ContextEncoder):
    """A word's state is its first piece's."""

    trait_scale = 0.0

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__()
        self.model, self.tokenizer, model.pooler = model, tokenizer, None
        self.inputs = model.get_input_embeddings().embedding_dim
        self.size = model.config.hidden_size
        self.room = model.config.max_position_embeddings - 4  # RoBERTa's start at 2
        self._pieces = lru_cache(maxsize=2**16)(self._split)

    @classmethod
    def open(cls, name: str, dropout: float | None, weights: bool = True) -> Self:
        from transformers import AutoModel

        mend = (
            "Give a model such as google-bert/bert-base-uncased, "
            "or model.pretrained=null for the BiLSTM."
        )
        with loading(f"the rewriter's encoder {name}", mend):
            config = with_dropout(load_config(name), dropout)
            tokenizer = load_tokenizer(name, config)
            has_positions = getattr(config, "max_position_embeddings", 0) > 0
            if config.is_encoder_decoder or tokenizer.cls_token_id is None or not has_positions:
                raise LoadError("it is no encoder like BERT")
            if not weights:
                return cls(AutoModel.from_config(config, trust_remote_code=False), tokenizer)
            return cls(load_pretrained(AutoModel, name, config, unused=("pooler",)), tokenizer)

    def number(self, words: Sequence[Word]) -> np.ndarray:
        pieces = [self._pieces(word.text) for word in words]
        if sum(map(len, pieces)) > self.room:
            pieces = [each[: max(1, self.room // len(words))] for each in pieces]
        tokens = [(piece, place == 0) for each in pieces for place, piece in enumerate(each)]
        return np.array([(self.tokenizer.cls_token_id, 0), *tokens], np.int32)

    def forward(self, tokens: Sequence[np.ndarray], traits: Tensor) -> Tensor:
        device, (ids, starts) = traits.device, np.concatenate(tokens).T.copy()
        batch = Group(np.array(list(map(len, tokens))), device)
        firsts = to_device(np.flatnonzero(starts), device)
        x = self.model.get_input_embeddings()(to_device(ids, device)).index_add(0, firsts, traits)
        states = self.model(inputs_embeds=batch.rows(x), attention_mask=batch.real)[0]
        return batch.tokens(states).index_select(0, firsts)

    def save(self, folder: Path) -> None:
        self.model.config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def _split(self, text: str) -> list[int]:
        if not text:
            return [self.tokenizer.sep_token_id]
        options = {"add_special_tokens": False, "split_special_tokens": True}
        unknown = self.tokenizer.unk_token_id
        for form in (text, text.lower()):  # Chinese BERT has no capitals, yet keeps them
            pieces = self.tokenizer(f" {form}", **options)["input_ids"]
            if pieces and unknown not in pieces:
                return pieces
        return [unknown]
