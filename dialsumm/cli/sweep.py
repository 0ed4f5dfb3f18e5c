"""Run a W&B sweep file with no account. Run it again to resume, or to add a worker."""

import argparse
import logging
import os
from functools import partial

from dialsumm.cli.train import add_overrides
from dialsumm.errors import UserError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--retry", action="store_true", help="run the failed trials again")
    parser.add_argument("file", help="a YAML file, or a bundled name such as lambda")
    add_overrides(parser)


def run(args: argparse.Namespace) -> None:
    from dialsumm.cli import main
    from dialsumm.sweep import report
    from dialsumm.sweep.ledger import Ledger
    from dialsumm.sweep.plan import plan_sweep
    from dialsumm.sweep.process import run_apart
    from dialsumm.sweep.worker import work

    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise UserError("Start a sweep without a launcher. Its file's command may name one.")
    overrides = [override for override in args.overrides if override != "--retry"]
    plan = plan_sweep(args.file, overrides)
    ledger = Ledger(plan)
    retry = args.retry or "--retry" in args.overrides
    work(ledger, partial(run_apart, main, plan.launcher), retry)

    with ledger.record() as record:
        trials = record.trials
        print(report.render_table(plan, trials))
        if png := report.render_plot(plan, trials):
            log.info("The plot is %s.", ledger.save_plot(record, png))
    if all(trial.state == "failed" for trial in trials):
        raise UserError("Every trial failed. Mend the cause, and run the sweep again.")
    if any(trial.state == "running" for trial in trials):
        log.info("Other workers are still running. The last of them prints the whole table.")
