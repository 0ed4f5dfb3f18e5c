"""Where bytes come from: a file, the files of a folder or a zip archive, or standard input."""

import gzip
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from io import BufferedIOBase, BytesIO
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any

from dialsumm.errors import UserError, suggestion
from dialsumm.io import word
from dialsumm.limits import MAX_BYTES, check_size
from dialsumm.text import decode_lines

STDIN = "-"
_OFFICE = {"xl/workbook.xml": "xlsx", "word/document.xml": "docx"}  # by a member of its archive


@dataclass(frozen=True)
class File:
    origin: str  # as messages name it
    path: PurePosixPath  # within its folder or archive
    opener: Callable[[], AbstractContextManager[Any]]
    encoding: str | None = None  # if it is known
    begun: Iterator[str] | None = None  # its lines, once some were peeked at

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def name(self) -> str:
        """Its path without the suffix."""
        return re.sub(r"(?i)(?<=[^/])\.\w{1,8}(?:\.gz)?$", "", str(self.path))

    @contextmanager
    def open(self) -> Iterator[BufferedIOBase]:
        try:
            with self.opener() as stream:
                yield gzip.GzipFile(fileobj=stream) if self.path.suffix == ".gz" else stream
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError) as error:
            cause = getattr(error, "strerror", None) or error
            raise UserError(f"Cannot read {self.origin}: {cause}.") from error

    def held(self) -> "File":
        """In memory, so that even a pipe can be read twice."""
        with self.opener() as stream:
            content = stream.read(MAX_BYTES + 1)
        check_size(len(content), self.origin)
        return replace(self, opener=partial(BytesIO, content))

    def __str__(self) -> str:
        return self.origin

    def lines(self, encoding: str | None) -> Iterator[str]:
        return self.begun or self._decoded(encoding)

    def peek(self, count: int, encoding: str | None) -> tuple[list[str], "File"]:
        """The first lines, and a file that still has them: a pipe cannot be opened again."""
        lines = self.lines(encoding)
        head = list(islice(lines, count))
        return head, replace(self, begun=chain(head, lines))

    def _decoded(self, encoding: str | None) -> Iterator[str]:
        with self.open() as stream:
            if self.suffix == ".docx":
                check_unpacked(zipfile.ZipFile(stream), self.origin)
                yield from word.lines(stream, self.origin)
            else:
                yield from decode_lines(stream, self.origin, self.encoding or encoding)


Input = str | Path | File


def one_file(source: Input) -> File:
    if isinstance(source, File):
        return source
    return standard_input() if source == STDIN else on_disk(locate(source))


def locate(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        near = [str(each) for each in path.parent.iterdir()] if path.parent.is_dir() else []
        hint = suggestion(str(path), near[:1000], cutoff=0.9)
        if not hint and re.fullmatch(r"[\w-]+/[\w-]+", str(source)):
            hint = f" A data set on the Hugging Face Hub is written hf://{source}."
        raise UserError(f"{source} does not exist.{hint}")
    return path


def on_disk(path: Path, within: Path | None = None) -> File:
    def opener() -> AbstractContextManager[Any]:
        check_size(path.stat().st_size, path)
        return path.open("rb")

    relative = path.relative_to(within or path.parent)
    return File(str(path), PurePosixPath(relative.as_posix()), opener)


def standard_input() -> File:
    """Text is read as it comes. An archive, also Office's, or Parquet needs its end first."""
    stream: Any = sys.stdin.buffer
    file = File("standard input", PurePosixPath("stdin"), partial(nullcontext, stream))
    start = stream.peek(4)[:4] if hasattr(stream, "peek") else b""
    if start not in (b"PAR1", b"PK\3\4"):
        return file
    file, suffix = file.held(), "parquet"
    if start != b"PAR1":
        with file.open() as content:
            names = zipfile.ZipFile(content).namelist()
        suffix = next((_OFFICE[name] for name in names if name in _OFFICE), "zip")
    return replace(file, path=PurePosixPath(f"stdin.{suffix}"))


def in_folder(folder: Path) -> list[File]:
    """At any depth, without hidden files. Links to folders are not followed."""
    files = []
    for parent, folders, names in os.walk(folder):
        folders[:] = filter(_is_visible, folders)
        paths = (Path(parent, name) for name in filter(_is_visible, names))
        files += [on_disk(path, folder) for path in paths if path.is_file()]
    return sorted(files, key=_natural)


@contextmanager
def in_archive(file: File) -> Iterator[list[File]]:
    """Members are read in place: nothing is written to disk."""
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        check_unpacked(archive, file.origin)
        members = [
            File(f"{file.origin}/{path}", path, partial(archive.open, member))
            for member in archive.infolist()
            if not member.is_dir()
            and all(map(_is_visible, (path := PurePosixPath(member.filename)).parts))
        ]
        yield sorted(members, key=_natural)


def check_unpacked(archive: zipfile.ZipFile, origin: str) -> None:
    """`zipfile` never gives more of a member than its stated size."""
    check_size(sum(member.file_size for member in archive.infolist()), f"{origin}, unpacked,")
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise UserError(f"{origin} has a password. Unpack it first.")


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX"))  # ~$ is Office's lock on an open file


def _natural(file: File) -> list[tuple[int, str] | str]:
    """`call2` before `call10`."""
    parts = re.split(r"([0-9]+)", str(file.path))
    return [(len(part), part) if number % 2 else part for number, part in enumerate(parts)]
