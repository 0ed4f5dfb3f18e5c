"""Token embeddings for BERTScore and MoverScore, in fp32 and in bounded memory."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from cachetools import LRUCache

from dialsumm_eval.common import pretrained
from dialsumm_eval.common.batching import by_length
from dialsumm_eval.common.errors import InputError
from dialsumm_eval.common.progress import progress_bar
from dialsumm_eval.common.sharing import Share, alone

logger = logging.getLogger(__name__)

TextPair = tuple[str, str]
Tokens = dict[str, np.ndarray]  # text -> its token ids, special tokens included
Compare = Callable[[str, str, torch.Tensor, torch.Tensor], float]  # two texts and their embeddings

# All in tokens. A batch is one forward pass, and a chunk is the texts sorted into batches together.
CPU_BATCH, GPU_BATCH = 512, 16_384
CHUNK = 32_768
CACHE = 98_304  # 400 MB for roberta-large


class Embedder:
    """One layer of a pretrained model, as a unit vector for each token."""

    def __init__(
        self, name: str, layer: int | None, device: str | None, share: Share = alone
    ) -> None:
        self.name, self.share = name, share
        self.device = pretrained.choose_device(device)
        self.tokenizer, self.model = load_encoder(name, layer)
        self.max_length = pretrained.max_length(self.tokenizer, self.model)
        self.settings: dict[str, object] = {
            "model": f"{Path(name).name}@{pretrained.fingerprint(self.model)}",
            "layer": self.model.config.num_hidden_layers,
        }
        # The marks that the tokenizer puts round every text, such as [CLS] and [SEP].
        self.is_mark = np.isin(np.arange(len(self.tokenizer)), self.tokenizer("")["input_ids"])
        pretrained.prepack(self.model.to(self.device), CPU_BATCH)
        self._cache: LRUCache[str, torch.Tensor] = LRUCache(CACHE, getsizeof=len)

    def tokenize(self, texts: Iterable[str]) -> Tokens:
        """Tokenize each distinct text, and warn about what the model will not see."""
        distinct = list(dict.fromkeys(texts))
        tokens, cut = {}, 0
        for batch in batched(distinct, 1024):
            whole = self.tokenizer(list(batch), verbose=False)["input_ids"]
            for text, ids in zip(batch, whole, strict=True):
                if len(ids) > self.max_length:
                    cut += 1
                    ids = self.tokenizer.encode(text, truncation=True, max_length=self.max_length)
                tokens[text] = np.array(ids, dtype=np.int32)
        if cut:
            message = "Texts cut to the %d tokens that %s can read: %d of %d."
            logger.warning(message, self.max_length, self.name, cut, len(distinct))
        every = np.concatenate(list(tokens.values()))
        unknown = np.mean(every == self.tokenizer.unk_token_id)
        if unknown > 0.1:
            message = "%s does not know %.0f%% of the tokens. Name a model for this language."
            logger.warning(message, self.name, 100 * unknown)
        return tokens

    def score_pairs(
        self, pairs: Sequence[TextPair], tokens: Tokens, title: str, compare: Compare
    ) -> list[float]:
        """A pair with an empty side scores 0. All pairs of a first text go to one process.

        `compare` gets (tokens, width) embeddings on the CPU, and in fp64, where equal vectors are
        no distance apart and autocast does not reach.
        """
        has_words = {text: not self.is_mark[ids].all() for text, ids in tokens.items()}
        seconds = defaultdict(list)
        for first, second in dict.fromkeys(pairs):
            if has_words[first] and has_words[second]:
                seconds[first].append(second)

        def work(firsts: Sequence[str]) -> list[dict[str, float]]:
            own = [(first, second) for first in firsts for second in seconds[first]]
            scores: dict[str, dict[str, float]] = {first: {} for first in firsts}
            with progress_bar(logger, title, len(own), "pair") as bar:
                for chunk, texts in _chunks(own, tokens):
                    vectors = self._embed(texts, tokens)
                    for a, b in chunk:
                        scores[a][b] = compare(a, b, vectors[a].double(), vectors[b].double())
                    bar.update(len(chunk))
            return list(scores.values())

        found = dict(zip(seconds, self.share(work, list(seconds)), strict=True))
        return [found.get(first, {}).get(second, 0.0) for first, second in pairs]

    def _embed(self, texts: list[str], tokens: Tokens) -> dict[str, torch.Tensor]:
        vectors = {text: self._cache[text] for text in texts if text in self._cache}
        new = {text: len(tokens[text]) for text in texts if text not in vectors}
        for batch in by_length(new, CPU_BATCH if self.device.type == "cpu" else GPU_BATCH):
            states = self._forward([tokens[text] for text in batch])
            for text, padded in zip(batch, states, strict=True):
                # A copy, or one cached text would keep its whole batch alive.
                vectors[text] = self._cache[text] = padded[: len(tokens[text])].clone()
        return vectors

    @torch.inference_mode()
    def _forward(self, batch: list[np.ndarray]) -> torch.Tensor:
        lengths = np.array([len(ids) for ids in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]  # (texts, tokens)
        ids = np.full(mask.shape, self.tokenizer.pad_token_id or 0)
        ids[mask] = np.concatenate(batch)
        with _full_precision(self.device):
            states = self.model(
                input_ids=torch.as_tensor(ids, device=self.device),
                attention_mask=torch.as_tensor(mask, device=self.device).long(),
            ).last_hidden_state
        return torch.nn.functional.normalize(states, dim=-1).cpu()


def load_encoder(name: str, layer: int | None) -> tuple[Any, Any]:
    """The tokenizer, and the model cut after `layer`."""
    with pretrained.loading(f"the encoder {name}"):
        config = pretrained.load_config(name)
        if layer is not None:
            if not 1 <= layer <= config.num_hidden_layers:
                raise InputError(
                    f"{name} has no layer {layer}. "
                    f"Set the BERTScore layer between 1 and {config.num_hidden_layers}."
                )
            config.num_hidden_layers = layer
        # RoBERTa's first word needs the space that every other word has; BERT ignores this.
        tokenizer = pretrained.load_tokenizer(
            name, config, add_prefix_space=True, truncation_side="right"
        )
        model = pretrained.load_pretrained(
            transformers.AutoModel, name, config, ("pooler.", "decoder.")
        )
    return tokenizer, (model.get_encoder() if config.is_encoder_decoder else model).eval()


def _chunks(pairs: list[TextPair], tokens: Tokens) -> Iterator[tuple[list[TextPair], list[str]]]:
    """Split pairs into runs whose distinct texts hold about `CHUNK` tokens."""
    start, size, texts = 0, 0, dict[str, None]()
    for end, pair in enumerate(pairs, 1):
        size += sum(len(tokens[text]) for text in {*pair} if text not in texts)
        texts |= dict.fromkeys(pair)
        if size >= CHUNK or end == len(pairs):
            yield pairs[start:end], list(texts)
            start, size, texts = end, 0, {}


@contextmanager
def _full_precision(device: torch.device) -> Iterator[None]:
    """Undo a caller's autocast and TF32, either of which moves scores by more than 1e-4."""
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "ieee"
    try:
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        matmul.fp32_precision = before
