"""The `dialsumm` command. Each module here is a subcommand that imports what it needs in `run`."""

import argparse
import io
import os
import sys
import time
import traceback
from importlib import import_module

from dialsumm import __version__, hardware
from dialsumm.errors import UserError
from dialsumm.logs import log_as_command

COMMANDS = (
    "demo train evaluate summarize score check agreement inspect rewrite train-resolver sweep "
    "leaderboard judge recipes"
)
TRACEBACK = "--traceback"
EPILOG = f"With {TRACEBACK} anywhere in a command, an error shows where it arose."


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    args = _parse([each for each in argv if each != TRACEBACK])  # even among overrides
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale: results are often files
    log_as_command()
    hardware.use_huge_pages()
    hardware.keep_freed_memory()
    try:
        _run(args, TRACEBACK in argv or os.environ.get("DIALSUMM_TRACEBACK") == "1")
    except UserError as error:
        if os.environ.get("LOCAL_RANK", "0") != "0":
            time.sleep(3)  # the first process says it, and the launcher then ends this one
        sys.exit(f"error: {error}")
    except BrokenPipeError:  # the reader of our output, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _run(args: argparse.Namespace, trace: bool) -> None:
    try:
        args.run(args)
        sys.stdout.flush()
    except (UserError, OSError, KeyboardInterrupt):  # Python shows any other's
        if trace:
            traceback.print_exc()
        raise


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="dialsumm", description="Train, run and compare dialogue summarizers.", epilog=EPILOG
    )
    parser.add_argument("--version", action="version", version=f"dialsumm {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS.split():
        module = import_module(f"{__name__}.{name.replace('-', '_')}")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, epilog=EPILOG, allow_abbrev=False
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args, rest = parser.parse_known_args(argv)
    if hasattr(args, "overrides") and all("=" in each for each in rest):
        args.overrides = [*args.overrides, *rest]  # argparse leaves those that follow an option
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if {"-h", "--help"} & set(getattr(args, "overrides", ())):  # which take all that follows
        parser.parse_args([args.command, "--help"])
    return args
