"""Text files as people save them, and the spacing of text that was tokenized."""

import re
from math import inf
from pathlib import Path

from dialsumm.errors import UserError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb18030", "cp1252"]
CHINESE = "\u3000-\u303f\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"  # characters and punctuation

_SPACES_BESIDE_CHINESE = re.compile(f"(?<=[{CHINESE}]) +|(?<! ) +(?=[{CHINESE}])")
_SPACES_BESIDE_PUNCTUATION = re.compile(
    r" (?=[,.!?;:%)\]]|['’] ?(?:s|t|d|m|ll|re|ve)\b)|(?<=\w ['’]) (?=(?:s|t|d|m|ll|re|ve)\b)"
    r"|(?<=[(\[$£]) |(?<=\d [.:]) (?=\d)"
)


def read_text(path: str | Path) -> str:
    """A file's text, with every line ending as a newline."""
    from charset_normalizer import from_bytes

    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=inf)  # likeliest first
    # Bytes are hardly ever valid UTF-8 by chance, however odd the text looks.
    decoded = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if decoded is None:
        raise UserError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(decoded).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: str | Path) -> list[str]:
    """A file's lines, blank ones too."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def close_up_chinese(text: str) -> str:
    """Remove the spaces that a word segmenter or a tokenizer put round Chinese characters."""
    return _SPACES_BESIDE_CHINESE.sub("", text)


def close_up(text: str) -> str:
    """Ordinary spacing, for words and punctuation that were joined by spaces."""
    return close_up_chinese(_SPACES_BESIDE_PUNCTUATION.sub("", text))
