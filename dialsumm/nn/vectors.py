"""Pretrained word vectors, from a GloVe or word2vec text file."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from dialsumm.errors import UserError

log = logging.getLogger(__name__)


def load_vectors(table: nn.Embedding, words: Sequence[str], path: str, key: str) -> None:
    """`key` is the setting that gives the table its size."""
    vectors = _read(Path(path).expanduser(), words, table.embedding_dim, key)
    table.weight.data[list(vectors)] = torch.from_numpy(np.stack([*vectors.values()]))
    log.info("%d of %d words have a pretrained vector.", len(vectors), len(words))


def _read(path: Path, words: Sequence[str], size: int, key: str) -> dict[int, np.ndarray]:
    """By id. A word may borrow its lower-case form's."""
    wanted, found = {*words, *map(str.lower, words)}, {}
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            word, _, rest = line.replace("\t", " ", 1).partition(" ")
            if word not in wanted or word in found:
                continue
            try:
                vector = np.array(rest.split(), np.float32)
            except ValueError:  # a phrase that starts with the word
                continue
            if len(vector) == size:
                found[word] = vector
            elif not (number == 1 and len(vector) == 1):  # word2vec's header
                raise UserError(
                    f"{path}, line {number}: the vector has {len(vector)} numbers, but "
                    f"{key} is {size}. Set it to the file's size."
                )
    if not found:
        raise UserError(f"{path} has no vector for any word. It should be text: WORD 0.1 0.2 ...")
    forms = (word if word in found else word.lower() for word in words)
    return {index: found[form] for index, form in enumerate(forms) if form in found}
