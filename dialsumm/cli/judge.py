"""Human evaluation: export a blind A/B sheet for two systems, and tally the filled sheets."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from dialsumm.cli import reading
from dialsumm.dialogue import FINAL
from dialsumm.errors import UserError
from dialsumm_eval.common.tables import table

if TYPE_CHECKING:
    from dialsumm_eval.leaderboard import Texts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    export = actions.add_parser("export", help="write a sheet for the judges, and its key")
    add = export.add_argument
    add("system", help="a run's folder, or a file of summaries")
    add("baseline", help="another")
    add("--out", type=Path, required=True, metavar="SHEET", help="an .xlsx or .csv file")
    add("--references", nargs="+", metavar="FILE", help="the test set, for files of summaries")
    add("--role", help="whose summaries (default: final, or the only one)")
    add("--count", type=int, default=100, metavar="N", help="of dialogues (default: 100)")
    add("--seed", type=int, default=0, metavar="N", help="that draws them (default: 0)")
    reading.add_options(export)

    add = actions.add_parser("tally", help="count wins, losses, ties and errors").add_argument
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
    from dialsumm_eval.leaderboard.judging import draw_sheet

    key = args.out.parent / f"{args.out.stem}.key.json"
    if taken := [path for path in (args.out, key) if path.exists()]:
        raise UserError(f"{taken[0]} exists, and judgments may depend on it. Give another --out.")
    if args.count < 1:
        raise UserError(f"--count is {args.count}. Give 1 or more.")
    sources = args.system, args.baseline
    names, test_sets, texts = zip(*(_system(source, args) for source in sources), strict=True)
    if test_sets[0] != test_sets[1]:
        raise UserError(
            "The two have different references. Give summaries of one test set and role."
        )
    examples = next((t.examples for t in texts if any(each.turns for each in t.examples)), None)
    if not examples:
        raise UserError(
            "Judges need the dialogues. Give a run that has predictions/examples.json, or files "
            "of summaries with a data set as --references."
        )
    sheet, items = draw_sheet(examples, [each.summaries for each in texts], args.count, args.seed)
    write_sheet(args.out, sheet)
    storage.write_record(
        key, {"systems": sources if names[0] == names[1] else names, "items": items}
    )
    print(f"For the judges, {len(items)} items: {args.out}\nNot for the judges: {key}")


def _system(source: str, args: argparse.Namespace) -> tuple[str, str, Texts]:
    """Its name, a digest of its references, and its texts."""
    from dialsumm.cli.outside import read_outputs
    from dialsumm.runs.folder import RunFolder
    from dialsumm.runs.reports.finished import FinishedRun
    from dialsumm_eval import Scorer

    if Path(source).is_dir():
        entries = FinishedRun(RunFolder(Path(source)), source).entries
    elif args.references:
        scorer = Scorer(["rouge"])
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
    from dialsumm_eval.leaderboard.judging import ERRORS, tally

    key = storage.read_record(args.key)
    try:
        system, baseline = map(str, key["systems"])
        sides = {item: each["side"] for item, each in key["items"].items()}
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{args.key} is no sheet's key. Give the one that export wrote.") from error
    result = tally({str(path): read_sheet(path) for path in args.sheets}, sides)
    if args.json:
        print(json.dumps({"systems": [system, baseline], **result}, ensure_ascii=False))
        return
    shares = ", ".join(f"{outcome} {result[outcome]:.1f}%" for outcome in ("win", "loss", "tie"))
    rows = [
        [name, *(f"{share:.1f}" for share in errors.values())]
        for name, errors in zip((system, baseline), result["errors"], strict=True)
    ]
    print(f"{system} against {baseline}: {shares} (sign test, p={result['p_value']:.3g})")
    print("{judgments} judgments of {items} items; {unjudged} left blank\n".format(**result))
    print(table([["% of summaries with", *ERRORS], *rows]))
