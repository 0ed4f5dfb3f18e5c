"""Text files as people save them, and the spacing of text that was tokenized."""

import logging
import re
from codecs import getincrementaldecoder
from collections.abc import Iterator
from io import BufferedIOBase, IncrementalNewlineDecoder
from pathlib import Path
from unicodedata import normalize

from dialsumm.errors import UserError
from dialsumm.limits import check_size

log = logging.getLogger(__name__)

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")  # known by their structure or their mark
# Not cp1250 or cp1257: they would take Western text that has few accents for their own.
ENCODINGS = (
    *(*UNICODE, "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949", "cp1251", "koi8-r", "koi8-u"),
    *("cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
)
MIN_CONFIDENCE = 0.001  # a right guess at a line with one accent scores little more
MIN_LEAD = 1.5  # over cp1252, whose lone accents fit other scripts almost as well
CHINESE = "\u3000-\u303f\u3400-\u9fff\uf900-\ufaff\uff00-\uffef"  # characters and punctuation
BLOCK = 2**17  # bytes

_ADVICE = "Save it as UTF-8, or name its encoding with --encoding (data.encoding in a recipe)."
_WIDE = re.compile(rb"\0[^\0]\0")  # ASCII characters in UTF-16 or UTF-32
_NOT_WESTERN = re.compile(rb"[\xa1-\xfe]{4}")  # such as a Chinese name in an English text
_NOT_ASCII = re.compile(r".{0,15}[^\0-~].{0,15}")  # with what stands round it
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
            return "".join(decode_lines(stream, str(path), None, "Save it as UTF-8."))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def read_lines(path: str | Path) -> list[str]:
    """A file's lines, blank ones too."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def decode_lines(
    stream: BufferedIOBase, origin: str, encoding: str | None, advice: str = _ADVICE
) -> Iterator[str]:
    """A stream's lines as they come, each with a newline in place of its own ending."""
    newlines = IncrementalNewlineDecoder(None, translate=True)
    begun: list[str] = []
    for number, block in enumerate(_decode(stream, origin, encoding, advice)):
        text = newlines.decode(block if number else block.removeprefix("\ufeff"))
        *ended, rest = text.split("\n")
        for line in ended:
            yield "".join([*begun, line, "\n"])
            begun = []
        begun.append(rest)
    if last := "".join(begun) + newlines.decode("", final=True):
        yield last


def _decode(
    stream: BufferedIOBase, origin: str, encoding: str | None, advice: str
) -> Iterator[str]:
    """Leading ASCII is the same in every encoding, so the choice waits for what follows it."""
    decoder, size = encoding and getincrementaldecoder(encoding)(), 0
    try:
        while block := stream.read1(BLOCK):
            if not decoder and (not block.isascii() or _WIDE.search(block)):
                block += stream.read(BLOCK)
                encoding = _detect(block, origin, advice)
                decoder = getincrementaldecoder(encoding)()
            check_size(size := size + len(block), origin)
            yield decoder.decode(block) if decoder else block.decode("ascii")
        if decoder:
            yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise UserError(f"{origin} is not all in {encoding}. {advice}") from error


def _detect(start: bytes, origin: str, advice: str) -> str:
    from chardet import detect_all

    guess, *others = detect_all(
        start,
        ignore_threshold=True,
        max_bytes=len(start),
        include_encodings=ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )
    needed = [MIN_LEAD * other["confidence"] for other in others if other["encoding"] == "cp1252"]
    is_unlike = guess["encoding"] == "cp1252" and _NOT_WESTERN.search(start)
    if not guess["encoding"] or guess["confidence"] < max([MIN_CONFIDENCE, *needed]) or is_unlike:
        raise UserError(f"Cannot tell the encoding of {origin}, or it is not text. {advice}")
    encoding = guess["encoding"].replace("big5hkscs", "cp950")  # Big5 as Windows writes it
    if encoding not in UNICODE:
        text = start.decode(encoding, "ignore")
        sample = match[0] if (match := _NOT_ASCII.search(text)) else text[:30]
        message = "Guessed that %s is in %s, as in %r. If not: %s"
        log.warning(message, origin, encoding, sample.strip(), advice)
    return encoding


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
