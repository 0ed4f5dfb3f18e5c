"""One way in for every source of dialogues."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Unpack

from dialsumm.config.reading import OPTIONS, Options, parse_pairs
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError, suggestion
from dialsumm.io.context import Context, Entry
from dialsumm.io.files import FORMATS, is_dataset
from dialsumm.io.folders import Claim, doubt
from dialsumm.io.holdout import SPLITS, Splits, complete, split_named
from dialsumm.io.parts import Content, Finder, Part
from dialsumm.io.sources import STDIN, File, Source
from dialsumm.io.speakers import SpeakerRoles
from dialsumm.io.tables.cells import Summaries, merged
from dialsumm.io.tables.columns import Columns
from dialsumm.io.tables.predictions import Predicted, without_predictions
from dialsumm.io.tables.records import from_rows, peek
from dialsumm.io.tables.summaries import SummaryRow, summary_rows
from dialsumm.limits import check_length
from dialsumm.text import tidy

log = logging.getLogger(__name__)

SHOWN = 5  # skipped rows that get a warning each


def read(
    source: str | Path, split: str | None = None, **options: Unpack[Options]
) -> list[Dialogue]:
    """The dialogues of a file, a folder, `hf://OWNER/NAME`, or `-` for standard input.

    `split` is train, validation or test. If the source has no such split, it is drawn as
    `dialsumm train` draws it.
    """
    return list(Reader(options).dialogues(source, split))


class Reader:
    """`report` takes each part of the input that is left out. By default a few are logged."""

    def __init__(self, options: Options, report: Callable[[str], None] | None = None) -> None:
        for name in options.keys() - OPTIONS.keys():
            raise TypeError(f"There is no option {name}.{suggestion(name, OPTIONS)}")
        self._options, self._skipped = options, 0
        self._predicted: list[Predicted] = []
        self._speakers = parse_pairs(options.get("speakers"), "ROLE=NAME")
        self._finder = Finder(
            Columns(parse_pairs(options.get("columns"), "FIELD=COLUMN")),
            _format(options.get("format")),
            _encoding(options.get("encoding")),
            options.get("sheet"),
            report or self._warn,
        )

    def dialogues(
        self, source: Source, split: str | None = None, need_turns: bool = True
    ) -> Iterator[Dialogue]:
        """Lazily, but for the first: a source that cannot be read fails at once."""
        found = self._of_split(source, split, need_turns)
        return chain([next(found)], found)

    def entries(self, source: Source) -> Iterator[Entry]:
        """Every dialogue, with the split that the source gives it."""
        with ExitStack() as stack:
            parts = self._parts(source, stack)
            if problem := doubt([part.claim for part in parts]):
                log.warning("The splits of %s are unclear: %s.", source, problem)
                parts = [part._replace(claim=Claim()) for part in parts]
            yield from self._entries(parts, source)

    def splits(self, source: Source | None, named: Mapping[str, str] | None = None) -> Splits:
        """Those `named` have sources of their own. The others are `source`'s, or else drawn."""
        named = named or {}
        origin = ", ".join(map(str, filter(None, [source, *named.values()])))
        with ExitStack() as stack:
            parts = self._parts(source, stack, named.values()) if source else []
            parts = [part for part in parts if part.split not in named]
            parts = [_without(named, part) for part in self._in_splits(parts, origin, named)]
            parts += [
                _as_split(self._parts(own, stack), split, own) for split, own in named.items()
            ]
            given = self._by_split(parts, origin)
        if named and not given.keys() & {"train", None}:
            raise UserError(f"There are no training dialogues in {origin}. Set data.train.")
        return self._completed(given, origin)

    def summaries(
        self, source: Source, predicted: bool = False, need_ids: bool = False
    ) -> Iterator[SummaryRow]:
        """The rows of a table of summaries. `format` is the dialogues', so it does not apply.

        A column that was read as `predicted` is left out of all references read after it.
        """
        note = self._predicted.append if predicted else None
        with ExitStack() as stack:
            for part in replace(self._finder, format=None).parts(source, stack):
                context = replace(part.context, for_summaries=True)
                rows, _ = part.content(context) if predicted else self._content(part, context)
                if rows is None:
                    raise context.error("it is no table. Give one with an id and a summary column.")
                yield from summary_rows(rows, context, note, need_ids)

    def lines(self, file: File) -> list[str] | None:
        """The lines of a file with a summary on each. Nothing, if it is a table or JSON Lines."""
        if is_dataset(str(file.path)) or file.suffix == ".zip":
            return None
        lines = [tidy(line) for line in file.lines(self._finder.encoding)]
        return None if lines and lines[0].startswith('{"') else lines

    def _parts(self, source: Source, stack: ExitStack, but: Iterable[str] = ()) -> list[Part]:
        paths = [Path(name).expanduser() for name in (self._options.get("summaries") or "", *but)]
        return self._finder.parts(source, stack, but=list(filter(Path.is_file, paths)))

    def _of_split(self, source: Source, name: str | None, need_turns: bool) -> Iterator[Dialogue]:
        split = name and split_named(name)
        if name and not split:
            raise UserError(f"There is no split {name}. Give one of {', '.join(SPLITS)}.")
        with ExitStack() as stack:
            parts = self._parts(source, stack)
            if split:
                parts = self._in_splits(parts, source)
            given = {part.split for part in parts}
            if not split or (split in given and (split != "train" or given >= set(SPLITS))):
                chosen = [part for part in parts if not split or part.split == split]
                entries = self._entries(chosen, source, need_turns, whole=chosen == parts)
                yield from (entry.dialogue for entry in entries)
            else:
                found = self._by_split(parts, source, need_turns)
                as_given = split != "train" and split in found  # nothing is drawn from it
                yield from found[split] if as_given else self._completed(found, source)[split]

    def _in_splits(
        self, parts: list[Part], source: Source, settled: Collection[str] = ()
    ) -> list[Part]:
        """Where some parts are named for splits, those alone."""
        if problem := doubt([part.claim for part in parts], settled):
            raise UserError(
                f"Cannot tell the splits of {source}: {problem}. Name the files of the splits as "
                "data.train, data.validation and data.test in a recipe, give other commands one "
                "file, or sort the files into folders called train, validation and test."
            )
        named = [part for part in parts if part.split]
        for origin in (part.context.origin for part in parts if named and not part.split):
            self._finder.report(f"{origin}: it is in no split")
        return named or parts

    def _by_split(
        self, parts: list[Part], source: Source, need_turns: bool = True
    ) -> dict[str | None, list[Dialogue]]:
        given = defaultdict(list)
        for dialogue, split in self._entries(parts, source, need_turns):
            given[split].append(dialogue)
        return given

    def _completed(self, given: dict[str | None, list[Dialogue]], source: Source) -> Splits:
        return complete(given, self._options.get("split_seed") or 0, source)

    def _entries(
        self, parts: list[Part], source: Source, need_turns: bool = True, whole: bool = True
    ) -> Iterator[Entry]:
        """With the summaries of the other file, and the roles of the speakers."""
        joined = self._summaries_by_id()
        unjoined, count, example = dict.fromkeys(joined), 0, ""
        roles = SpeakerRoles(self._speakers)
        for part in parts:
            before = count
            for dialogue, split in _read(
                self._content(part, part.context), part.context, need_turns
            ):
                check_length(f"{part.context.origin}: dialogue {dialogue.id}", len(dialogue.turns))
                count, example = count + 1, example or dialogue.id
                if more := joined.get(dialogue.id):
                    unjoined.pop(dialogue.id, None)
                    dialogue = replace(dialogue, summaries=merged([dialogue.summaries, *more]))
                if self._speakers:
                    dialogue = replace(dialogue, turns=tuple(map(roles.assign, dialogue.turns)))
                yield Entry(dialogue, split or part.split)
            if count == before and len(parts) > 1:
                self._finder.report(f"{part.context.origin}: it holds no dialogue")

        name = "standard input" if source == STDIN else source
        if not count:
            raise UserError(f"{name} holds no dialogues.")
        if joined and len(unjoined) == len(joined):
            raise UserError(
                f"No id in {self._options['summaries']}, such as {next(iter(joined))}, is one in "
                f"{name}, such as {example}. Map the column that they share as id=COLUMN."
            )
        for own in unjoined if whole else ():
            self._finder.report(f"{self._options['summaries']}, id {own}: no dialogue has this id")
        roles.check(name)
        if self._skipped > SHOWN:
            log.warning("Skipped %d more. `dialsumm inspect` lists them.", self._skipped - SHOWN)

    def _content(self, part: Part, context: Context) -> Content:
        rows, entries = part.content(context)
        if rows and self._predicted:
            rows = without_predictions(rows, self._predicted, context)
        return rows, entries

    def _summaries_by_id(self) -> dict[str, list[Summaries]]:
        path, joined = self._options.get("summaries"), defaultdict(list)
        for place, own, summaries in self.summaries(path, need_ids=True) if path else ():
            if own and any(summaries.values()):
                joined[own].append(summaries)
            else:
                self._finder.report(f"{path}, {place}: it has no {'summary' if own else 'id'}")
        return joined

    def _warn(self, skipped: str) -> None:
        self._skipped += 1
        if self._skipped <= SHOWN:
            log.warning("Skipped %s.", skipped)


