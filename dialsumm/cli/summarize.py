"""Summarize the dialogues in a file, a summary a line."""

import argparse
import json
from pathlib import Path
from typing import get_args

from dialsumm.data import read
from dialsumm.hardware import Precision

CHUNK = 2048  # dialogues summarized before their summaries are printed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a run's folder, a model's folder or a Hub name")
    add("file", type=Path, help="a data set file, or one dialogue as .txt")
    add("--role", help="whose summary to write (default: final, the whole dialogue's)")
    add("--precision", choices=get_args(Precision), help="default: the recipe's")
    add("--json", action="store_true", help='print {"id", "role", "summary"} on each line')


def run(args: argparse.Namespace) -> None:
    dialogues = read(args.file)

    from dialsumm.experiment.loading import load

    summarizer = load(args.model, args.precision)
    role = args.role or summarizer.default_role
    for start in range(0, len(dialogues), CHUNK):
        chunk = dialogues[start : start + CHUNK]
        for dialogue, summary in zip(chunk, summarizer.summarize(chunk, role), strict=True):
            record = {"id": dialogue.id, "role": role, "summary": summary}
            print(json.dumps(record, ensure_ascii=False) if args.json else summary, flush=True)
