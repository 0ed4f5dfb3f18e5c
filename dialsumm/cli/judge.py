"""Human evaluation: export a blind sheet of systems' summaries, and tally the filled sheets."""

from __future__ import annotations

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dialsumm.cli import reading
from dialsumm.dialogue import FINAL
from dialsumm.errors import UserError
from dialsumm_eval.common.tables import table

if TYPE_CHECKING:
    from dialsumm_eval.leaderboard import Texts

BETTER, FALSE = "better", "false"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    export = actions.add_parser("export", help="write a sheet for the judges, and its key")
    add = export.add_argument
    add("systems", nargs="+", help="runs' folders or files of summaries; the last is the baseline")
    add(
        "--question",
        choices=[BETTER, FALSE],
        default=BETTER,
        help="which of two summaries is better (default), or whether each states something false",
    )
    add("--out", type=Path, required=True, metavar="SHEET", help="an .xlsx or .csv file")
    add("--references", nargs="+", metavar="FILE", help="the test set, for files of summaries")
    add("--role", help="whose summaries (default: final, or the only one)")
    add("--count", type=int, default=100, metavar="N", help="of dialogues (default: 100)")
    add("--seed", type=int, default=0, metavar="N", help="that draws them (default: 0)")
    reading.add_options(export)

    add = actions.add_parser("tally", help="count the judges' answers, by system").add_argument
    add("sheets", type=Path, nargs="+", help="filled in, one for each judge")
    add("--key", type=Path, required=True, metavar="FILE", help="as export wrote it")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    if args.action == "export":
        _export(args)
    else:
        _tally(args)


def _export(args: argparse.Namespace) -> None:
    from dialsumm import storage
    from dialsumm.runs.reports.sheets import write_sheet
    from dialsumm_eval.leaderboard import fact_checking, judging

    key = args.out.parent / f"{args.out.stem}.key.json"
    if taken := [path for path in (args.out, key) if path.exists()]:
        raise UserError(f"{taken[0]} exists, and judgments may depend on it. Give another --out.")
    if args.count < 1:
        raise UserError(f"--count is {args.count}. Give 1 or more.")
    sources = args.systems
    if args.question == BETTER and len(sources) != 2:
        raise UserError("Give two systems to compare, or any number with --question false.")
    names, test_sets, texts = zip(*(_system(source, args) for source in sources), strict=True)
    if len(set(test_sets)) > 1:
        raise UserError("They have different references. Give summaries of one test set and role.")
    examples = next((t.examples for t in texts if any(each.turns for each in t.examples)), None)
    if not examples:
        raise UserError(
            "Judges need the dialogues. Give a run that has predictions/examples.json, or files "
            "of summaries with a data set as --references."
        )
    draw = (judging if args.question == BETTER else fact_checking).draw_sheet
    sheet, items = draw(examples, [each.summaries for each in texts], args.count, args.seed)
    write_sheet(args.out, sheet)
    systems = names if len(set(names)) == len(names) else sources
    storage.write_record(key, {"question": args.question, "systems": systems, "items": items})
    print(f"For the judges, {len(items)} items: {args.out}\nNot for the judges: {key}")


def _system(source: str, args: argparse.Namespace) -> tuple[str, str, Texts]:
    """Its name, a digest of its references, and its texts."""
    from dialsumm.cli.outputs.outside import read_outputs
    from dialsumm.runs.folder import RunFolder
    from dialsumm.runs.reports.finished import FinishedRun
    from dialsumm_eval import Scorer

    if Path(source).is_dir():
        entries = FinishedRun(RunFolder(Path(source)), source).entries
    elif args.references:
        scorer = Scorer("rouge" if args.question == BETTER else "entities")  # needs no references
        outputs = read_outputs([source], args.references, args, scorer)
        entries = [each.score(scorer) for each in outputs]
    else:
        raise UserError(f"{source} is no run's folder. For a file of summaries, give --references.")
    by_role = {entry.role: entry for entry in entries}
    role = args.role or (min(by_role) if len(by_role) == 1 else FINAL)
    if role not in by_role:
        raise UserError(f"{source} has no {role} summaries. Give --role: {', '.join(by_role)}.")
    entry = by_role[role]
    if not (texts := entry.texts()).summaries:
        raise UserError(f"{source} has not kept its summaries. Give a run that has predictions/.")
    return entry.system, entry.test_set, texts


def _tally(args: argparse.Namespace) -> None:
    from dialsumm import storage
    from dialsumm.runs.reports.sheets import read_sheet
    from dialsumm_eval.leaderboard import fact_checking, judging

    key = storage.read_record(args.key)
    pairwise = key.get("question", BETTER) == BETTER
    try:
        systems = list(map(str, key["systems"]))
        placed: Any = _sides(key) if pairwise else _items_by_example(key)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{args.key} is no sheet's key. Give the one that export wrote.") from error
    sheets = {str(path): read_sheet(path) for path in args.sheets}
    result = {"systems": systems, **(judging if pairwise else fact_checking).tally(sheets, placed)}
    if args.json:
        print(json.dumps(result, ensure_ascii=False))
    else:
        (_print_wins if pairwise else _print_false)(result)


def _sides(key: dict[str, Any]) -> dict[str, str]:
    if len(key["systems"]) != 2:
        raise ValueError("not a pair")
    return {item: each["side"] for item, each in key["items"].items()}


def _items_by_example(key: dict[str, Any]) -> list[list[str]]:
    found: dict[int, dict[int, str]] = defaultdict(dict)
    for item, each in key["items"].items():
        found[each["example"]] |= dict.fromkeys(each["systems"], item)
    return [[own[system] for system in range(len(key["systems"]))] for own in found.values()]


def _print_wins(result: dict[str, Any]) -> None:
    system, baseline = result["systems"]
    shares = ", ".join(f"{outcome} {result[outcome]:.1f}%" for outcome in ("win", "loss", "tie"))
    rows = [
        [name, *(f"{share:.1f}" for share in errors.values())]
        for name, errors in zip((system, baseline), result["errors"], strict=True)
    ]
    print(f"{system} against {baseline}: {shares} (sign test, p={result['p_value']:.3g})")
    print("{judgments} judgments of {items} items; {unjudged} left blank\n".format(**result))
    print(table([["% of summaries with", *result["errors"][0]], *rows]))


def _print_false(result: dict[str, Any]) -> None:
    tests = [(f"{x['difference']:+.1f}", f"{x['p_value']:.3g}") for x in result["comparisons"]]
    columns = result["systems"], result["false"], result["intervals"], [*tests, ("-", "-")]
    rows = [
        [name, f"{share:.1f}", f"{low:.1f} to {high:.1f}", *test]
        for name, share, (low, high), test in zip(*columns, strict=True)
    ]
    print(table([["", "% false", "95% interval", "against the last", "p"], *rows]))
    print("\n{examples} summaries each; {unjudged} left out as not fully judged".format(**result))
