"""List the bundled recipes, sweeps and launch files, show one, or copy one to edit."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from dialsumm.cli.train import add_overrides
from dialsumm.config import bundle
from dialsumm.errors import UserError, suggestion


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="each name, and what it is")
    show = actions.add_parser("show", help="a recipe's every setting, or another file as it is")
    show.add_argument("name")
    add_overrides(show)
    copy = actions.add_parser("copy", help="write the same to a file of your own")
    copy.add_argument("name")
    copy.add_argument("file", type=Path, nargs="?", help="default: such as samsum-bart.yaml")


def run(args: argparse.Namespace) -> None:
    from dialsumm import storage
    from dialsumm.config.recipe import bundled_names

    if args.action == "show":
        print(_render(args.name, args.overrides)[1], end="")
    elif args.action == "copy":
        default, text = _render(args.name, exclude={"name", "output_dir"})
        file = args.file or Path(default)
        if file.exists():
            raise UserError(f"{file} exists. Name another: dialsumm recipes copy {args.name} FILE")
        storage.write_text(file, text)
        print(file)
    else:
        files = {name: bundle.RECIPES / f"{name}.yaml" for name in bundled_names()}
        files |= bundle.other_files()
        for name, path in files.items():
            print(name.ljust(max(map(len, files)) + 1), bundle.headline(path))


def _render(
    name: str, overrides: Sequence[str] = (), exclude: set[str] | None = None
) -> tuple[str, str]:
    """A name for a copy, and its text."""
    from dialsumm.runs.seeds import load_seeds

    others = bundle.other_files()
    if name in others:
        if overrides:
            raise UserError(f"{name} is not a recipe, and takes no overrides. Copy it to edit it.")
        return name, others[name].read_text(encoding="utf-8")
    if not Path(name).is_file() and (hint := suggestion(name, others, cutoff=0.75)):
        raise UserError(f"There is no bundled file {name}.{hint}")
    recipes, listed = load_seeds(name, overrides)
    seeds = ", ".join(str(recipe.seed) for recipe in recipes)
    note = f"# A run for each seed ({seeds}), in output_dir/seed-N. The first:\n" if listed else ""
    return f"{recipes[0].name.replace('/', '-')}.yaml", note + recipes[0].to_yaml(exclude)
