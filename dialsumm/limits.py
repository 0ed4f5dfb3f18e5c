"""How much input is accepted. The limits lie far above real use."""

from typing import Any

from dialsumm.errors import UserError

MAX_BYTES = 2 * 10**9  # of a file, also when unpacked
MAX_EXPANSION = 1000  # of Parquet, whose repeated values take no room
SMALL = 10**8  # bytes, up to which any expansion is harmless
MAX_DOCUMENT = 10**8  # bytes of a Word document's XML, which is parsed whole
MAX_SPEAKERS = 1000  # of a dialogue that is read once for each of them
MAX_TURNS = 100_000  # of a dialogue
MAX_LINES = 500_000  # of a dialogue's text
MAX_DEPTH = 64  # of JSON's lists and objects


def check_size(size: int, origin: object) -> None:
    if size > MAX_BYTES:
        raise UserError(
            f"{origin} holds over {MAX_BYTES:,} bytes, the limit for a file. "
            "Split it, and give the folder of its parts."
        )


def check_expansion(size: int, packed: int, origin: str) -> None:
    if size > max(SMALL, MAX_EXPANSION * packed):
        raise UserError(
            f"{origin} unpacks to over {MAX_EXPANSION:,} times its size, the limit for Parquet. "
            "If it does hold dialogues, save it as JSON Lines."
        )
    check_size(size, f"{origin}, unpacked,")


def check_document(size: int, origin: str) -> None:
    if size > MAX_DOCUMENT:
        raise UserError(
            f"{origin} unpacks to over {MAX_DOCUMENT:,} bytes without its pictures, the limit for "
            "a Word document. Save it as plain text."
        )


def check_speakers(dialogue: str, count: int) -> None:
    if count > MAX_SPEAKERS:
        raise UserError(
            f"Dialogue {dialogue} has over {MAX_SPEAKERS:,} speakers, the limit for a summary of "
            "each. Split it, or name the roles that you need."
        )


def check_length(origin: str, turns: int = 0, lines: int = 0) -> None:
    if turns > MAX_TURNS or lines > MAX_LINES:
        limit = f"{MAX_TURNS:,} turns" if turns > MAX_TURNS else f"{MAX_LINES:,} lines"
        raise UserError(f"{origin} has over {limit}, the limit for one dialogue. Split it.")


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [each for each in level if isinstance(each, dict | list)]
        if not nests:
            return False
        level = [
            item for each in nests for item in (each.values() if isinstance(each, dict) else each)
        ]
    return True
