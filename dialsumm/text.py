"""Text files as people save them, and the spacing of text that was tokenized."""

import re
from codecs import getincrementaldecoder
from collections.abc import Iterator
from io import BufferedIOBase, IncrementalNewlineDecoder
from math import inf
from pathlib import Path
from typing import Any
from unicodedata import normalize

from dialsumm.errors import UserError
from dialsumm.limits import MAX_BYTES, check_size

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
OTHER_SCRIPTS = ["gb18030", "gb2312", "cp950", "cp1251"]  # Chinese and Cyrillic
CHINESE = "\u3000-\u303f\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"  # characters and punctuation
BLOCK = 2**17  # bytes

_SURROGATE = re.compile("[\ud800-\udfff]")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|\0")
_SPACES_BESIDE_CHINESE = re.compile(f"(?<=[{CHINESE}]) +|(?<! ) +(?=[{CHINESE}])")
_SPACES_BESIDE_PUNCTUATION = re.compile(
    r" (?=[,.!?;:%)\]]|['’] ?(?:s|t|d|m|ll|re|ve)\b)|(?<=\w ['’]) (?=(?:s|t|d|m|ll|re|ve)\b)"
    r"|(?<=[(\[$£]) |(?<=\d [.:]) (?=\d)"
)


def read_text(path: str | Path) -> str:
    """A file's text, with every line ending as a newline."""
    try:
        with Path(path).open("rb") as stream:
            check_size(Path(path).stat().st_size, path)
            return "".join(decode_lines(stream, str(path), None))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def read_lines(path: str | Path) -> list[str]:
    """A file's lines, blank ones too."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def decode_lines(stream: BufferedIOBase, origin: str, encoding: str | None) -> Iterator[str]:
    """A stream's lines as they come, each with a newline in place of its own ending."""
    newlines = IncrementalNewlineDecoder(None, translate=True)
    begun: list[str] = []
    for number, block in enumerate(_decode(stream, origin, encoding)):
        text = newlines.decode(block if number else block.removeprefix("\ufeff"))
        *ended, rest = text.split("\n")
        for line in ended:
            yield "".join([*begun, line, "\n"])
            begun = []
        begun.append(rest)
    if last := "".join(begun) + newlines.decode("", final=True):
        yield last


def _decode(stream: BufferedIOBase, origin: str, encoding: str | None) -> Iterator[str]:
    """Leading ASCII is the same in every encoding, so the choice waits for what follows it."""
    decoder, size = encoding and getincrementaldecoder(encoding)(), 0
    try:
        while block := stream.read1(BLOCK):
            if not decoder and (b"\0" in block or not block.isascii()):
                # Only the end of the stream is sure to be the end of a UTF-16 character.
                block += stream.read(BLOCK)
                block += stream.read(MAX_BYTES) if b"\0" in block else stream.readline(MAX_BYTES)
                check_size(size + len(block), origin)
                encoding = _likeliest_encoding(block, origin)
                decoder = getincrementaldecoder(encoding)()
            check_size(size := size + len(block), origin)
            yield decoder.decode(block) if decoder else block.decode("ascii")
        if decoder:
            yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise UserError(
            f"{origin} is not all in {encoding}. Name its encoding with --encoding, "
            "or save it as UTF-8."
        ) from error


def _likeliest_encoding(content: bytes, origin: str) -> str:
    from charset_normalizer import from_bytes

    # Those scripts have runs of high bytes. A lone one, in a Windows "It’s", would read as "It抯".
    likely = ENCODINGS + OTHER_SCRIPTS * bool(re.search(rb"[\x81-\xfe]{4}", content))
    readings = from_bytes(content, cp_isolation=likely, threshold=inf)  # likeliest first
    best = min(readings, key=_doubt, default=None)
    if best is None:
        raise UserError(
            f"{origin} is not text in a usual encoding. Name its encoding with --encoding, "
            "or save it as UTF-8."
        )
    return best.encoding.replace("gb2312", "gb18030")  # which contains it


def _doubt(reading: Any) -> list[bool]:
    """Bytes are hardly ever valid UTF-8 or GB2312 by chance, however odd the text looks."""
    return [strict not in reading.could_be_from_charset for strict in ("utf_8", "gb2312")]


def mended(text: str) -> str:
    """JSON can spell half an emoji, as in a truncated tweet. No tokenizer or file accepts one."""
    return _SURROGATE.sub("\ufffd", text)


def tidy(text: str) -> str:
    """Without what confuses a tokenizer: loose accents, no-break spaces, colour codes."""
    if not text.isascii():
        text = normalize("NFC", mended(text)).replace("\xa0", " ")
    if "\x1b" in text or "\0" in text:
        text = _INVISIBLE.sub("", text)
    return text.strip()


def close_up_chinese(text: str) -> str:
    """Remove the spaces that a word segmenter or a tokenizer put round Chinese characters."""
    return _SPACES_BESIDE_CHINESE.sub("", text)


def close_up(text: str) -> str:
    """Ordinary spacing, for words and punctuation that were joined by spaces."""
    return close_up_chinese(_SPACES_BESIDE_PUNCTUATION.sub("", text))
