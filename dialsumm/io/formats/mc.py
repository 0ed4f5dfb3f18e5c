"""The MC corpus: the JSON Lines of its publisher's crawler, and its sample's `.dialog` files."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from dialsumm.dialogue import AGENT, FINAL, USER, Dialogue, Turn
from dialsumm.io.context import Context, Read, SplitDialogue
from dialsumm.io.formats import Format, jsons
from dialsumm.io.sources import File, on_disk
from dialsumm.io.tables.cells import as_id, as_text
from dialsumm.io.tables.table import Table, TableRow
from dialsumm.text import mended

log = logging.getLogger(__name__)

SPEAKERS = {"P": ("患者", USER), "D": ("医生", AGENT)}
SUMMARIES = {"SUM1": USER, "SUM2": AGENT}  # SUM2.0, SUM2.1, ... are parts of one summary

CRAWLED_FILE = re.compile(r"data\.\d+_\d+\.json")
LISTS = {"train.split": "train", "test.split": "test"}  # the official splits, an id a line


def fits(table: Table) -> bool:
    return bool(table.sample) and all(
        isinstance(cells.get("content"), list)
        and isinstance(summary := cells.get("summary"), dict)
        and summary.keys() == {"description", "suggestion"}
        for _, cells in table.sample
    )


def crawl(
    files: Sequence[File], folder: Path | None, context: Context
) -> list[tuple[Context, Read]]:
    """One part, if the files are the crawler's. The pages that it saved are no dialogues."""
    crawled = [file for file in files if CRAWLED_FILE.fullmatch(file.path.name)]
    if not (crawled and fits(jsons.read(crawled[0], context.of(crawled[0].origin)))):
        return []
    lists = [file for file in files if file.path.name in LISTS]
    if folder and not lists:  # it writes to `crawl_data/data`, and `splits` is beside `crawl_data`
        near = (above / "splits" / name for above in folder.resolve().parents[:2] for name in LISTS)
        lists = [on_disk(path) for path in near if path.is_file()]
    return [(context, partial(_read_crawl, crawled, lists, context))]


def _read_crawl(files: list[File], lists: list[File], context: Context) -> Iterator[SplitDialogue]:
    """All of the crawler's files, in the splits that `lists` give."""
    if {file.path.name for file in lists} != LISTS.keys():
        raise context.error(
            "it has MC's crawled dialogues, but not the official splits. Put the publisher's "
            f"{' and '.join(LISTS)} (from data_preprocessing/data/splits) there."
        )
    ids = {LISTS[file.path.name]: "".join(file.lines(None)).split() for file in lists}
    splits = {each.lstrip("0"): split for split, listed in ids.items() for each in listed}
    found = Counter[str | None]()
    for file in files:
        own = context.of(file.origin, file.name)
        for dialogue, _ in from_rows(jsons.rows(file, own), own):
            found[split := splits.get(dialogue.id.lstrip("0"))] += 1
            yield SplitDialogue(dialogue, split)
    for split, listed in ids.items():
        if found[split] < len(listed):
            log.warning(
                "The crawl has %d of MC's %d %s dialogues.", found[split], len(listed), split
            )


def from_rows(rows: Iterable[TableRow], context: Context) -> Iterator[SplitDialogue]:
    """The crawler also writes a record for a page on which it found nothing."""
    for place, record in rows:
        try:
            own = as_id(record["id"])
            turns = tuple(
                Turn(*SPEAKERS["P" if each["speaker"] == "患者" else "D"], _kept(each["utterance"]))
                for each in record["content"]
            )
            texts = record["summary"]["description"], record["summary"]["suggestion"]
        except (KeyError, TypeError) as error:
            raise context.error(f"it is not as MC's crawler writes it ({error}).", place) from error
        user, agent = map(_kept, texts)
        if turns and agent:
            yield SplitDialogue(Dialogue(own, turns, _with_final({USER: user, AGENT: agent})))
        else:
            context.skip(place, f"the crawler found no {'summary' if turns else 'dialogue'}")


def _read_sample(file: File, context: Context) -> list[SplitDialogue]:
    """A `.dialog` file: blocks of tab-separated lines."""
    blocks: list[tuple[str, list[Turn], dict[str, str]]] = []
    for number, line in enumerate(file.lines(context.encoding), 1):
        tag, text, *_ = (*map(str.strip, line.strip().split("\t")), "")
        if tag == "id":
            blocks.append((text, [], {USER: "", AGENT: ""}))
        elif blocks and tag in SPEAKERS:
            blocks[-1][1].append(Turn(*SPEAKERS[tag], text))
        elif blocks and tag[:4] in SUMMARIES:
            blocks[-1][2][SUMMARIES[tag[:4]]] += text
        elif tag:
            raise context.error(
                "a dialogue starts with an id line, and its other lines with P, D, SUM1 or SUM2, "
                "each followed by a tab.",
                f"line {number}",
            )
    dialogues = (Dialogue(name, tuple(turns), _with_final(texts)) for name, turns, texts in blocks)
    return list(map(SplitDialogue, dialogues))


def _kept(text: object) -> str:
    """As published, so that scores compare with the papers'."""
    return mended(as_text(text)).strip()


def _with_final(texts: dict[str, str]) -> dict[str, tuple[str, ...]]:
    texts = {FINAL: texts[USER] + texts[AGENT], **texts}
    return {role: (text,) for role, text in texts.items() if text}


MC = Format(_read_sample, (".dialog",), is_dataset=True)
