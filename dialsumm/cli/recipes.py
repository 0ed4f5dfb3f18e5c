"""List the bundled recipes, show one resolved, or copy one to edit."""

import argparse
from pathlib import Path

from dialsumm import storage
from dialsumm.cli.train import add_overrides
from dialsumm.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="each recipe's name, and what it is")
    show = actions.add_parser("show", help="every setting, after `extends` and overrides")
    show.add_argument("name")
    add_overrides(show)
    copy = actions.add_parser("copy", help="write every setting to a file of your own")
    copy.add_argument("name")
    copy.add_argument("file", type=Path, nargs="?", help="default: such as samsum-bart.yaml")


def run(args: argparse.Namespace) -> None:
    from dialsumm.experiment.recipe import BUNDLED, bundled_names, load_recipe

    if args.action == "show":
        print(load_recipe(args.name, args.overrides).to_yaml(), end="")
    elif args.action == "copy":
        recipe = load_recipe(args.name)
        file = args.file or Path(f"{recipe.name.replace('/', '-')}.yaml")
        if file.exists():
            raise UserError(f"{file} exists. Name another: dialsumm recipes copy {args.name} FILE")
        storage.write_text(file, recipe.to_yaml(exclude={"name", "output_dir"}))
        print(file)
    else:
        names = bundled_names()
        for name in names:
            comment = (BUNDLED / f"{name}.yaml").read_text(encoding="utf-8").partition("\n")[0]
            print(name.ljust(max(map(len, names)) + 1), comment.removeprefix("# "))
