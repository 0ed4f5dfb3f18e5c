"""The input of the commands that read dialogues."""

import argparse
from collections.abc import Iterator
from typing import Any, cast

from dialsumm.config.reading import OPTIONS, Options, Pairs
from dialsumm.dialogue import Dialogue
from dialsumm.io.reader import Reader


def add_input(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="a file, a folder, hf://OWNER/NAME, or - for standard input")
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading").add_argument
    add("--split", metavar="NAME", help="only train, validation or test; drawn if there is none")
    for name, annotation in OPTIONS.items():
        metavar, text = annotation.__metadata__
        how: dict[str, Any] = {
            Pairs | None: {"action": "append", "metavar": metavar},
            int | None: {"type": int, "metavar": metavar},
            bool | None: {"action": "store_true", "default": None},
        }.get(annotation.__origin__, {"metavar": metavar})
        add(f"--{name.replace('_', '-')}", help=text, **how)


def options(args: argparse.Namespace) -> Options:
    given = {name: getattr(args, name) for name in OPTIONS}
    repeated = {name: ",".join(value) for name, value in given.items() if isinstance(value, list)}
    return cast(Options, given | repeated)


def dialogues(args: argparse.Namespace) -> Iterator[Dialogue]:
    """Read as they are asked for. An input that cannot be read at all fails at once."""
    return Reader(options(args)).dialogues(args.file, args.split)
