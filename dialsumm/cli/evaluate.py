"""Score a trained model on a test set, as a run with no training and a row on the leaderboard."""

import argparse
import logging

from dialsumm.cli.train import add_overrides

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a run's folder, a model's folder or a Hub name")
    add("data", help="a data set's name, a file, a folder or hf://OWNER/NAME")
    add_overrides(
        parser, "output_dir, name, or a key of data, decode, tune or eval, such as decode.beams=1"
    )


def run(args: argparse.Namespace) -> None:
    from dialsumm.runs.evaluation import plan_evaluation
    from dialsumm.runs.reports.results import describe_run
    from dialsumm.runs.run import run_recipe

    if folder := run_recipe(*plan_evaluation(args.model, args.data, args.overrides)):
        print(describe_run(folder))
        log.info("The evaluation is in %s.", folder.path)
