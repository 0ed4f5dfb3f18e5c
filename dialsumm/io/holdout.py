"""The names of the splits, and the drawing of those that an input lacks."""

import logging
import random
import re
from collections.abc import Mapping, Sequence

from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError

log = logging.getLogger(__name__)

Splits = dict[str, list[Dialogue]]

SPLITS = ("train", "validation", "test")
_WORDS = {
    **dict.fromkeys(["train", "training", "训练集"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev", "验证集", "开发集"], "validation"),
    **dict.fromkeys(["test", "testing", "测试集"], "test"),
}
_SPLIT = re.compile(rf"({'|'.join(_WORDS)})(?:[ _-]?(?:set|data|dataset|split))?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|(?:训练|验证|开发|测试)集")


def split_named(name: str) -> str | None:
    """The split that is the whole of a name, such as `dev` or `Training Set`."""
    match = _SPLIT.fullmatch(name.strip().lower())
    return _WORDS[match[1]] if match else None


def split_in(name: str) -> str | None:
    """The split that a name mentions, as `Clinic-TestSet` does. Of several, the last."""
    found = [split for word in _WORD.findall(name) if (split := split_named(word))]
    return found[-1] if found else None


def complete(given: Mapping[str | None, list[Dialogue]], seed: int, origin: object) -> Splits:
    """All three splits. `given` has the dialogues of no split under `None`."""
    splits = {split: dialogues for split, dialogues in given.items() if split}
    if len(given) == 1:
        splits = {"train": next(iter(given.values()))}
    elif "train" not in splits and None in given:
        splits["train"] = given[None]
    elif None in given:
        log.warning("Left out: %d dialogues of %s that are in no split.", len(given[None]), origin)
    if "train" not in splits:
        raise UserError(f'{origin} has no training dialogues: none has "train" as its split.')
    for split in ("test", "validation"):
        if split not in splits:
            splits["train"], splits[split] = _hold_out(splits["train"], seed)
            log.info("With no %s set given, %d dialogues are held out.", split, len(splits[split]))
    if not any(map(str, splits["train"])):
        raise UserError(f"{origin} has too few dialogues to split: it takes three that differ.")
    return {split: splits[split] for split in SPLITS}


def _hold_out(dialogues: Sequence[Dialogue], seed: int) -> tuple[list[Dialogue], list[Dialogue]]:
    """The rest, and a tenth. A dialogue's repeats go with it."""
    texts = list(map(str, dialogues))
    distinct = list(dict.fromkeys(filter(None, texts)))
    held = set(random.Random(seed).sample(distinct, -(-len(distinct) // 10)))
    pairs = list(zip(dialogues, texts, strict=True))
    return [d for d, text in pairs if text not in held], [d for d, text in pairs if text in held]
