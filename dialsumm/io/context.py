"""What every format's reader is given, and what it hands back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.io.tables.columns import Columns


class Row(NamedTuple):
    place: str  # such as "line 3"
    cells: Mapping[str, Any]


class Entry(NamedTuple):
    dialogue: Dialogue
    split: str | None = None


@dataclass(frozen=True)
class Context:
    """The reading of one file."""

    origin: str  # the file, as messages name it
    name: str  # the id of a file that is one dialogue
    among_others: bool  # whether ids must tell it from other files
    columns: Columns
    sheet: str | None
    report: Callable[[str], None]  # takes each part that is left out
    for_summaries: bool = False  # whether only summaries are sought in it

    def skip(self, place: str, reason: str) -> None:
        self.report(f"{self.origin}, {place}: {reason}")

    def error(self, problem: object, place: str = "") -> UserError:
        return UserError(f"{self.origin}{place and ', '}{place}: {problem}")

    def numbered(self, number: int) -> str:
        """The id of a dialogue that has none."""
        return f"{self.name}/{number}" if self.among_others else str(number)
