"""What a format is given to read a file with, and what it hands back."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError, first_line
from dialsumm.io.tables.cells import BadRow
from dialsumm.io.tables.columns import Columns
from dialsumm.io.tables.table import Table
from dialsumm.text import tidy


class SplitDialogue(NamedTuple):
    dialogue: Dialogue
    split: str | None = None  # if its source says


Content = Table | Iterable[SplitDialogue]  # a table's columns are yet to be understood
Read = Callable[[], Content]  # a file is opened only when its turn comes


@dataclass(frozen=True)
class Context:
    """The user's options, and the file that is being read."""

    columns: Columns
    encoding: str | None
    sheet: str | None
    report: Callable[[str], None]  # takes each part that is left out
    skip_bad_rows: bool = False
    origin: str = ""  # the file, as messages name it
    name: str = ""  # the id of a file that is one dialogue
    among_others: bool = False  # whether ids must tell it from other files
    for_summaries: bool = False  # whether only summaries are sought in it

    def of(self, origin: str, name: str = "", among_others: bool = False) -> "Context":
        return replace(self, origin=origin, name=tidy(name), among_others=among_others)

    def skip(self, place: str, reason: str) -> None:
        self.report(f"{self.origin}, {place}: {reason}")

    def misfit(self, place: str, reason: object) -> None:
        """A row whose words would be lost."""
        if not self.skip_bad_rows:
            force = "--skip-bad-rows (data.skip_bad_rows=true in a recipe)"
            raise self.error(f"{reason}. To leave out such rows, give {force}.", place)
        self.skip(place, str(reason))

    def error(self, problem: object, place: str = "") -> UserError:
        return UserError(f"{self.origin}{place and ', '}{place}: {problem}")

    @contextmanager
    def locating(self, place: str = "") -> Iterator[None]:
        """Round work whose errors do not know the file."""
        try:
            yield
        except BadRow as error:
            self.misfit(place, error)
        except UserError as error:
            raise self.error(error, place) from error

    @contextmanager
    def refusing(self, errors: tuple[type[Exception], ...], problem: str) -> Iterator[None]:
        """Round a library's work on the file. `{}` in the problem stands for what it says."""
        try:
            yield
        except errors as error:
            raise self.error(problem.format(first_line(error))) from error

    def numbered(self, number: int) -> str:
        """The id of a dialogue that has none."""
        return f"{self.name}/{number}" if self.among_others else str(number)
