"""Turns with their rewrites, as CANARD, Task and REWRITE publish them."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from dialsumm.config.data import DataSettings
from dialsumm.dialogue import Turn
from dialsumm.errors import UserError, first_line
from dialsumm.io.holdout import SPLITS, split_in
from dialsumm.rewriting.rewriter.grid import Pair
from dialsumm.text import read_lines, read_text

log = logging.getLogger(__name__)


SOURCES = {
    "canard": "Download it from https://sites.google.com/view/qanta/projects/canard",
    "task": "Download CamRest676_annotated.json from https://github.com/terryqj0107/GECOR",
    "rewrite-zh": "Download corpus.txt from "
    "https://github.com/chin-gyou/dialogue-utterance-rewriter",
    "pairs": "Put train and test files of pairs in a folder",
}


PairSplits = dict[str, list[Pair]]


def load_pairs(settings: DataSettings) -> PairSplits:
    if settings.path is None:
        how = SOURCES[settings.name]
        raise UserError(f"The {settings.name} data is not bundled. {how}; set data.path to it.")
    path = Path(settings.path).expanduser()
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if settings.name == "task":
        parts = _ends(_read_task(_only(path, "*.json")), validation=54, test=135)
        splits = {split: [p for each in part for p in each] for split, part in parts.items()}
    elif settings.name == "rewrite-zh":
        splits = _ends(_read_pairs(_only(path, "*.txt")), validation=1000, test=2000)
    else:
        splits = _from_folder(path)
    limits = {"train": settings.max_train}
    return {name: pairs[: limits.get(name, settings.max_eval)] for name, pairs in splits.items()}


def _only(path: Path, pattern: str) -> Path:
    files = sorted(path.glob(pattern)) if path.is_dir() else [path]
    if len(files) != 1:
        raise UserError(f"{path} has {len(files)} {pattern} files. Set data.path to the one.")
    return files[0]


def _ends[T](items: list[T], validation: int, test: int) -> dict[str, list[T]]:
    """The last items are for the test, and those before them for validation."""
    if len(items) <= validation + test:
        raise UserError(f"data.path has {len(items)} records: too few for the published split.")
    held = items[-validation - test :]
    return {"train": items[: -len(held)], "validation": held[:-test], "test": held[-test:]}


def _from_folder(folder: Path) -> PairSplits:
    """Given one file besides the test's, its last tenth is for validation."""
    files = sorted(file for file in folder.glob("*") if file.suffix in (".json", ".tsv", ".txt"))
    splits: PairSplits = {}
    for split in SPLITS:
        found = [file for file in files if split_in(file.stem) == split]
        if len(found) > 1:
            raise UserError(f"{folder} has several {split} files. Keep one there.")
        if found:
            splits[split] = _read_pairs(found[0])
    if "test" not in splits or len(splits) < 2:
        raise UserError(f'{folder} needs .json or .tsv files named "train" and "test".')
    if len(splits) == 2:
        if "train" not in splits:
            log.warning("There is no training file, so the validation file is trained on.")
        pairs = splits.get("train") or splits["validation"]
        cut = len(pairs) * 9 // 10
        splits |= {"train": pairs[:cut], "validation": pairs[cut:]}
    return splits


def _read_pairs(path: Path) -> list[Pair]:
    """CANARD's JSON, or lines of tab-separated texts: the context's, the turn, its rewrite."""
    if path.suffix == ".json":
        with _expecting(path, "CANARD"):
            records = json.loads(read_text(path))
            rows = [[*each["History"], each["Question"], each["Rewrite"]] for each in records]
            pairs = [_pair(row) for row in rows]
    else:
        pairs = []
        for number, line in enumerate(read_lines(path), 1):
            texts = [text for field in line.split("\t") if (text := field.strip())]
            if len(texts) >= 3:
                pairs.append(_pair(texts))
            elif texts:
                raise UserError(
                    f"{path}, line {number}: expected the context's turns, the turn and its "
                    "rewrite, with tabs between them."
                )
    if not pairs:
        raise UserError(f"{path} holds no pairs.")
    return pairs


def _read_task(path: Path) -> list[list[Pair]]:
    """By dialogue. Each user turn is a pair of each kind, with its variant where it has one."""
    dialogues = []
    with _expecting(path, "Task"):
        for record in json.loads(read_text(path)):
            context, pairs = list[str](), []
            for exchange in record["dial"]:
                user = exchange["usr"]
                for kind in ("ellipsis", "coreference"):
                    turn = user[f"transcript_with_{kind}"].strip() or user["transcript"]
                    pairs.append(_pair([*context, turn, user["transcript_complete"]], kind))
                context += [user["transcript"], exchange["sys"]["sent"]]
            dialogues.append(pairs)
    return dialogues


def _pair(texts: Sequence[str], kind: str = "all") -> Pair:
    """Two unnamed speakers take turns."""
    *context, turn = (Turn("", str(n % 2), text.strip()) for n, text in enumerate(texts[:-1]))
    return Pair(context, turn, texts[-1].strip(), kind)


@contextmanager
def _expecting(path: Path, schema: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not in {schema}'s schema ({first_line(error)}).") from error
