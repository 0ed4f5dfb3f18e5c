"""Which files of a folder or an archive hold dialogues, and of which split."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from dialsumm.errors import listed
from dialsumm.io.files import by_suffix, is_dataset
from dialsumm.io.holdout import SPLITS, split_in, split_named
from dialsumm.io.sources import File

_ABOUT_THE_DATA = re.compile(r"(?i)(?:readme|licen[cs]e|changelog|dataset_infos?|dataset_dict)\..*")
_SHARD = re.compile(r"(?i)\d+-of-\d+(?:-[\da-f]{8,})?|(?:part|shard|chunk)[ _-]?\d+|(?<!\d)000\d+")
_NUMBER = re.compile(r"(?i)(?<![v\d])\d+")  # but not a version
_LIKE_A_SPLIT = re.compile(
    r"(?<!s)train(?!e[er])|(?<!la|on|at)(?<!pro)test(?!im)|(?<![a-z])(?:eval|trn|tst)"
    r"|h[oe]ld[ _-]?out|训练|验证|测试",
    re.IGNORECASE,
)


class Claim(NamedTuple):
    """What a file's path, or a Hub split's name, says about its split."""

    split: str | None = None
    name: str = ""  # the file or the folder that says it
    is_table: bool = True
    contested: bool = False  # by another name in the same path


def readable(files: Sequence[File]) -> tuple[list[File], list[File]]:
    """The files in a known format, and the others."""
    files = [file for file in files if not _ABOUT_THE_DATA.fullmatch(file.path.name)]
    known = {*by_suffix(), ".zip"}
    return [f for f in files if f.suffix in known], [f for f in files if f.suffix not in known]


def claims(files: Sequence[File]) -> list[Claim]:
    """By a folder with a split's name, else by a word in a table's name, else in a folder's."""
    paths = [file.path for file in files]
    while len({path.parts[0] for path in paths}) == 1 and all(path.parts[1:] for path in paths):
        if split_named(paths[0].parts[0]) and len({split_in(path.name) for path in paths}) == 1:
            break
        paths = [PurePosixPath(*path.parts[1:]) for path in paths]  # it names the whole data set
    return [_claim(path, is_dataset(file)) for file, path in zip(files, paths, strict=True)]


def doubt(found: Sequence[Claim], settled: Collection[str] = ()) -> str | None:
    """Why the names do not tell the splits, if they do not. Those `settled` come from elsewhere."""
    for claim in found:
        if claim.contested:
            return f"{claim.name} is named for two splits"
    named = [claim for claim in found if claim.split]
    for split in SPLITS:
        names = [claim.name for claim in named if claim.split == split]
        wholes = {_SHARD.sub("", name) for name in names}
        if len({_NUMBER.sub("", name) for name in wholes} if split == "train" else wholes) > 1:
            return f"it has several {split} sets ({_listed(names)})"

    splits, others = {claim.split for claim in named}, [c for c in found if not c.split]
    tables = [claim.name for claim in others if claim.is_table]
    if len(splits) == 1 and others and (tables or splits != {"train"}):
        return f"{named[0].name} is named as a split, and {_listed([c.name for c in others])} not"
    hinted = list(filter(_LIKE_A_SPLIT.search, tables))
    if hinted and len(found) > 1 and not splits.union(settled).issuperset(SPLITS):
        return f"{_listed(hinted)} may be named for a split, but not for a known one"
    return None


def _claim(path: PurePosixPath, is_table: bool) -> Claim:
    folders = path.parent.parts
    if split := next(filter(None, map(split_named, folders)), None):
        if is_table and split_named(path.name.partition(".")[0]) not in (split, None):
            return Claim(split, str(path), contested=True)
        return Claim(split, f"{split}/", is_table)
    if is_table and (split := split_in(path.name)):
        return Claim(split, str(path))
    folder = next(filter(split_in, folders), None)
    return Claim(split_in(folder or ""), f"{folder}/" if folder else str(path), is_table)


def _listed(names: Sequence[str]) -> str:
    return listed(dict.fromkeys(names), 5)
