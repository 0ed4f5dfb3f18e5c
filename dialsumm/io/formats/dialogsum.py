"""The Hub's copy of DialogSum has a row for each reference: test_0_1, test_0_2 and test_0_3."""

import re
from collections.abc import Iterable
from dataclasses import replace

from dialsumm.dialogue import FINAL, Dialogue

_ROW = re.compile(r"(test_\d+)_\d")


def join_references(rows: Iterable[Dialogue]) -> list[Dialogue]:
    """Such rows become one dialogue if their turns are the same. All others stay as they are."""
    groups: dict[object, list[Dialogue]] = {}
    for number, row in enumerate(rows):
        match = _ROW.fullmatch(row.id) if row.turns and list(row.summaries) == [FINAL] else None
        groups.setdefault((match[1], row.turns) if match else number, []).append(row)
    return list(map(_joined, groups.values()))


def _joined(rows: list[Dialogue]) -> Dialogue:
    if len(rows) == 1:
        return rows[0]
    references = tuple(text for row in rows for text in row.references)
    return replace(rows[0], id=rows[0].id.rpartition("_")[0], summaries={FINAL: references})
