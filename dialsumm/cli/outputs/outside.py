"""Other systems' files of summaries, read and matched up as `score` does."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

from dialsumm.cli import reading
from dialsumm.cli.outputs import matching
from dialsumm.dialogue import AGENT, FINAL, USER
from dialsumm.errors import UserError
from dialsumm.io.holdout import split_named
from dialsumm.io.reader import Reader
from dialsumm_eval import Scorer
from dialsumm_eval.leaderboard import Entry, ShownExample, Texts


@dataclass(frozen=True)
class Submission:
    """One file's summaries for one role."""

    names: dict[str, Any]  # what its entry is known by
    summaries: list[str]
    given: matching.ReferenceSet

    def texts(self) -> Texts:
        turns = self.given.turns() or repeat(())
        return Texts(
            self.summaries, list(map(ShownExample, self.given.ids, self.given.references, turns))
        )

    def score(self, scorer: Scorer) -> Entry:
        return Entry.of(self.given.score(scorer, self.summaries), **self.names, texts=self.texts)


def read_outputs(
    files: list[str], references: list[str], args: argparse.Namespace, scorer: Scorer
) -> Iterator[Submission]:
    """Each of `files`, and the first of `references`, may be named as in NAME=FILE."""
    needed = bool(scorer.needs("references"))
    reader = Reader(reading.options(args), need_references=needed)
    dataset, first = _named(references[0])
    place = Path(first).expanduser().resolve()
    dataset = dataset or (place if place.is_dir() or "://" in first else place.parent).name
    references = [first, *references[1:]]
    # A pattern may match both.
    given_too = {Path(each).expanduser().resolve() for each in references}
    systems = [
        (name, file, matching.read_predictions(file, reader))
        for name, file in map(_named, files)
        if Path(file).expanduser().resolve() not in given_too
    ]
    datasets, texts = matching.read_references(references, reader, args)
    split = split_named(args.split or "") or "test"

    for name, file, predictions in systems:
        path = Path(file)
        chosen = args.role or (_role_in(file) if isinstance(predictions.summaries, list) else None)
        for role in matching.roles_to_score(chosen, file, predictions, datasets):
            own = {key: lines for key, lines in texts.items() if _role_in(key) in (role, None)}
            if not (datasets or own):
                raise UserError(
                    f"{file} has {role} summaries, and the references are named for other roles. "
                    "Name it as in SYSTEM.ROLE.txt, and give that role's references."
                )
            given = matching.examples_of(role, datasets, own, {file: predictions}, needed)
            summaries = matching.align(file, predictions, role, given)
            system, source = name or path.stem.removesuffix(f".{role}"), Path(*path.parts[-2:])
            names = {"system": system, "source": source.as_posix(), "role": role}
            yield Submission(names | {"dataset": dataset, "split": split}, summaries, given)


def _named(argument: str) -> tuple[str, str]:
    name, _, file = argument.partition("=")
    return (name, file) if file and not Path(argument).exists() else ("", argument)


def _role_in(file: str) -> str | None:
    role = Path(file).stem.rpartition(".")[2]
    return role if role in (FINAL, USER, AGENT) else None
