"""Results that runs share, under a hash of all that decides them."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from dialsumm import locks, storage
from dialsumm.errors import UserError


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps([_rules(), *parts]).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _rules() -> list[str]:
    """This package's own code decides the results too."""
    return list(map(file_digest, sorted(Path(__file__).parent.rglob("*.py"))))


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
