"""Human evaluation as in ReWriteSum (sections 4.2.2 and 4.3.3): a blind sheet, and its tally."""

import random
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dialsumm_eval.common.errors import InputError
from dialsumm_eval.leaderboard.entries import ShownExample

SIDES = "A", "B"
ERRORS = "missing information", "wrong reference", "incorrect reasoning"
ITEM, VERDICT = "item", "better (A, B or tie)"
ERROR_COLUMNS = {(side, kind): f"{side}: {kind} (x)" for side in SIDES for kind in ERRORS}
HEADER = [ITEM, "dialogue", "reference", "summary A", "summary B", VERDICT, *ERROR_COLUMNS.values()]
MARKS = {"x": True, "1": True, "yes": True, "": False, "0": False, "no": False}

Sheet = Sequence[Sequence[str]]  # the header, and a row for each item


class Judgment(NamedTuple):
    item: str
    outcome: str  # of the first system: win, loss or tie
    errors: list[tuple[int, str]]  # which system, and what kind


def draw_examples(
    summaries: Sequence[Sequence[str]], count: int, seed: int
) -> tuple[list[int], random.Random]:
    """A seed draws the same ones for any systems. The generator is this sheet's own."""
    size = len(summaries[0])
    chosen = random.Random(seed).sample(range(size), min(count, size))
    return chosen, random.Random(repr((seed, count, list(map(list, summaries)))))


def transcript(example: ShownExample) -> str:
    return "\n".join(": ".join(filter(None, turn)) for turn in example.turns)


def filled_rows(
    name: str, sheet: Sheet, answers: Sequence[str], items: Container[str]
) -> Iterator[tuple[str, Mapping[str, str]]]:
    """Each with its place, in lower case. Rows and columns may have been moved, or added."""
    header = [cell.strip() for cell in sheet[0]] if sheet else []
    if lost := [each for each in (ITEM, *answers) if each not in header]:
        raise InputError(f"{name} has no column {lost[0]!r}. Keep the sheet's first row as it was.")
    seen = set()
    for number, cells in enumerate(sheet[1:], 2):
        row = defaultdict(str, zip(header, (cell.strip().lower() for cell in cells), strict=False))
        item, where = row[ITEM], f"{name}, row {number}"
        if not row[answers[0]] and not any(MARKS.get(row[each], True) for each in answers[1:]):
            continue
        if item not in items:
            raise InputError(f"{where}: the key has no item {item!r}. Give this sheet's own key.")
        if item in seen:
            raise InputError(f"{where}: {item} is there twice. Give each judge a sheet.")
        seen.add(item)
        yield where, row


def draw_sheet(
    examples: Sequence[ShownExample], summaries: Sequence[Sequence[str]], count: int, seed: int
) -> tuple[Sheet, dict[str, dict[str, str]]]:
    """The sheet, and its key: for each item, its dialogue and the side of the first system.

    Each of the two systems is A in half of the items. An item's name belongs to one sheet.
    """
    chosen, rng = draw_examples(summaries, count, seed)
    swaps = [number % 2 for number in range(len(chosen))]
    rng.shuffle(swaps)
    code, sheet, key = f"s{rng.getrandbits(20):05x}", [HEADER], {}
    for number, (index, swap) in enumerate(zip(chosen, swaps, strict=True), 1):
        item, example = f"{code}-{number}", examples[index]
        pair = summaries[swap][index], summaries[1 - swap][index]
        sheet.append([item, transcript(example), "\n".join(example.references), *pair])
        key[item] = {"dialogue": example.id, "side": SIDES[swap]}
    return sheet, key


def tally(sheets: Mapping[str, Sheet], sides: Mapping[str, str]) -> dict[str, Any]:
    """A sheet for each judge. `sides` has the first system's side in each item.

    Judges of one item are not independent, so the sign test counts each item's majority once.
    """
    from scipy.stats import binomtest

    judged = [each for name, sheet in sheets.items() for each in _judgments(name, sheet, sides)]
    if not judged:
        raise InputError(f"No item is judged. Write A, B or tie in the column {VERDICT!r}.")
    outcomes = Counter(each.outcome for each in judged)
    errors = Counter(error for each in judged for error in each.errors)
    margins: dict[str, int] = defaultdict(int)
    for item, outcome, _ in judged:
        margins[item] += (outcome == "win") - (outcome == "loss")
    decided = [margin > 0 for margin in margins.values() if margin]
    return {
        "judgments": len(judged),
        "items": len(margins),
        "unjudged": len(sheets) * len(sides) - len(judged),
        **{outcome: 100 * outcomes[outcome] / len(judged) for outcome in ("win", "loss", "tie")},
        "p_value": float(binomtest(sum(decided), len(decided)).pvalue) if decided else 1.0,
        "errors": [{kind: 100 * errors[n, kind] / len(judged) for kind in ERRORS} for n in (0, 1)],
    }


def _judgments(name: str, sheet: Sheet, sides: Mapping[str, str]) -> Iterator[Judgment]:
    for where, row in filled_rows(name, sheet, [VERDICT, *ERROR_COLUMNS.values()], sides):
        item, verdict = row[ITEM], row[VERDICT]
        for column in ERROR_COLUMNS.values():
            if row[column] not in MARKS:
                raise InputError(f"{where}: {column!r} has {row[column]!r}. Write x or nothing.")
        marked = [error for error, column in ERROR_COLUMNS.items() if MARKS[row[column]]]
        if verdict not in ("a", "b", "tie"):
            raise InputError(f"{where}: {VERDICT!r} has {verdict!r}. Write A, B or tie.")
        outcome = "tie" if verdict == "tie" else "win" if verdict.upper() == sides[item] else "loss"
        yield Judgment(item, outcome, [(int(side != sides[item]), kind) for side, kind in marked])
