"""Predictions and references, read and matched up for `score`."""

import argparse
import logging
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, compress, repeat
from pathlib import Path

from dialsumm.dialogue import AGENT, FINAL, USER, Dialogue
from dialsumm.errors import UserError, listed, suggestion
from dialsumm.io import sources
from dialsumm.io.formats import dialogsum
from dialsumm.io.reader import Reader
from dialsumm.io.tables.predictions import ANY_ROLE, PredictedColumns
from dialsumm.io.tables.summaries import SummaryRow
from dialsumm_eval import Report, Scorer

log = logging.getLogger(__name__)

# A file's summaries: one a line, or by role and then by dialogue id.
Predictions = list[str] | dict[str, dict[str, str]]

# What PEGASUS, BertSum, ProphetNet, OpenNMT and `decode` leave between and round sentences.
_SEPARATOR = re.compile(r"<[nq]>|\[X_SEP\]|</?[st]>|<pad>")


@dataclass(frozen=True)
class PredictionFile:
    summaries: Predictions
    columns: Sequence[PredictedColumns] = ()  # of each table in it


@dataclass(frozen=True)
class ReferenceSet:
    """The references of one role."""

    references: list[list[str]]  # some may be empty, where no metric needs them
    dialogues: list[Dialogue] | None  # one for each example, if a data set gave the references
    has_role: list[bool]  # for each dialogue of that data set, whether it is an example

    @property
    def ids(self) -> list[str]:
        numbers = map(str, range(1, len(self.references) + 1))
        return [each.id for each in self.dialogues] if self.dialogues else list(numbers)

    def turns(self) -> list[list[tuple[str, str]]] | None:
        if not self.dialogues or not any(each.turns for each in self.dialogues):
            return None
        return [each.pairs for each in self.dialogues]

    def score(self, scorer: Scorer, summaries: list[str]) -> Report:
        return scorer.score(
            summaries, self.references if all(self.references) else None, self.turns()
        )


def read_predictions(source: str, reader: Reader) -> PredictionFile:
    """From a table, from JSON Lines under any name, or a summary a line."""
    file = sources.one_file(source).held()
    with file.open() as stream, suppress(UnicodeError):
        # `summarize` writes UTF-8, whatever encoding is named for the references.
        if "\0" not in stream.read().decode():
            file = replace(file, encoding="utf_8")
    if (lines := reader.lines(file)) is None:
        earlier = len(reader.predicted)
        rows = list(reader.summaries(file, predicted=True))
        return PredictionFile(_by_role(rows, file.origin), reader.predicted[earlier:])
    if not lines:
        raise UserError(f"{file.origin} is empty. Give a file with a summary a line.")
    return PredictionFile(lines)


def read_references(
    given: list[str], reader: Reader, args: argparse.Namespace
) -> tuple[dict[str, list[Dialogue]], dict[str, list[str]]]:
    """The data sets among them, and the files with a summary a line."""
    datasets, texts, all_datasets = {}, {}, args.format or args.summaries
    for source in given:
        path = Path(source).expanduser()
        is_file = source == sources.STDIN or (path.exists() and not path.is_dir())
        file = sources.one_file(source).held() if is_file and not all_datasets else None
        if file and (lines := reader.lines(file)) is not None:
            texts[source] = lines
        else:
            datasets[source] = list(reader.dialogues(file or source, args.split, need_turns=False))
    return datasets, texts


def _by_role(rows: list[SummaryRow], origin: str) -> Predictions:
    if all(row.id is None for row in rows):
        if len({role for row in rows for role in row.summaries}) > 1:
            raise UserError(f"{origin} has several roles and no ids. Add a column of ids.")
        return [" ".join(chain(*row.summaries.values())) for row in rows]
    by_role: dict[str, dict[str, str]] = {}
    for place, key, found in rows:
        if not key:
            raise UserError(f"{origin}, {place}: it has no id. Give every summary its dialogue's.")
        for role, texts in found.items():
            if key in by_role.setdefault(role, {}):
                raise UserError(f"{origin}, {place}: id {key} is there twice. Keep one summary.")
            by_role[role][key] = " ".join(texts)
    return by_role


def roles_to_score(
    chosen: str | None, path: str, file: PredictionFile, datasets: dict[str, list[Dialogue]]
) -> list[str]:
    if chosen:
        return [chosen]
    if isinstance(predictions := file.summaries, dict) and list(predictions) != [ANY_ROLE]:
        if len(predictions) > 1 and not datasets:
            raise UserError(f"{path} has the roles {', '.join(predictions)}. Pick one with --role.")
        return list(predictions) or [FINAL]
    known = {role for data in datasets.values() for dialogue in data for role in dialogue.summaries}
    named = Path(path).stem.rpartition(".")[2]  # a run writes test.ROLE.txt
    role = named if named in known else min(known) if len(known) == 1 else FINAL
    if len(known) > 1:
        log.info("Scoring against the %s summaries; --role picks others.", role)
    return [role]


