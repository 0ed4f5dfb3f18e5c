"""Compare runs, sweeps and other systems' summaries, on a page and in tables."""

import argparse
from pathlib import Path

from dialsumm.cli import reading
from dialsumm.cli.score import add_scorer_options, scorer_options
from dialsumm.errors import UserError
from dialsumm_eval import Scorer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", type=Path, nargs="*", help="folders of runs or sweeps, or folders above them")
    add("--out", type=Path, required=True, metavar="DIR", help="for index.html and the tables")
    add("--baseline", metavar="NAME", help="test all against this system (default: each its own)")
    add("--examples", type=int, metavar="N", help="of each kind, for a system (default: 5)")
    add("--no-text", action="store_true", help="leave out all dialogues and summaries")

    add = parser.add_argument_group(
        "other systems", "Repeat the first two for each test set."
    ).add_argument
    for name, text in {"predictions": "such as pgn.user.txt", "references": "of those"}.items():
        add(f"--{name}", nargs="+", action="append", default=[], metavar="[NAME=]FILE", help=text)
    add("--role", help="of the predictions (default: by their files' names or contents)")
    add_scorer_options(add)
    reading.add_options(parser)


def run(args: argparse.Namespace) -> None:
    from dialsumm.cli.outputs.outside import read_outputs
    from dialsumm.runs.reports.results import check_out, write_leaderboard
    from dialsumm_eval.leaderboard import render_text
    from dialsumm_eval.leaderboard.page import EXAMPLES

    if not (args.runs or args.predictions):
        raise UserError("There is nothing to compare. Give runs' folders, or --predictions.")
    if len(args.predictions) != len(args.references):
        raise UserError("Give one --references for each --predictions.")
    if (examples := EXAMPLES if args.examples is None else args.examples) < 0:
        raise UserError(f"--examples is {examples}. Give 0 or more.")
    options = scorer_options(args)
    if options and not args.predictions:
        raise UserError(
            f"--{min(options).replace('_', '-')} is for --predictions: runs are never scored again."
        )
    check_out(args.out)  # before the scoring, which can be long
    scorer, groups = Scorer(**options), zip(args.predictions, args.references, strict=True)
    outputs = [each for group in groups for each in read_outputs(*group, args, scorer)]
    outside = [each.score(scorer) for each in outputs]
    count = 0 if args.no_text else examples
    boards, page = write_leaderboard(args.runs, args.out, outside, args.baseline, count)
    print(f"{render_text(boards)}\n\nLeaderboard: {page}")
