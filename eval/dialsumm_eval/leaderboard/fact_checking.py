"""A blind sheet that asks of several systems' summaries: does it state something false?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np

from dialsumm_eval.common.errors import InputError
from dialsumm_eval.leaderboard.entries import ShownExample
from dialsumm_eval.leaderboard.judging import ITEM, Sheet, draw_examples, filled_rows, transcript
from dialsumm_eval.report import Report

ANSWER = "states something false (yes or no)"
HEADER = [ITEM, "dialogue", "summary", ANSWER, "note"]


def draw_sheet(
    examples: Sequence[ShownExample], summaries: Sequence[Sequence[str]], count: int, seed: int
) -> tuple[Sheet, dict[str, dict[str, Any]]]:
    """The sheet and its key. A dialogue's summaries stand together, each distinct one once."""
    chosen, rng = draw_examples(summaries, count, seed)
    code, sheet, key = f"f{rng.getrandbits(20):05x}", [HEADER], {}
    for index in chosen:
        example, authors = examples[index], defaultdict(list)
        for system, own in enumerate(summaries):
            authors[own[index]].append(system)
        for summary in rng.sample(list(authors), len(authors)):
            item = f"{code}-{len(sheet)}"
            sheet.append([item, transcript(example), summary])
            key[item] = {"dialogue": example.id, "example": index, "systems": authors[summary]}
    return sheet, key


def tally(sheets: Mapping[str, Sheet], examples: Sequence[Sequence[str]]) -> dict[str, Any]:
    """`examples` has each system's item for each. The last system is the baseline.

    An item counts as the share of its judges who said yes, and an example once all its items do.
    """
    items, votes = {item for each in examples for item in each}, defaultdict(list)
    for name, sheet in sheets.items():
        for where, row in filled_rows(name, sheet, [ANSWER], items):
            if row[ANSWER] not in ("yes", "no"):
                raise InputError(f"{where}: {ANSWER!r} has {row[ANSWER]!r}. Write yes or no.")
            votes[row[ITEM]].append(row[ANSWER] == "yes")
    if not (whole := [each for each in examples if votes.keys() >= set(each)]):
        raise InputError(
            f"No dialogue has all its summaries judged. Fill in the column {ANSWER!r}."
        )
    reports = [
        Report({"false": np.array([(fmean(votes[item]), 1) for item in own])}, {"": ""}, "", {})
        for own in zip(*whole, strict=True)
    ]
    return {
        "examples": len(whole),
        "unjudged": len(examples) - len(whole),
        "false": [each.scores["false"] for each in reports],
        "intervals": [each.intervals()["false"] for each in reports],
        "comparisons": [asdict(each.compare(reports[-1])["false"]) for each in reports[:-1]],
    }
