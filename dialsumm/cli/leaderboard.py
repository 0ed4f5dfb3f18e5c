"""Compare finished runs, in the terminal and on a page."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", type=Path, nargs="+", help="runs' folders, or folders that hold runs")
    add("--out", type=Path, required=True, metavar="DIR", help="where to write index.html")


def run(args: argparse.Namespace) -> None:
    from dialsumm.experiment.results import write_leaderboard
    from dialsumm_eval.leaderboard import render_text

    entries, page = write_leaderboard(args.runs, args.out)
    print(f"{render_text(entries)}\n\nLeaderboard: {page}")
