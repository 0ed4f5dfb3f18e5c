"""Score summaries against references."""

import argparse
import json
import logging
from collections import Counter
from dataclasses import asdict, dataclass
from itertools import chain, compress
from pathlib import Path
from typing import Any

from dialsumm.data import is_dataset, read
from dialsumm.data.text import read_lines
from dialsumm.dialogue import FINAL, Dialogue
from dialsumm.errors import UserError, suggestion
from dialsumm_eval import METRICS, Report, Scorer
from dialsumm_eval.protocols import PROTOCOLS
from dialsumm_eval.report import pooled_scores
from dialsumm_eval.tables import render

logger = logging.getLogger(__name__)

# A file's summaries: one a line, or by role and then by dialogue id.
Predictions = list[str] | dict[str, dict[str, str]]

# Passed on to `Scorer` when given, so that the defaults stay in one place.
SCORER_OPTIONS: dict[str, tuple[type, str, str]] = {
    "metrics": (str, "NAMES", f"any of {','.join(METRICS)} (default: rouge,bleu)"),
    "protocol": (str, "NAME", f"{', '.join(PROTOCOLS)} (default: by the references' script)"),
    "multi_reference": (str, "WAY", "mean (default), max or first of an example's references"),
    "bertscore_model": (str, "MODEL", "a Hub name or a folder (default: by the protocol)"),
    "bertscore_layer": (int, "N", "default: the model's tuned layer if known, else its last"),
    "moverscore_model": (str, "MODEL", "a Hub name or a folder (default: by the protocol)"),
    "moverscore_formula": (str, "NAME", "inverse, 1/(1+distance) (default); linear, 1-distance"),
    "device": (str, "DEVICE", "where encoders run (default: cuda if there is one)"),
}


