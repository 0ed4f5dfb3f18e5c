"""A source as its parts: each file, or split of a Hub data set, ready to be read."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from dialsumm.io import folders, sources
from dialsumm.io.context import Context, Entry, Row
from dialsumm.io.files import parse
from dialsumm.io.folders import Claim
from dialsumm.io.formats import hub, jsons, mc, slack, whatsapp
from dialsumm.io.holdout import split_in
from dialsumm.io.sources import STDIN, File, Source
from dialsumm.io.tables.columns import Columns
from dialsumm.io.tables.records import peek
from dialsumm.text import tidy

Content = tuple[Iterator[Row] | None, Iterable[Entry]]  # rows, or else finished dialogues


class Part(NamedTuple):
    claim: Claim
    context: Context
    content: Callable[[Context], Content]

    @property
    def split(self) -> str | None:
        return self.claim.split


@dataclass(frozen=True)
class Finder:
    columns: Columns
    format: str | None
    encoding: str | None
    sheet: str | None
    report: Callable[[str], None]

    def parts(self, source: Source, stack: ExitStack, but: Sequence[Path] = ()) -> list[Part]:
        """Archives stay open as long as the stack. A folder's files `but` are left out."""
        if str(source).startswith(hub.PREFIX):
            return [
                Part(
                    Claim(split_in(name), name),
                    self._context(f"{source}, {name}", name),
                    partial(_given, rows),
                )
                for name, rows in hub.splits(str(source)).items()
            ]
        path = None if isinstance(source, File) or source == STDIN else sources.locate(source)
        if path and path.is_dir():
            files = sources.in_folder(path)
            files = [file for file in files if not any(p.samefile(file.origin) for p in but)]
            return self._of_many(files, str(path), stack, _users_beside(path), _lists_near(path))
        file = sources.one_file(source)
        if file.suffix == ".zip":
            return self._of_archive(file, stack)
        if path and (found := self._of_slack([file], _users_beside(path.parent))):
            return found
        [claim] = folders.claims([file])
        return [self._of_file(file, claim, among_others=False)]

    def _context(self, origin: str, name: str, among_others: bool = False) -> Context:
        return Context(origin, tidy(name), among_others, self.columns, self.sheet, self.report)

    def _of_file(self, file: File, claim: Claim, among_others: bool) -> Part:
        content = partial(parse, file, format=self.format, encoding=self.encoding)
        return Part(claim, self._context(file.origin, file.name, among_others), content)

    def _of_archive(self, file: File, stack: ExitStack, in_folder: bool = False) -> list[Part]:
        members = stack.enter_context(sources.in_archive(file))
        chats = [each for each in members if whatsapp.CHAT_FILE.fullmatch(each.path.name)]
        if len(chats) == 1:
            chat = replace(chats[0], path=PurePosixPath(f"{file.name}.txt"))
            return [
                self._of_file(chat, Claim(None, str(file.path), is_table=False), among_others=False)
            ]
        if in_folder:
            members = [replace(each, path=file.name / each.path) for each in members]
        return self._of_many(members, file.origin, None)

    def _of_many(
        self,
        files: Sequence[File],
        origin: str,
        stack: ExitStack | None,
        users: Sequence[File] = (),
        lists: Sequence[File] = (),
    ) -> list[Part]:
        """Without a stack they are an archive's, and archives among them stay shut."""
        users = [file for file in files if file.path.name == slack.USERS_FILE] or users
        lists = [file for file in files if file.path.name in mc.LISTS] or lists
        if found := self._of_slack(files, users) or self._of_crawl(files, lists, origin):
            return found
        known, others = folders.readable(files)
        parts, claims = [], folders.claims(known)
        sizes = Counter(claim.split for claim in claims)
        by_chance = None in sizes and len(sizes) == 2  # a lone split among files of none
        for file, claim in zip(known, claims, strict=True):
            if file.suffix != ".zip":
                parts.append(self._of_file(file, claim, by_chance or sizes[claim.split] > 1))
            elif stack:
                parts += _claimed(self._of_archive(file, stack, in_folder=True), claim, file)
            else:
                others.append(file)
        for file in others:
            self.report(f"{file.origin}: it is in no known format")
        return parts

    def _of_crawl(self, files: Sequence[File], lists: Sequence[File], origin: str) -> list[Part]:
        """One part, if the files are MC's crawl. The pages that it saved are no dialogues."""

        def rows(file: File) -> tuple[Context, Iterator[Row]]:
            context = self._context(file.origin, file.name)
            return context, jsons.rows(file.lines(self.encoding), context)

        def content(context: Context) -> Content:
            return None, mc.read_crawl(map(rows, crawled), lists, context)

        crawled = [file for file in files if mc.CRAWLED_FILE.fullmatch(file.path.name)]
        if not crawled or not mc.are_crawled(peek(rows(crawled[0])[1])[0]):
            return []
        return [Part(Claim(), self._context(origin, ""), content)]

    def _of_slack(self, files: Sequence[File], users: Sequence[File]) -> list[Part]:
        """A part for each channel, if the files are Slack's."""

        def rows(file: File) -> tuple[Context, list[Row]]:
            context = self._context(file.origin, file.name)
            return context, list(jsons.rows(file.lines(self.encoding), context))

        def content(days: list[File], _: Context) -> Content:
            return None, slack.read_channel(list(map(rows, days)), people)

        days = [file for file in files if slack.DAY_FILE.fullmatch(file.path.name)]
        if not days or not slack.are_messages(peek(row for d in days for row in rows(d)[1])[0]):
            return []
        people = [
            user
            for file in users
            for user in jsons.load(file.lines(self.encoding), self._context(file.origin, ""))
        ]
        return [
            Part(Claim(), self._context(str(channel), ""), partial(content, list(group)))
            for channel, group in groupby(days, lambda file: file.path.parent)
        ]


def _given(rows: Iterator[Row], _: Context) -> Content:
    return rows, ()


def _claimed(members: list[Part], claim: Claim, archive: File) -> list[Part]:
    """An archive in a folder is like a folder there, unless it holds several splits."""
    claim = claim if claim.split else Claim(split_in(archive.name), str(archive.path))
    if not claim.split or len({part.split for part in members} - {None}) > 1:
        return members
    return [part._replace(claim=claim) for part in members]


def _lists_near(folder: Path) -> list[File]:
    """MC's crawler writes to `crawl_data/data`, and `splits` is beside `crawl_data`."""
    paths = (above / "splits" / name for above in folder.resolve().parents[:2] for name in mc.LISTS)
    return [sources.on_disk(path) for path in paths if path.is_file()]


def _users_beside(channel: Path) -> list[File]:
    path = channel.resolve().parent / slack.USERS_FILE
    return [sources.on_disk(path)] if path.is_file() else []
