"""Dialogues, their turns and their summaries by role."""

from collections.abc import Mapping
from dataclasses import dataclass, field

FINAL = "final"  # the role of the whole dialogue's summary
USER = "user"
AGENT = "agent"
SPEAKERS = "speakers"  # in a list of roles, stands for each speaker by name


@dataclass(frozen=True, slots=True)
class Turn:
    speaker: str  # as shown in the text; empty where nobody is named
    role: str
    text: str

    def __str__(self) -> str:
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


@dataclass(frozen=True, slots=True)
class Dialogue:
    id: str
    turns: tuple[Turn, ...]
    summaries: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return "\n".join(map(str, self.turns))

    @property
    def speakers(self) -> list[str]:
        """In order of their first turn."""
        return list(dict.fromkeys(turn.speaker for turn in self.turns if turn.speaker))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each turn's speaker and text, as `dialsumm_eval` takes a dialogue."""
        return [(turn.speaker, turn.text) for turn in self.turns]

    @property
    def references(self) -> list[str]:
        """Every summary, of every role."""
        return [text for texts in self.summaries.values() for text in texts]

    def expand(self, role: str) -> list[str]:
        """The roles that an entry in a list of roles stands for here."""
        return self.speakers if role == SPEAKERS else [role]
