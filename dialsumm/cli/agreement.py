"""Measure a checker against people's labels of which summaries are true."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from dialsumm.cli.score import SCORER_OPTIONS
from dialsumm.dialogue import FINAL, Dialogue
from dialsumm.errors import UserError
from dialsumm.io import read
from dialsumm.io.transcripts.turns import parse_turns
from dialsumm.text import read_lines
from dialsumm_eval import Scorer, score
from dialsumm_eval.common.tables import table

Labelled = dict[str, Any]
Signals = dict[str, Sequence[Any]]  # by name, a value for each summary. Higher should be truer.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", help="JSON Lines of dialogue, summary and label (1: no error), and any system")
    add("--checker", metavar="MODEL", help=SCORER_OPTIONS["checker"])
    add("--device", help=SCORER_OPTIONS["device"])
    add("--only", action="append", metavar="KEY=VALUE", help="keep the lines that have this")
    add("--without", action="append", metavar="KEY=VALUE", help="drop the lines that have this")
    add("--references", metavar="DATA", help="for ROUGE-1: a data set with each dialogue_id")


def run(args: argparse.Namespace) -> None:
    rows = list(_read(args.file))
    for wanted, conditions in ((True, args.only), (False, args.without)):
        for condition in conditions or ():
            key, _, value = condition.partition("=")
            if not any(matches := [str(row.get(key)) == value for row in rows]):
                raise UserError(f"No line of {args.file} that is left has {condition}.")
            rows = [row for row, match in zip(rows, matches, strict=True) if match == wanted]
    if not _has_both(rows):
        raise UserError(f"{args.file} must give summaries with the label 1, and some with 0.")

    summaries = [row["summary"] for row in rows]
    baselines: Signals = {"Shorter is truer": [-len(each.split()) for each in summaries]}
    if args.references:
        rouge = score(summaries, _references(args.references, rows), "rouge")
        baselines["ROUGE-1"] = rouge.per_example["rouge1"]
    turns = [Dialogue("", parse_turns(row["dialogue"])).pairs for row in rows]
    scorer = Scorer("faithfulness", checker=args.checker, device=args.device)
    report = scorer.score(summaries, None, turns)
    signals = {"Checker": report.per_example["faithfulness"], **baselines}

    true = sum(row["label"] for row in rows)
    print(f"{len(rows)} summaries, {true} without error. {report.signatures['faithfulness']}")
    print("\n" + table(_by_signal(rows, signals)))
    if len({row.get("system") for row in rows}) > 1:
        print("\n" + table(_by_system(rows, signals)))


def _read(path: str) -> Iterator[Labelled]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        with suppress(ValueError):
            match json.loads(line):
                case {"dialogue": str(), "summary": str(), "label": 0 | 1} as row:
                    yield row
                    continue
        raise UserError(
            f"{path}, line {number}: write a JSON object with the texts dialogue and summary, "
            "and a label of 1 (no error) or 0."
        )


def _references(source: str, rows: Sequence[Labelled]) -> list[Sequence[str]]:
    known = {each.id: each.summaries.get(FINAL, ()) for each in read(source)}
    ids = [str(row.get("dialogue_id")) for row in rows]
    if missing := [each for each in ids if not known.get(each)]:
        raise UserError(f"{source} has no reference for the dialogue_id {missing[0]}.")
    return [known[each] for each in ids]


def _by_signal(rows: Sequence[Labelled], signals: Signals) -> list[list[str]]:
    """Where lines have a `split`, a threshold is set on `evaluation` and tried on `test`."""
    from dialsumm_eval import auc, auc_interval, balanced_accuracy, best_threshold

    labels, dialogues = ([row[key] for row in rows] for key in ("label", "dialogue"))
    splits = _places(rows, "split")
    sets = [splits[name] for name in ("evaluation", "test")]
    can_test = all(_has_both([rows[n] for n in places]) for places in sets)
    lines = [["Signal", "AUC", "95% interval", *["Threshold", "Balanced accuracy"] * can_test]]
    for name, values in signals.items():
        low, high = auc_interval(values, labels, dialogues)
        lines.append([name, f"{auc(values, labels):.3f}", f"{low:.3f} to {high:.3f}"])
        if can_test:
            chosen_on, tested_on = ([[x[n] for n in at] for x in (values, labels)] for at in sets)
            threshold = best_threshold(*chosen_on)
            accuracy = balanced_accuracy(tested_on[0], tested_on[1], threshold)
            lines[-1] += f"{threshold:.1f}", f"{accuracy:.1f}"
    return lines


def _by_system(rows: Sequence[Labelled], signals: Signals) -> list[list[str]]:
    """Each system's means, in people's order, and how far each signal's order agrees."""
    from scipy.stats import kendalltau

    columns = {"Without error, %": [100 * row["label"] for row in rows], **signals}
    means = {
        system: [fmean(values[n] for n in places) for values in columns.values()]
        for system, places in _places(rows, "system").items()
    }
    people, *others = zip(*means.values(), strict=True)
    ranked = sorted(means.items(), key=lambda item: -item[1][0])
    return [
        ["System", *columns],
        *([system, *(f"{x:.1f}" for x in values)] for system, values in ranked),
        ["Kendall's tau", "", *(f"{kendalltau(people, x).statistic:.2f}" for x in others)],
    ]


def _places(rows: Sequence[Labelled], key: str) -> dict[str, list[int]]:
    places = defaultdict(list)
    for number, row in enumerate(rows):
        places[str(row.get(key))].append(number)
    return places


def _has_both(rows: Sequence[Labelled]) -> bool:
    return len({row["label"] for row in rows}) == 2
