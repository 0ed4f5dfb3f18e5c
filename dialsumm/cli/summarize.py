"""Summarize dialogues, a summary a line."""

import argparse
import json
from typing import get_args

from dialsumm.cli import reading
from dialsumm.hardware import DecodePrecision


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a run's folder, a model's folder or a Hub name")
    reading.add_input(parser)
    add("overrides", nargs="*", metavar="decode.KEY=VALUE", help="such as decode.beams=1")
    add("--role", help="whose summary to write, or all (default: final, the whole dialogue's)")
    add("--brief", action="store_true", help="merge a long dialogue's parts into one summary")
    add("--precision", choices=get_args(DecodePrecision), help="default: the recipe's")
    add("--json", action="store_true", help='print {"id", "role", "summary"} on each line')


def run(args: argparse.Namespace) -> None:
    dialogues = reading.dialogues(args)

    from dialsumm.runs.loading import open_summarizer
    from dialsumm.systems.summarizer import ALL

    summarizer = open_summarizer(args.model, args.precision, args.overrides)
    for result in summarizer.stream(dialogues, args.role, brief=args.brief):
        if args.json:
            print(json.dumps(result._asdict(), ensure_ascii=False), flush=True)
        else:
            print(*(result if args.role == ALL else result[-1:]), sep="\t", flush=True)
