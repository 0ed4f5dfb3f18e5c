"""Train a recipe, then summarize and score its test set. Run it again to resume."""

import argparse
import logging

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="a YAML file, or a name from `dialsumm recipes list`")
    add_overrides(parser)


def add_overrides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "overrides",
        nargs=argparse.REMAINDER,
        metavar="KEY=VALUE",
        help="such as train.lr=1e-4 or --rac.lambda=0.3",
    )


def run(args: argparse.Namespace) -> None:
    from dialsumm.runs.agent import agent_overrides, agent_run
    from dialsumm.runs.recipes import load_recipe
    from dialsumm.runs.trial import drop_checkpoints

    trial = agent_run()
    overrides = agent_overrides(trial, args.overrides) if trial else args.overrides
    recipe = load_recipe(args.recipe, overrides)  # a typo should not wait for torch

    from dialsumm.runs.reports.results import describe_run
    from dialsumm.runs.run import run_recipe

    if folder := run_recipe(recipe):
        if trial:
            drop_checkpoints(folder)
        print(describe_run(folder))
        log.info("The run is in %s.", folder.path)
