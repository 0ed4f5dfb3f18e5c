"""Which results may be ranked together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

LOWER_IS_BETTER = {"name_invented"}


@dataclass(frozen=True)
class Entry:
    """One system's scores for one role."""

    system: str
    run: str
    dataset: str
    role: str
    test_set: str  # a digest of the examples
    count: int
    scores: Mapping[str, float]
    signatures: Mapping[str, str]  # by metric
    checkpoints: int  # that the scores are the mean of
    steps: int
    seconds: float  # of training

    @property
    def label(self) -> str:
        """The system, and the run where its name adds something."""
        named_alike = f"/{self.system}".endswith(f"/{self.run}")
        return self.system if named_alike else f"{self.system} ({self.run})"


@dataclass
class Board:
    """Entries on the same examples, with each metric measured in one way. Best first."""

    entries: list[Entry]

    @property
    def title(self) -> str:
        first = self.entries[0]
        return f"{first.dataset}, {first.role} summaries ({first.count} test examples)"

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for entry in self.entries for name in entry.scores))

    @property
    def signatures(self) -> dict[str, str]:
        return {name: text for entry in self.entries for name, text in entry.signatures.items()}

    def accepts(self, entry: Entry) -> bool:
        known = self.signatures
        return all(known.get(metric, text) == text for metric, text in entry.signatures.items())

    def best(self, column: str) -> float:
        choose = min if column in LOWER_IS_BETTER else max
        return choose(entry.scores[column] for entry in self.entries if column in entry.scores)


def arrange(entries: Iterable[Entry]) -> list[Board]:
    boards: dict[tuple[str, str, str], list[Board]] = defaultdict(list)
    for entry in entries:
        candidates = boards[entry.dataset, entry.role, entry.test_set]
        if board := next((board for board in candidates if board.accepts(entry)), None):
            board.entries.append(entry)
        else:
            candidates.append(Board([entry]))

    arranged = [board for candidates in boards.values() for board in candidates]
    for board in arranged:
        leading = board.columns[0]
        board.entries.sort(key=lambda entry: -entry.scores.get(leading, -1))
    return sorted(arranged, key=lambda board: board.entries[0].dataset)
