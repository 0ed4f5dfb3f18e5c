"""One way in for every source of dialogues."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Unpack

from dialsumm.config.reading import OPTIONS, Options, parse_pairs
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError, suggestion
from dialsumm.io.context import Context, SplitDialogue
from dialsumm.io.files import format_named, is_dataset
from dialsumm.io.folders import Claim, doubt
from dialsumm.io.formats import csds, mc, slack
from dialsumm.io.holdout import SPLITS, Splits, complete, split_named
from dialsumm.io.parts import Finder, Part
from dialsumm.io.sources import STDIN, File, Input
from dialsumm.io.speakers import SpeakerRoles
from dialsumm.io.tables import finetuning
from dialsumm.io.tables.cells import Summaries, merged
from dialsumm.io.tables.columns import Columns
from dialsumm.io.tables.paths import with_paths
from dialsumm.io.tables.predictions import PredictedColumns, without_predictions
from dialsumm.io.tables.records import from_table
from dialsumm.io.tables.summaries import SummaryRow, summary_rows
from dialsumm.io.tables.table import Table
from dialsumm.limits import check_length
from dialsumm.text import tidy

log = logging.getLogger(__name__)

SHOWN = 5  # skipped rows that get a warning each
AHEAD = 1000  # dialogues that may wait for each mapped column to yield something
SCHEMAS = (csds, mc, slack)  # fixed layouts of rows, in any format: each has `fits` and `from_rows`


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

    def __init__(
        self,
        options: Options,
        report: Callable[[str], None] | None = None,
        need_references: bool = True,  # in a table, beside the predictions that were read from it
    ) -> None:
        for name in options.keys() - OPTIONS.keys():
            raise TypeError(f"There is no option {name}.{suggestion(name, OPTIONS)}")
        self._options, self._skipped = options, 0
        self.predicted: list[PredictedColumns] = []
        self._need_references = need_references
        self._speakers = parse_pairs(options.get("speakers"), "ROLE=NAME")
        self._report = report or self._warn
        self.columns = Columns(parse_pairs(options.get("columns"), "FIELD=COLUMN"))
        format = format_named(name) if (name := options.get("format") or "") else None
        encoding = _encoding(options.get("encoding"))
        lenient = bool(options.get("skip_bad_rows"))
        context = Context(self.columns, encoding, options.get("sheet"), self._report, lenient)
        self._finder = Finder(context, format)

    def dialogues(
        self, source: Input, split: str | None = None, need_turns: bool = True
    ) -> Iterator[Dialogue]:
        """Lazily, but for the first few: a bad source, or a bad mapping, fails at once."""
        found, head = self._of_split(source, split, need_turns), []
        for dialogue in islice(found, AHEAD):
            head.append(dialogue)
            if not self.columns.idle:
                break
        return chain(head, found)

    def with_splits(self, source: Input) -> Iterator[SplitDialogue]:
        """Every dialogue, with the split that the source gives it."""
        with ExitStack() as stack:
            parts = self._parts(source, stack)
            if problem := doubt([part.claim for part in parts]):
                log.warning("The splits of %s are unclear: %s.", source, problem)
                parts = [part._replace(claim=Claim()) for part in parts]
            yield from self._read_all(parts, source)

    def splits(self, source: Input | None, named: Mapping[str, str] | None = None) -> Splits:
        """Those `named` have sources of their own. The others are `source`'s, or else drawn."""
        named = named or {}
        origin = ", ".join(map(str, filter(None, [source, *named.values()])))
        with ExitStack() as stack:
            parts = self._parts(source, stack, named.values()) if source else []
            parts = [part for part in parts if part.split not in named]
            parts = [self._without(named, part) for part in self._in_splits(parts, origin, named)]
            parts += [self._as_split(own, split, stack) for split, own in named.items()]
            given = self._by_split(parts, origin)
        if named and not given.keys() & {"train", None}:
            raise UserError(f"There are no training dialogues in {origin}. Set data.train.")
        return self._completed(given, origin)

    def as_splits(self, named: Mapping[str, str]) -> Splits:
        """Each from its own source. Nothing is drawn, and none needs to be for training."""
        with ExitStack() as stack:
            parts = [self._as_split(own, split, stack) for split, own in named.items()]
            given = self._by_split(parts, ", ".join(dict.fromkeys(named.values())))
        return {split: given[split] for split in named}

    def summaries(
        self, source: Input, predicted: bool = False, need_ids: bool = False
    ) -> Iterator[SummaryRow]:
        """The rows of a table of summaries. `format` is the dialogues', so it does not apply.

        A column that was read as `predicted` is left out of all references read after it.
        """
        note = self.predicted.append if predicted else None
        finder = Finder(replace(self._finder.context, for_summaries=True))
        with ExitStack() as stack:
            for _, context, read in finder.parts(source, stack):
                if not isinstance(table := read(), Table):
                    raise context.error("it is no table. Give one with an id and a summary column.")
                table = with_paths(table, self.columns)
                if not predicted:
                    table = without_predictions(table, self.predicted, context)
                yield from summary_rows(table, context, note, need_ids)

    def lines(self, file: File) -> list[str] | None:
        """The lines of a file with a summary on each. Nothing, if it is a table or JSON Lines."""
        if is_dataset(file) or file.suffix == ".zip":
            return None
        lines = [tidy(line) for line in file.lines(self._finder.context.encoding)]
        return None if lines and lines[0].startswith('{"') else lines

    def _parts(self, source: Input, stack: ExitStack, but: Iterable[str] = ()) -> list[Part]:
        paths = [Path(name).expanduser() for name in (self._options.get("summaries") or "", *but)]
        return self._finder.parts(source, stack, but=list(filter(Path.is_file, paths)))

    def _of_split(self, source: Input, name: str | None, need_turns: bool) -> Iterator[Dialogue]:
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
                all_read = self._read_all(chosen, source, need_turns, whole=chosen == parts)
                yield from (dialogue for dialogue, _ in all_read)
            else:
                found = self._by_split(parts, source, need_turns)
                as_given = split != "train" and split in found  # nothing is drawn from it
                yield from found[split] if as_given else self._completed(found, source)[split]

    def _in_splits(
        self, parts: list[Part], source: Input, settled: Collection[str] = ()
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
            self._report(f"{origin}: it is in no split")
        return named or parts

    def _by_split(
        self, parts: list[Part], source: Input, need_turns: bool = True
    ) -> dict[str | None, list[Dialogue]]:
        given = defaultdict(list)
        for dialogue, split in self._read_all(parts, source, need_turns):
            given[split].append(dialogue)
        return given

    def _completed(self, given: dict[str | None, list[Dialogue]], source: Input) -> Splits:
        return complete(given, self._options.get("split_seed") or 0, source)

    def _read_all(
        self, parts: list[Part], source: Input, need_turns: bool = True, whole: bool = True
    ) -> Iterator[SplitDialogue]:
        """With the summaries of the other file, and the roles of the speakers."""
        joined = self._summaries_by_id()
        unjoined, count, example = dict.fromkeys(joined), 0, ""
        roles = SpeakerRoles(self._speakers)
        for part in parts:
            before = count
            for dialogue, split in self._read(part, need_turns):
                check_length(f"{part.context.origin}: dialogue {dialogue.id}", len(dialogue.turns))
                count, example = count + 1, example or dialogue.id
                if more := joined.get(dialogue.id):
                    unjoined.pop(dialogue.id, None)
                    dialogue = replace(dialogue, summaries=merged([dialogue.summaries, *more]))
                if self._speakers:
                    dialogue = replace(dialogue, turns=tuple(map(roles.assign, dialogue.turns)))
                yield SplitDialogue(dialogue, split)
            if count == before and len(parts) > 1:
                self._report(f"{part.context.origin}: it holds no dialogue")

        name = "standard input" if source == STDIN else source
        if not count:
            raise UserError(f"{name} holds no dialogues.")
        if joined and len(unjoined) == len(joined):
            raise UserError(
                f"No id in {self._options['summaries']}, such as {next(iter(joined))}, is one in "
                f"{name}, such as {example}. Map the column that they share as id=COLUMN."
            )
        for own in unjoined if whole else ():
            self._report(f"{self._options['summaries']}, id {own}: no dialogue has this id")
        if whole:
            self.columns.check_yield(name)
        roles.check(name)
        if self._skipped > SHOWN:
            log.warning("Skipped %d more. `dialsumm inspect` lists them.", self._skipped - SHOWN)

    def _read(self, part: Part, need_turns: bool = True) -> Iterator[SplitDialogue]:
        if isinstance(content := part.read(), Table):
            table = without_predictions(
                with_paths(content, self.columns),
                self.predicted,
                part.context,
                self._need_references,
            )
            content = _dialogues_in(table, part.context, need_turns)
        return (SplitDialogue(dialogue, split or part.split) for dialogue, split in content)

    def _without(self, splits: Collection[str], part: Part) -> Part:
        return part._replace(read=lambda: (d for d in self._read(part) if d.split not in splits))

    def _as_split(self, source: str, split: str, stack: ExitStack) -> Part:
        """All of a source or, if it has several splits of its own, this one."""
        parts, key = self._parts(source, stack), f"data.{split}"
        found = [each for part in parts for each in self._read(part)]
        if len({each.split for each in found} - {None}) > 1:
            if problem := doubt([part.claim for part in parts if part.split == split]):
                raise UserError(f"Cannot use {source}: {problem}. Set {key} to one file.")
            found = [each for each in found if each.split == split]
        if not found:
            raise UserError(f"{source} holds no {split} dialogues. Set {key} to a file of them.")
        found = [SplitDialogue(dialogue, split) for dialogue, _ in found]
        return Part(Claim(split), parts[0].context, lambda: found)

    def _summaries_by_id(self) -> dict[str, list[Summaries]]:
        path, joined = self._options.get("summaries"), defaultdict(list)
        for place, own, summaries in self.summaries(path, need_ids=True) if path else ():
            if own and any(summaries.values()):
                joined[own].append(summaries)
            else:
                self._report(f"{path}, {place}: it has no {'summary' if own else 'id'}")
        return joined

    def _warn(self, skipped: str) -> None:
        self._skipped += 1
        if self._skipped <= SHOWN:
            log.warning("Skipped %s.", skipped)


def _dialogues_in(table: Table, context: Context, need_turns: bool) -> Iterable[SplitDialogue]:
    columns, mapped = context.columns, context.columns.maps_any(table.names)
    table = finetuning.from_alpaca(table, columns)
    spoken = any(columns.candidates(field, table.names) for field in ("dialogue", "text"))
    if need_turns or spoken or not table.names:
        if schema := next((each for each in SCHEMAS if not mapped and each.fits(table)), None):
            return schema.from_rows(table.rows, context)
        dialogues = from_table(table, context)
        return (
            dialogues
            if columns.is_mapped("dialogue")
            else finetuning.from_chats(dialogues, context)
        )
    found = defaultdict(list)
    for number, (_, own, summaries) in enumerate(summary_rows(table, context), 1):
        found[own or context.numbered(number)].append(summaries)
    return [SplitDialogue(Dialogue(own, (), merged(texts))) for own, texts in found.items()]


def _encoding(name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, UnicodeError) as error:
        raise UserError(f"There is no encoding {name}. Give one such as cp1252 or gbk.") from error
    return name
