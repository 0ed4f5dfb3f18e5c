"""A source as its parts: each file, or split of a Hub data set, ready to be read."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from dialsumm.io import folders, sources
from dialsumm.io.context import Context, Read
from dialsumm.io.files import parse
from dialsumm.io.folders import Claim
from dialsumm.io.formats import Format, hub, mc, slack, whatsapp
from dialsumm.io.holdout import split_in
from dialsumm.io.sources import STDIN, File, Input


class Part(NamedTuple):
    claim: Claim
    context: Context
    read: Read

    @property
    def split(self) -> str | None:
        return self.claim.split


@dataclass(frozen=True)
class Finder:
    context: Context  # of no file yet
    format: Format | None = None

    def parts(self, source: Input, stack: ExitStack, but: Sequence[Path] = ()) -> list[Part]:
        """Archives stay open as long as the stack. A folder's files `but` are left out."""
        if str(source).startswith(hub.PREFIX):
            return [
                Part(Claim(split_in(name), name), self.context.of(f"{source}, {name}", name), read)
                for name, read in hub.splits(str(source)).items()
            ]
        path = None if isinstance(source, File) or source == STDIN else sources.locate(source)
        if path and path.is_dir():
            files = sources.in_folder(path)
            files = [file for file in files if not any(p.samefile(file.origin) for p in but)]
            return self._of_export(files, str(path), path) or self._of_many(files, stack)
        file = sources.one_file(source)
        if file.suffix == ".zip":
            return self._of_archive(file, stack)
        if path and (days := slack.channels([file], path.parent, self.context)):
            return [Part(Claim(), *day) for day in days]
        [claim] = folders.claims([file])
        return [self._of_file(file, claim)]

    def _of_file(self, file: File, claim: Claim, among_others: bool = False) -> Part:
        context = self.context.of(file.origin, file.name, among_others)
        return Part(claim, context, partial(parse, file, self.format, context))

    def _of_archive(self, file: File, stack: ExitStack, in_folder: bool = False) -> list[Part]:
        members = stack.enter_context(sources.in_archive(file))
        chats = [each for each in members if whatsapp.CHAT_FILE.fullmatch(each.path.name)]
        if len(chats) == 1:
            chat = replace(chats[0], path=PurePosixPath(f"{file.name}.txt"))
            return [self._of_file(chat, Claim(None, str(file.path), is_table=False))]
        if in_folder:
            members = [replace(each, path=file.name / each.path) for each in members]
        return self._of_export(members, file.origin, None) or self._of_many(members, None)

    def _of_export(self, files: Sequence[File], origin: str, folder: Path | None) -> list[Part]:
        """If the files are of a format that spreads over several."""
        context = self.context.of(origin)
        found = slack.channels(files, folder, context) or mc.crawl(files, folder, context)
        return [Part(Claim(), *each) for each in found]

    def _of_many(self, files: Sequence[File], stack: ExitStack | None) -> list[Part]:
        """Without a stack they are an archive's, and archives among them stay shut."""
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
            self.context.report(f"{file.origin}: it is in no known format")
        return parts


def _claimed(members: list[Part], claim: Claim, archive: File) -> list[Part]:
    """An archive in a folder is like a folder there, unless it holds several splits."""
    claim = claim if claim.split else Claim(split_in(archive.name), str(archive.path))
    if not claim.split or len({part.split for part in members} - {None}) > 1:
        return members
    return [part._replace(claim=claim) for part in members]
