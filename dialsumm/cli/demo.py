"""Train BART, ReWriteSum and BART+RAC on the bundled sample, and compare them."""

import argparse
from pathlib import Path

RECIPES = ("sample/bart", "sample/rewritesum", "sample/bart-rac")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("runs/demo"), metavar="DIR", help="default: runs/demo")
    add("overrides", nargs="*", metavar="KEY=VALUE", help="for each recipe")


def run(args: argparse.Namespace) -> None:
    from dialsumm.data.splits import load_splits
    from dialsumm.runs.loading import load
    from dialsumm.runs.recipes import load_recipe
    from dialsumm.runs.reports.results import check_out, write_leaderboard
    from dialsumm.runs.run import run_recipe
    from dialsumm_eval.leaderboard import render_text

    check_out(board := args.out / "leaderboard")
    folders = [args.out / Path(name).name for name in RECIPES]
    for name, folder in zip(RECIPES, folders, strict=True):
        recipe = load_recipe(name, [*args.overrides, f"output_dir={folder}"])
        run_recipe(recipe)

    summarizer = load(folders[-1])
    for dialogue in load_splits(recipe.data)["test"][:2]:
        print(f"\n{dialogue}\n")
        for role in summarizer.roles:
            if role in dialogue.summaries:
                print(f"  {role} summary: {summarizer.summarize(dialogue, role)[0]}")

    boards, page = write_leaderboard(folders, board)
    print(f"\n{render_text(boards)}\n")
    print("The sample is small and model-written: these scores show the pipeline, not a result.")
    print(f"Leaderboard: {page}")
