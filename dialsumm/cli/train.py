"""Train a recipe and score its test set, once or for each of seed=1,2,3. Run it again to resume."""

import argparse
import logging

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="a YAML file, or a name from `dialsumm recipes list`")
    add_overrides(parser)


def add_overrides(
    parser: argparse.ArgumentParser, help: str = "such as train.lr=1e-4 or --rac.lambda=0.3"
) -> None:
    parser.add_argument("overrides", nargs=argparse.REMAINDER, metavar="KEY=VALUE", help=help)


def run(args: argparse.Namespace) -> None:
    from dialsumm.runs.seeds import plan_runs

    home, recipes = plan_runs(args.recipe, args.overrides)  # a typo should not wait for torch

    from dialsumm.runs.api import run_each
    from dialsumm.runs.reports.outcome import Outcome

    if run_each(recipes):
        print(Outcome.of(home, recipes))
        log.info("The runs are in %s." if recipes[1:] else "The run is in %s.", home)