@dataclass(frozen=True)
class Examples:
    """The references of one role."""

    references: list[list[str]]
    dialogues: list[Dialogue] | None  # one for each example, if a data set gave the references
    has_role: list[bool]  # for each dialogue of that data set, whether it is an example

    def turns(self) -> list[list[tuple[str, str]]] | None:
        if self.dialogues is None:
            return None
        return [[(turn.speaker, turn.text) for turn in each.turns] for each in self.dialogues]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("predictions", type=Path, help="a summary a line, or the output of `summarize --json`")
    add("references", type=Path, nargs="+", help="files with a summary a line, or a data set file")
    add("--role", help="whose summaries to score (default: the predictions' roles, else final)")
    for name, (kind, metavar, text) in SCORER_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)
    add("--intervals", action="store_true", help="add 95%% bootstrap intervals")
    add("--baseline", type=Path, metavar="FILE", help="test against another system's predictions")
    add("--resamples", type=int, default=1000, metavar="N", help="for both (default: 1000)")
    add("--seed", type=int, default=0, metavar="N", help="of the resampling (default: 0)")
    add("--breakdowns", action="store_true", help="add scores by speakers and dialogue length")
    add("--per-example", type=Path, metavar="FILE", help="write each example's scores, JSON Lines")
    add("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    options = {name: getattr(args, name) for name in SCORER_OPTIONS}
    scorer = Scorer(**{name: value for name, value in options.items() if value is not None})
    systems = [args.predictions, *([args.baseline] if args.baseline else [])]
    predictions = {path: _read_predictions(path) for path in systems}
    datasets = {path: read(path) for path in args.references if is_dataset(path)}
    texts = {path: read_lines(path) for path in args.references if path not in datasets}
    if args.breakdowns and not datasets:
        raise UserError("--breakdowns needs the dialogues. Give a data set file as the references.")
    if args.per_example:
        _check_output(args.per_example, [*systems, *args.references])

    # Every file is matched up before the first slow metric starts.
    roles = _roles(args.role, args.predictions, predictions[args.predictions], datasets)
    examples = {role: _examples(role, datasets, texts, predictions) for role in roles}
    aligned = {
        role: [_align(path, predictions[path], role, examples[role]) for path in systems]
        for role in roles
    }
    reports, results = {}, {}
    for role, given in examples.items():
        scored = [scorer.score(system, given.references, given.turns()) for system in aligned[role]]
        reports[role], results[role] = scored[0], _result(args, *scored)

    if args.per_example:
        _write_per_example(args.per_example, reports, examples)
    whole = results[roles[0]] if len(roles) == 1 else _pool(reports, results)
    if args.json:
        print(json.dumps(whole, ensure_ascii=False))
    elif len(roles) == 1:
        print(render(whole))
    else:
        print("\n\n".join(f"== {role} ==\n{render(result)}" for role, result in results.items()))


def _read_predictions(path: Path) -> Predictions:
    lines = read_lines(path)
    if not lines:
        raise UserError(f"{path} is empty. Give a file with a summary a line.")
    if not is_dataset(path) and not lines[0].lstrip().startswith('{"'):
        return lines
    by_role: dict[str, dict[str, str]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            key, summary = str(record["id"]), record["summary"]
        except (ValueError, KeyError, TypeError):
            raise UserError(
                f'{path}, line {number}: expected {{"id", "role", "summary"}}, as `summarize '
                "--json` prints. Give the predictions first and the references after them."
            ) from None
        summaries = by_role.setdefault(str(record.get("role", FINAL)), {})
        if key in summaries:
            raise UserError(f"{path}, line {number}: id {key} is there twice. Keep one summary.")
        summaries[key] = summary
    return by_role


def _roles(
    chosen: str | None, path: Path, predictions: Predictions, datasets: dict[Path, list[Dialogue]]
) -> list[str]:
    if chosen:
        return [chosen]
    if isinstance(predictions, dict):
        if len(predictions) > 1 and not datasets:
            raise UserError(f"{path} has the roles {', '.join(predictions)}. Pick one with --role.")
        return list(predictions) or [FINAL]
    known = {role for data in datasets.values() for dialogue in data for role in dialogue.summaries}
    named = path.stem.rpartition(".")[2]  # a run writes test.ROLE.txt
    role = named if named in known else min(known) if len(known) == 1 else FINAL
    if len(known) > 1:
        logger.info("Scoring against the %s summaries; --role picks others.", role)
    return [role]


def _examples(
    role: str,
    datasets: dict[Path, list[Dialogue]],
    texts: dict[Path, list[str]],
    predictions: dict[Path, Predictions],
) -> Examples:
    """Join the reference files example by example. Dialogues without the role are left out."""
    columns: dict[Path, list[tuple[str, ...]]] = {}
    dialogues, has_role = None, []
    for path, data in datasets.items():
        has_role = [role in dialogue.summaries for dialogue in data]
        having = list(compress(data, has_role))
        if not having:
            known = sorted({name for dialogue in data for name in dialogue.summaries})
            raise UserError(
                f"{path} has no {role} summaries.{suggestion(role, known)} Name a role that it "
                f"has with --role: {', '.join(known[:10]) or 'there is none'}."
            )
        if dialogues and [each.id for each in having] != [each.id for each in dialogues]:
            raise UserError(
                f"{path} has other dialogues than {next(iter(datasets))}. Several reference "
                "files must hold the same examples, in the same order."
            )
        dialogues = having
        columns[path] = [dialogue.summaries[role] for dialogue in having]

    # The examples end at the last line that is filled in any file.
    plain = [*texts.values(), *(each for each in predictions.values() if isinstance(each, list))]
    count = len(dialogues) if dialogues else max(len(_trim(lines, 0)) for lines in plain)
    columns.update({path: [(x,) for x in _trim(lines, count)] for path, lines in texts.items()})
    if len({len(column) for column in columns.values()}) > 1:
        sizes = ", ".join(f"{path} has {len(column)}" for path, column in columns.items())
        raise UserError(
            f"The reference files differ in length: {sizes}. Each needs a line an example."
        )
    rows = zip(*columns.values(), strict=True)
    return Examples([list(chain(*row)) for row in rows], dialogues, has_role)


def _align(path: Path, predictions: Predictions, role: str, examples: Examples) -> list[str]:
    """The file's summaries in the references' order: by id where both sides have ids."""
    count = len(examples.references)
    if isinstance(predictions, list):
        summaries = _trim(predictions, count)
        if count < len(summaries) <= len(examples.has_role) <= len(predictions):
            # A line for every dialogue, also for those that have no reference.
            _warn_unused(path, role, len(examples.has_role) - count)
            summaries = list(compress(predictions, examples.has_role))
    elif role not in predictions:
        raise UserError(f"{path} has no {role} summaries. Its roles: {', '.join(predictions)}.")
    elif examples.dialogues is None:
        summaries = list(predictions[role].values())
    else:
        return _by_id(path, predictions[role], role, [each.id for each in examples.dialogues])
    if len(summaries) != count:
        raise UserError(
            f"{path} has {len(summaries)} predictions, but there are {count} references. "
            "Give a summary a line for every example, and a blank line where there is none."
        )
    return summaries


def _by_id(path: Path, summaries: dict[str, str], role: str, ids: list[str]) -> list[str]:
    if repeated := [key for key, times in Counter(ids).items() if times > 1]:
        raise UserError(
            f"The references have the id {repeated[0]} twice. Make the ids unique, "
            "or give the predictions as a summary a line."
        )
    if missing := [key for key in ids if key not in summaries]:
        raise UserError(
            f"{path} has no {role} summary for {len(missing)} of the {len(ids)} dialogues, "
            f"such as {missing[0]}. Summarize the same file that you give as the references."
        )
    if extra := len(summaries) - len(ids):
        _warn_unused(path, role, extra)
    return [summaries[key] for key in ids]


def _warn_unused(path: Path, role: str, count: int) -> None:
    logger.warning("Left out %d %s summaries of %s that have no reference.", count, role, path)


def _trim(lines: list[str], count: int) -> list[str]:
    """Drop the blank lines at a file's end, keeping at least `count` lines."""
    end = len(lines)
    while end > count and not lines[end - 1].strip():
        end -= 1
    return lines[:end]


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


def _check_output(path: Path, inputs: list[Path]) -> None:
    if path.exists() and any(map(path.samefile, inputs)):
        raise UserError(f"--per-example would overwrite the input {path}. Name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)


def _write_per_example(
    path: Path, reports: dict[str, Report], examples: dict[str, Examples]
) -> None:
    with path.open("w", encoding="utf-8") as file:
        for role, report in reports.items():
            dialogues = examples[role].dialogues
            for index in range(report.count):
                key = dialogues[index].id if dialogues else str(index + 1)
                scores = {name: values[index] for name, values in report.per_example.items()}
                record = {"id": key, "role": role, "scores": scores}
                print(json.dumps(record, ensure_ascii=False), file=file)
