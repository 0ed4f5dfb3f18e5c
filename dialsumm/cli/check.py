"""Find the sentences of summaries that their dialogues do not support."""

from __future__ import annotations

import argparse
import json
import shutil
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from dialsumm.cli import reading
from dialsumm.cli.outputs import matching
from dialsumm.cli.score import SCORER_OPTIONS
from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError, listed
from dialsumm.io.reader import Reader
from dialsumm_eval import Scorer, caveat

if TYPE_CHECKING:
    from dialsumm_eval import Verdict

LONGEST_TURN = 400  # characters that a terminal shows


class Candidate(NamedTuple):
    dialogue: Dialogue
    role: str
    text: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    reading.add_input(parser)
    add("--predictions", metavar="FILE", help="as `score` takes them (default: the file's own)")
    add("--role", help="whose summaries to check (default: all that there are)")
    add("--checker", metavar="MODEL", help=SCORER_OPTIONS["checker"])
    add("--device", help=SCORER_OPTIONS["device"])
    add("--json", action="store_true", help="print a line of JSON for each summary, in order")


def run(args: argparse.Namespace) -> None:
    reader = Reader(reading.options(args), need_references=False)
    summaries = list((_predicted if args.predictions else _own)(args, reader))
    turns = [each.dialogue.pairs for each in summaries]
    scorer = Scorer("faithfulness", checker=args.checker, device=args.device)
    report = scorer.score([each.text for each in summaries], None, turns)
    checked = list(zip(summaries, report.verdicts, strict=True))
    if args.json:
        for each in checked:
            print(json.dumps(_record(*each), ensure_ascii=False))
        return
    for each in sorted(checked, key=lambda pair: pair[1].faithfulness):
        print(*_lines(*each), "", sep="\n")
    mean, signature = report.scores["faithfulness"], report.signatures["faithfulness"]
    print(_wrapped("", f"Mean faithfulness: {mean:.1f} of 100. {caveat(signature)}"))
    print(_wrapped("", f"Summaries: {report.count}. Signature: {signature}"))


def _own(args: argparse.Namespace, reader: Reader) -> Iterator[Candidate]:
    dialogues = list(reader.dialogues(args.file, args.split))
    if not (roles := list(dict.fromkeys(role for each in dialogues for role in each.summaries))):
        raise UserError(f"{args.file} has no summaries. Give them with --predictions.")
    if args.role and args.role not in roles:
        raise UserError(f"{args.file} has no {args.role} summaries. It has: {listed(roles, 10)}.")
    for dialogue in dialogues:
        for role in [args.role] if args.role else dialogue.summaries:
            yield from (
                Candidate(dialogue, role, text) for text in dialogue.summaries.get(role, ())
            )


def _predicted(args: argparse.Namespace, reader: Reader) -> Iterator[Candidate]:
    path = args.predictions
    file = matching.read_predictions(path, reader)
    data = {args.file: list(reader.dialogues(args.file, args.split))}
    for role in matching.roles_to_score(args.role, path, file, data):
        examples = matching.examples_of(role, data, {}, {path: file}, need_references=False)
        pairs = zip(
            examples.dialogues or (), matching.align(path, file, role, examples), strict=True
        )
        yield from (Candidate(dialogue, role, text) for dialogue, text in pairs)


def _record(summary: Candidate, verdict: Verdict) -> dict[str, object]:
    return {
        "id": summary.dialogue.id,
        "role": summary.role,
        "faithfulness": 100 * verdict.faithfulness,
        "sentences": [
            {"text": claim.text, "support": 100 * claim.support, "turns": claim.turns}
            for claim in verdict.claims
        ],
    }


def _lines(summary: Candidate, verdict: Verdict) -> Iterator[str]:
    title = f"{summary.dialogue.id} ({summary.role}): faithfulness {100 * verdict.faithfulness:.1f}"
    yield _wrapped("", title if verdict.claims else f"{title}, as it is empty")
    for claim in verdict.weakest_first:
        yield _wrapped(f"{100 * claim.support:7.1f}  ", claim.text)
        if claim.invented:
            yield _wrapped(f"{'!':>11} ", f"Not in the dialogue: {'; '.join(claim.invented)}")
        for index in claim.turns:
            turn = str(summary.dialogue.turns[index])
            cut = turn[:LONGEST_TURN] + "…" * (len(turn) > LONGEST_TURN)
            yield _wrapped(f"{f'[{index}]':>13} ", cut)


def _wrapped(label: str, text: str) -> str:
    """To the terminal's width, and with no character that could steer it."""
    from dialsumm_eval.leaderboard.escaping import one_line

    width = max(shutil.get_terminal_size((100, 0)).columns, 40)
    indent = " " * len(label)
    return textwrap.fill(one_line(text), width, initial_indent=label, subsequent_indent=indent)
