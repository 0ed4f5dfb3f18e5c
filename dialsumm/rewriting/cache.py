"""Results that runs share, under a hash of all that decides them."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from platformdirs import user_cache_path

from dialsumm import hardware, locks, storage
from dialsumm.config.recipe import Recipe
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.rewriting.rules import code_digest
from dialsumm_eval.common.sharing import Work

WORD_LISTS = ("faker", "lemminflect", "spacy")  # the packages that they come from
BOOKKEEPING = {"log_every", "checkpoint_minutes", "keep_best"}  # of `train`

# Does a model's work, or finds it done. It is first given the model's kind and its signature.
Runner = Callable[[str, str, Work, Sequence[Dialogue]], list[Any]]


def at_once(kind: str, signature: str, work: Work, dialogues: Sequence[Dialogue]) -> list[Any]:
    return work(dialogues)


def digest(rules: str, *parts: Any) -> str:
    """Of the parts, and of the code of the module named `rules`, which makes a result of them."""
    content = json.dumps([code_digest(rules), *map(version, WORD_LISTS), *parts])
    return hashlib.sha256(content.encode()).hexdigest()[:32]


def file_digest(*paths: Path) -> str:
    hashed = hashlib.sha256()
    for path in sorted(paths):
        with path.open("rb") as file:
            hashed.update(hashlib.file_digest(file, "sha256").digest())
    return hashed.hexdigest()


def deciding_settings(recipe: Recipe, device: torch.device) -> list[Any]:
    """What a rewriter's weights and threshold depend on, in its recipe."""
    assert recipe.rewriter
    vectors = recipe.rewriter.vectors
    return [
        recipe.seed,
        recipe.model.pretrained,
        recipe.model.dropout,
        recipe.rewriter.model_dump(exclude={"vectors"}),
        vectors and file_digest(Path(vectors).expanduser()),
        recipe.train.model_dump(exclude=BOOKKEEPING | {"precision"}, exclude_none=True),
        hardware.resolve_precision(recipe.train.precision, device),
        hardware.float_precision(recipe.decode.precision, device),
    ]


@contextmanager
def entry(kind: str, key: str) -> Iterator[Path]:
    """Its path, for one process at a time. The others wait, and then find the work done."""
    root = Path(os.environ.get("DIALSUMM_CACHE") or user_cache_path("dialsumm")).expanduser()
    with ExitStack() as stack:
        try:
            (root / kind).mkdir(0o700, parents=True, exist_ok=True)  # it holds words from dialogues
            stack.enter_context(locks.held(root / kind / f"{key}.lock"))
        except OSError as error:
            raise UserError(
                f"Cannot use the cache in {root}: {error.strerror}. Set DIALSUMM_CACHE to a folder."
            ) from error
        yield root / kind / key


def cached(kind: str, key: str, work: Callable[[], Any]) -> Any:
    """What `work` gives, as JSON gives it back."""
    with entry(kind, key) as path:
        with suppress(UserError, KeyError):  # missing or damaged
            return storage.read_record(path)["value"]
        storage.write_text(path, json.dumps({"format": storage.FORMAT, "value": work()}))
        return storage.read_record(path)["value"]