def examples_of(
    role: str,
    datasets: dict[str, list[Dialogue]],
    texts: dict[str, list[str]],
    files: dict[str, PredictionFile],
    need_references: bool = True,
) -> ReferenceSet:
    """Join the reference files example by example. Dialogues without the role are left out."""
    columns: dict[str, list[tuple[str, ...]]] = {}
    dialogues, has_role = None, []
    predictions = [file.summaries for file in files.values()]
    for path, rows in datasets.items():
        data = _as_predicted(rows, predictions[0])
        has_role = [role in dialogue.summaries for dialogue in data]
        if not need_references:
            has_role = _without_references(role, data, predictions[0])
        if not (having := list(compress(data, has_role))):
            known = sorted({name for dialogue in data for name in dialogue.summaries})
            advice = f"Name a role that it has with --role: {listed(known, 10)}."
            unmapped = "If `inspect` lists them as unused, give --columns summary=COLUMN."
            problem = f"{path} has no {role} summaries.{suggestion(role, known)}"
            raise UserError(f"{problem} {advice if known else unmapped}")
        if dialogues and [each.id for each in having] != [each.id for each in dialogues]:
            raise UserError(
                f"{path} has other dialogues than {next(iter(datasets))}. Several reference "
                "files must hold the same examples, in the same order."
            )
        dialogues = having
        columns[path] = [dialogue.summaries.get(role, ()) for dialogue in having]

    # The examples end at the last line that is filled in any file.
    plain = [*texts.values(), *(each for each in predictions if isinstance(each, list))]
    count = len(dialogues) if dialogues else max(len(_trim(lines, 0)) for lines in plain)
    columns.update({path: [(x,) for x in _trim(lines, count)] for path, lines in texts.items()})
    if len({len(column) for column in columns.values()}) > 1:
        sizes = ", ".join(f"{path} has {len(column)}" for path, column in columns.items())
        raise UserError(
            f"The reference files differ in length: {sizes}. Each needs a line an example."
        )
    examples = zip(*columns.values(), strict=True)
    return ReferenceSet([list(map(_plain, chain(*each))) for each in examples], dialogues, has_role)


def _without_references(role: str, data: list[Dialogue], predictions: Predictions) -> list[bool]:
    """Which dialogues are examples, where none needs a summary of its own."""
    if not any(dialogue.summaries for dialogue in data):
        speaks = [role in each.speakers and role not in (FINAL, USER, AGENT) for each in data]
        return speaks if any(speaks) else [True] * len(data)
    if isinstance(predictions, dict):
        own = predictions.get(role, predictions.get(ANY_ROLE, {}))
        return [role in each.summaries or each.id in own for each in data]
    lines = predictions if len(predictions) >= len(data) else repeat("")
    return [role in x.summaries or bool(line.strip()) for x, line in zip(data, lines, strict=False)]


def _as_predicted(rows: list[Dialogue], predictions: Predictions) -> list[Dialogue]:
    """Rows that hold one dialogue's references are joined, unless each has its own prediction."""
    if isinstance(predictions, list):
        each_has_one = len(predictions) >= len(rows)
    else:
        each_has_one = all(any(row.id in by_id for by_id in predictions.values()) for row in rows)
    return rows if each_has_one else dialogsum.join_references(rows)


def align(path: str, file: PredictionFile, role: str, examples: ReferenceSet) -> list[str]:
    """The file's summaries in the references' order: by id where both sides have ids."""
    predictions, count = file.summaries, len(examples.references)
    if isinstance(predictions, list):
        summaries = _trim(predictions, count)
        if count < len(summaries) <= len(examples.has_role) <= len(predictions):
            # A line for every dialogue, also for those that have no reference.
            _warn_unused(path, role, len(examples.has_role) - count)
            summaries = list(compress(predictions, examples.has_role))
    elif (own := predictions.get(role, predictions.get(ANY_ROLE))) is None:
        raise UserError(
            f"{path} has no {role} summaries. Its roles: {', '.join(predictions)}. If one of its "
            "columns holds them, name it with --columns prediction=COLUMN."
        )
    elif examples.dialogues is None:
        summaries = list(own.values())
    else:
        summaries = _by_id(path, own, role, examples.ids)
    if len(summaries) != count:
        raise UserError(
            f"{path} has {len(summaries)} predictions, but there are {count} references. "
            "Give a summary a line for every example, and a blank line where there is none."
        )
    summaries = list(map(_plain, summaries))
    doubted = next((each for each in file.columns if each.others), None)
    if doubted and _are_references(summaries, examples.references):
        raise UserError(
            f"In {path}, {' or '.join(doubted.names)} is the same as the references. Name the "
            "predictions with --columns prediction=COLUMN. The other columns: "
            f"{listed(doubted.others, 10)}."
        )
    return summaries


def _are_references(summaries: list[str], references: list[list[str]]) -> bool:
    """A cell that lists several is read as one prediction."""
    pairs = zip(summaries, references, strict=True)
    return any(references) and all(text in (*own, " ".join(own)) for text, own in pairs)


def _plain(text: str) -> str:
    """A toolkit's separator is no word. It ends a sentence, as a line break does."""
    sentences = filter(None, map(str.strip, _SEPARATOR.split(text)))
    return "".join(each + (" " if each[-1] in ".!?" else "\n") for each in sentences).rstrip()


def _by_id(path: str, summaries: dict[str, str], role: str, ids: list[str]) -> list[str]:
    if repeated := [key for key, times in Counter(ids).items() if times > 1]:
        raise UserError(
            f"The references have the id {repeated[0]} twice. Make the ids unique, "
            "or give the predictions as a summary a line."
        )
    if missing := [key for key in ids if key not in summaries]:
        raise UserError(
            f"{path} has no {role} summary for {len(missing)} of the {len(ids)} dialogues, "
            f"such as {missing[0]}. Summarize the same file that you give as the references."
        )
    if extra := len(summaries) - len(ids):
        _warn_unused(path, role, extra)
    return [summaries[key] for key in ids]


def _warn_unused(path: str, role: str, count: int) -> None:
    log.warning("Left out %d %s summaries of %s that have no reference.", count, role, path)


def _trim(lines: list[str], count: int) -> list[str]:
    """Drop the blank lines at a file's end, keeping at least `count` lines."""
    end = len(lines)
    while end > count and not lines[end - 1].strip():
        end -= 1
    return lines[:end]
