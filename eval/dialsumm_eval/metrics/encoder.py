"""Token embeddings for BERTScore and MoverScore, in fp32 and in bounded memory."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from cachetools import LRUCache
from tqdm import tqdm

from dialsumm_eval.common.sharing import Share, alone
from dialsumm_eval.metrics import loading

logger = logging.getLogger(__name__)

Tokens = dict[str, np.ndarray]  # text -> its token ids, special tokens included
Compare = Callable[[str, str, torch.Tensor, torch.Tensor], float]  # two texts and their embeddings

# All in tokens. A batch is one forward pass, and a chunk is the texts sorted into batches together.
CPU_BATCH, GPU_BATCH = 512, 16_384
CHUNK = 32_768
CACHE = 98_304  # 400 MB for roberta-large


class Encoder:
    """One layer of a pretrained model, as a unit vector for each token."""

    def __init__(
        self, name: str, layer: int | None, device: str | None, share: Share = alone
    ) -> None:
        self.name, self.share = name, share
        self.device = loading.choose_device(device)
        self.tokenizer, self.model = loading.load(name, layer)
        self.max_length = loading.max_length(self.tokenizer, self.model)
        self.settings: dict[str, object] = {
            "model": f"{Path(name).name}@{_fingerprint(self.model)}",
            "layer": self.model.config.num_hidden_layers,
        }
        # The marks that the tokenizer puts round every text, such as [CLS] and [SEP].
        self.is_mark = np.isin(np.arange(len(self.tokenizer)), self.tokenizer("")["input_ids"])
        self.model.to(self.device)
        if self.device.type == "cpu" and torch.backends.mkldnn.is_available():
            loading.prepack(self.model, CPU_BATCH)
        self._cache: LRUCache[str, torch.Tensor] = LRUCache(CACHE, getsizeof=len)

    def tokenize(self, texts: Iterable[str]) -> Tokens:
        """Tokenize each distinct text, and warn about what the model will not see."""
        distinct = list(dict.fromkeys(texts))
        tokens, cut = {}, 0
        for start in range(0, len(distinct), 1024):
            batch = distinct[start : start + 1024]
            whole = self.tokenizer(batch, verbose=False)["input_ids"]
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
        self, pairs: Sequence[tuple[str, str]], tokens: Tokens, title: str, compare: Compare
    ) -> list[float]:
        """A pair with an empty side scores 0. A first text's pairs go to one process."""
        seconds = defaultdict(list)
        for first, second in dict.fromkeys(pairs):
            seconds[first].append(second)

        def work(firsts: Sequence[str]) -> list[dict[str, float]]:
            own = [(first, second) for first in firsts for second in seconds[first]]
            scores = {first: dict.fromkeys(seconds[first], 0.0) for first in firsts}
            for index, *vectors in self.embed_pairs(own, tokens, title):
                first, second = own[index]
                scores[first][second] = compare(first, second, *vectors)
            return list(scores.values())

        found = dict(zip(seconds, self.share(work, list(seconds)), strict=True))
        return [found[first][second] for first, second in pairs]

    def embed_pairs(
        self, pairs: Sequence[tuple[str, str]], tokens: Tokens, title: str
    ) -> Iterator[tuple[int, torch.Tensor, torch.Tensor]]:
        """Yield each pair's index and its two (tokens, width) embeddings, on the CPU.

        They come in fp64, where equal vectors are no distance apart and autocast does not reach.
        A pair with an empty side is left out.
        """
        has_words = {text: not self.is_mark[ids].all() for text, ids in tokens.items()}
        indices = [i for i, (a, b) in enumerate(pairs) if has_words[a] and has_words[b]]
        quiet = None if logger.isEnabledFor(logging.WARNING) else True  # None: but in a terminal
        with tqdm(total=len(indices), desc=title, unit="pair", leave=False, disable=quiet) as bar:
            for chunk, texts in _chunks(indices, pairs, tokens):
                vectors = self._embed(texts, tokens)
                for index in chunk:
                    first, second = pairs[index]
                    yield index, vectors[first].double(), vectors[second].double()
                bar.update(len(chunk))

    def _embed(self, texts: list[str], tokens: Tokens) -> dict[str, torch.Tensor]:
        vectors = {text: self._cache[text] for text in texts if text in self._cache}
        # Longest first, so that a batch is nearly free of padding.
        new = sorted((t for t in texts if t not in vectors), key=lambda t: -len(tokens[t]))
        budget = CPU_BATCH if self.device.type == "cpu" else GPU_BATCH
        while new:
            size = max(1, budget // len(tokens[new[0]]))
            batch, new = new[:size], new[size:]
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


def _chunks(
    indices: list[int], pairs: Sequence[tuple[str, str]], tokens: Tokens
) -> Iterator[tuple[list[int], list[str]]]:
    """Split pairs into runs whose distinct texts hold about `CHUNK` tokens."""
    chunk: list[int] = []
    texts: dict[str, None] = {}
    size = 0
    for index in indices:
        chunk.append(index)
        for text in pairs[index]:
            size += 0 if text in texts else len(tokens[text])
            texts[text] = None
        if size >= CHUNK or index == indices[-1]:
            yield chunk, list(texts)
            chunk, texts, size = [], {}, 0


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


def _fingerprint(model: torch.nn.Module) -> str:
    """A digest of a sample of the weights, which tells apart two models with one name."""
    digest = hashlib.sha256()
    for name, weights in sorted(model.named_parameters()):
        if not name.startswith("pooler."):  # unused, and often missing from a checkpoint
            digest.update(weights.detach().flatten()[:64].numpy().tobytes())
    return digest.hexdigest()[:8]
