"""Score summaries against references."""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dialsumm.cli import reading
from dialsumm.cli.outputs import matching
from dialsumm.errors import UserError
from dialsumm.io.reader import Reader
from dialsumm_eval import METRICS, PROTOCOLS, Report, Scorer, own_options, pooled_scores
from dialsumm_eval.common.tables import table

# Passed on to `Scorer` when given, so that the defaults stay in one place.
SCORER_OPTIONS = {
    "metrics": f"any of {','.join(METRICS)} and installed ones (default: rouge,bleu)",
    "protocol": f"{', '.join(PROTOCOLS)} (default: by the references' script)",
    "multi_reference": "mean (default), max or first of an example's references",
    **{name: field.metadata["description"] for name, (_, field) in own_options().items()},
    "device": "where models run (default: cuda if there is one)",
}


def add_scorer_options(add: Callable[..., Any]) -> None:
    for name, text in SCORER_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", metavar=name.rpartition("_")[2].upper(), help=text)
    add("--option", action="append", metavar="KEY=VALUE", help="of an installed package's metric")


def scorer_options(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name in SCORER_OPTIONS if (value := getattr(args, name)) is not None}
    if bad := [each for each in args.option or () if "=" not in each]:
        raise UserError(f"Cannot read --option {bad[0]}: write it as KEY=VALUE.")
    return given | dict(each.split("=", 1) for each in args.option or ())


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("predictions", help="a summary a line, a table, or `summarize --json`'s output")
    add("references", nargs="+", help="files with a summary a line, or a data set in any format")
    add("--role", help="whose summaries to score (default: the predictions' roles, else final)")
    add_scorer_options(add)
    add("--intervals", action="store_true", help="add 95%% bootstrap intervals")
    add("--baseline", metavar="FILE", help="test against another system's predictions")
    add("--resamples", type=int, default=1000, metavar="N", help="for both (default: 1000)")
    add("--seed", type=int, default=0, metavar="N", help="of the resampling (default: 0)")
    add("--breakdowns", action="store_true", help="add scores by speakers and dialogue length")
    add("--per-example", type=Path, metavar="FILE", help="write each example's scores, JSON Lines")
    add("--json", action="store_true", help="print JSON")
    reading.add_options(parser)


def run(args: argparse.Namespace) -> None:
    scorer = Scorer(**scorer_options(args))
    systems = [args.predictions, *([args.baseline] if args.baseline else [])]
    needed = bool(scorer.needs("references"))
    reader = Reader(reading.options(args), need_references=needed)
    predictions = {path: matching.read_predictions(path, reader) for path in systems}
    datasets, texts = matching.read_references(args.references, reader, args)
    if args.split and not datasets:
        raise UserError("--split needs a data set as the references. Give one, or leave it out.")
    if args.breakdowns and not any(each.turns for data in datasets.values() for each in data):
        raise UserError("--breakdowns needs the dialogues. Give a data set file as the references.")
    if args.per_example:
        _check_output(args.per_example, [*systems, *args.references, args.summaries])

    # Every file is matched up before the first slow metric starts.
    roles = matching.roles_to_score(
        args.role, args.predictions, predictions[args.predictions], datasets
    )
    examples = {
        role: matching.examples_of(role, datasets, texts, predictions, needed) for role in roles
    }
    aligned = {
        role: [matching.align(path, predictions[path], role, examples[role]) for path in systems]
        for role in roles
    }
    reports, results = {}, {}
    for role, given in examples.items():
        scored = [given.score(scorer, system) for system in aligned[role]]
        reports[role], results[role] = scored[0], _result(args, *scored)

    if args.per_example:
        _write_per_example(args.per_example, reports, examples)
    whole = results[roles[0]] if len(roles) == 1 else _pool(reports, results)
    if args.json:
        print(json.dumps(whole, ensure_ascii=False))
    elif len(roles) == 1:
        print(_render(whole))
    else:
        print("\n\n".join(f"== {role} ==\n{_render(result)}" for role, result in results.items()))


def _result(
    args: argparse.Namespace, report: Report, baseline: Report | None = None
) -> dict[str, Any]:
    result = {"count": report.count, "scores": report.scores, "signatures": report.signatures}
    if args.intervals:
        result["intervals"] = report.intervals(resamples=args.resamples, seed=args.seed)
    if baseline:
        tests = report.compare(baseline, resamples=args.resamples, seed=args.seed)
        result["comparison"] = {name: asdict(test) for name, test in tests.items()}
    if args.breakdowns:
        result["breakdowns"] = report.breakdowns
    return result


def _pool(reports: dict[str, Report], results: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """All roles together. Intervals and tests stay by role, where examples are independent."""
    parts = list(reports.values())
    return {
        "count": sum(part.count for part in parts),
        "scores": pooled_scores(parts),
        "signatures": {
            metric: " + ".join(dict.fromkeys(part.signatures[metric] for part in parts))
            for metric in parts[0].signatures
        },
        "breakdowns": {"role": results},
    }


def _render(result: dict[str, Any]) -> str:
    """For a terminal."""
    columns: dict[str, list[str]] = {
        f"{result['count']} examples": list(result["scores"]),
        "score": [f"{value:.2f}" for value in result["scores"].values()],
    }
    if "intervals" in result:
        columns["95% interval"] = [_span(ends) for ends in result["intervals"].values()]
    if "comparison" in result:
        tests = result["comparison"].values()
        columns["baseline"] = [f"{test['baseline']:.2f}" for test in tests]
        columns["gain"] = [f"{test['difference']:+.2f}" for test in tests]
        columns["95% of gain"] = [_span(test["interval"]) for test in tests]
        columns["p"] = [f"{test['p_value']:.3g}" for test in tests]
    blocks = [table([list(columns), *zip(*columns.values(), strict=True)])]

    for kind, groups in result.get("breakdowns", {}).items():
        rows = [
            [label, str(group["count"]), *(f"{value:.2f}" for value in group["scores"].values())]
            for label, group in groups.items()
        ]
        blocks.append(table([[kind, "count", *result["scores"]], *rows]))
    blocks.append("\n".join(f"{metric}: {text}" for metric, text in result["signatures"].items()))
    return "\n\n".join(blocks)


def _span(ends: Sequence[float]) -> str:
    return f"{ends[0]:.2f} to {ends[1]:.2f}"


def _check_output(path: Path, inputs: list[str | None]) -> None:
    files = (Path(name).expanduser() for name in inputs if name)
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise UserError(f"--per-example would overwrite the input {path}. Name another file.")
    if path.is_file():
        with path.open("rb") as file:
            if not re.match(rb'\Z|{"id": ".*", "role": ".*", "scores": {', file.readline(2**16)):
                raise UserError(f"{path} is no earlier --per-example file. Name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)


def _write_per_example(
    path: Path, reports: dict[str, Report], examples: dict[str, matching.ReferenceSet]
) -> None:
    with path.open("w", encoding="utf-8") as file:
        for role, report in reports.items():
            for index, key in enumerate(examples[role].ids):
                scores = {name: values[index] for name, values in report.per_example.items()}
                record = {"id": key, "role": role, "scores": scores}
                print(json.dumps(record, ensure_ascii=False), file=file)
