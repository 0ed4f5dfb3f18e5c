"""Stored files carry a format version, and appear whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_IMODE
from typing import Any, Self

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError

from dialsumm.errors import UserError, explain, first_line

FORMAT = 2  # added the turns' roles to run.json and trials.json, and the overlap to metrics.json


class LaterFormatError(UserError):
    pass


class Record(BaseModel):
    """The content of a stored JSON file, for writing and for reading."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_record(path))
        except ValidationError as error:
            raise UserError(f"{path} is damaged: {explain(error)[0]}") from error

    def write(self, path: Path, indent: int | None = 2) -> None:
        """Without the fields that were never set."""
        write_record(path, self.model_dump(exclude_unset=True), indent)


def write_record(path: Path, record: dict[str, Any], indent: int | None = 2) -> None:
    text = json.dumps({"format": FORMAT, **record}, indent=indent, ensure_ascii=False)
    write_text(path, f"{text}\n")


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        newer = record.pop("format") > FORMAT
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is missing or damaged ({first_line(error)}).") from error
    if newer:
        raise LaterFormatError(
            f"{path} was written by a later version of dialsumm. Upgrade to open it."
        )
    return record


def write_text(path: Path, text: str) -> None:
    with atomically(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Give a draft's path, for a file or a folder. It becomes `path` once it is safely on disk.

    A folder keeps what the draft has no namesake for, such as a README that its user added.
    """
    draft = path.with_name(f".{path.name}.partial")
    try:
        remove(draft)
        draft.mkdir(parents=True)  # to see what the umask, or a default ACL, allows here
        mode = S_IMODE(draft.stat().st_mode)
        draft.rmdir()
        yield draft
        _settle(draft, mode)
        if draft.is_dir() and path.is_dir():
            _swap_folders(draft, path)
        else:
            draft.replace(path)
        _sync_names(path.parent)
    except Exception as error:
        remove(draft)
        # tokenizers raises Exception itself, so no `except` clause can name its errors alone.
        if not (isinstance(error, OSError | SafetensorError) or type(error) is Exception):
            raise
        raise UserError(
            f"Could not write {path}: {first_line(error)}. Check the free space and permissions, "
            "then run the same command again. What was saved before is kept."
        ) from error


def copy_folder(source: Path, target: Path) -> None:
    with atomically(target) as draft:
        shutil.copytree(source, draft, copy_function=shutil.copyfile)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _settle(draft: Path, mode: int) -> None:
    """On disk, with a new folder's or file's mode: safetensors lets only the owner read."""
    for path in (draft, *draft.rglob("*")):
        wanted = mode if path.is_dir() else mode & 0o666
        if S_IMODE(path.stat().st_mode) != wanted:
            path.chmod(wanted)
        if path.is_dir():
            _sync_names(path)
        else:
            with path.open("rb+") as opened:
                os.fsync(opened.fileno())


def _swap_folders(draft: Path, path: Path) -> None:
    """By renaming, so that `path` is never half of either."""
    replaced, old = {each.name for each in draft.iterdir()}, draft.with_suffix(".old.partial")
    shutil.copytree(
        path,
        draft,
        symlinks=True,
        ignore=lambda folder, _: replaced if Path(folder) == path else (),
        dirs_exist_ok=True,
    )
    remove(old)
    path.rename(old)
    try:
        draft.rename(path)
    finally:
        if not path.exists():
            old.rename(path)
    remove(old)


def _sync_names(folder: Path) -> None:
    """Or after a power cut, the removal of an older file may stand and its successor not."""
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