def _read(content: Content, context: Context, need_turns: bool) -> Iterable[Entry]:
    rows, entries = content
    if rows is None:
        return entries
    _, names, rows = peek(rows)
    spoken = any(context.columns.candidates(field, names) for field in ("dialogue", "text"))
    if need_turns or spoken or not names:
        return from_rows(rows, context)
    found = defaultdict(list)
    for number, (_, own, summaries) in enumerate(summary_rows(rows, context), 1):
        found[own or context.numbered(number)].append(summaries)
    return [Entry(Dialogue(own, (), merged(summaries))) for own, summaries in found.items()]


def _entries_of(part: Part) -> Iterator[Entry]:
    entries = _read(part.content(part.context), part.context, need_turns=True)
    return (Entry(dialogue, split or part.split) for dialogue, split in entries)


def _without(splits: Collection[str], part: Part) -> Part:
    kept = partial(filter, lambda entry: entry.split not in splits)
    return part._replace(content=lambda _: (None, kept(_entries_of(part))))


def _as_split(parts: list[Part], split: str, source: str) -> Part:
    """All of a source or, if it has several splits of its own, this one."""
    entries = [entry for part in parts for entry in _entries_of(part)]
    if len({entry.split for entry in entries} - {None}) > 1:
        if problem := doubt([part.claim for part in parts if part.split == split]):
            raise UserError(f"Cannot use {source}: {problem}. Set data.{split} to one file.")
        entries = [entry for entry in entries if entry.split == split]
    if not entries:
        raise UserError(f"{source} holds no {split} dialogues. Set data.{split} to a file of them.")
    found = [Entry(entry.dialogue, split) for entry in entries]
    return Part(Claim(split), parts[0].context, lambda _: (None, found))


def _format(name: str | None) -> str | None:
    if name and name.lower() not in FORMATS:
        known = ", ".join(dict.fromkeys(FORMATS.values()))
        raise UserError(f"There is no format {name}. Give one of {known}.")
    return FORMATS[name.lower()] if name else None


def _encoding(name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, UnicodeError) as error:
        raise UserError(f"There is no encoding {name}. Give one such as cp1252 or gbk.") from error
    return name
