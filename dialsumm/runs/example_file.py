"""A run's predictions/examples.json: the test dialogues and references, for showing."""

from typing import Self

from pydantic import BaseModel, model_validator

from dialsumm import storage
from dialsumm_eval.leaderboard import ShownExample

FILE = "examples.json"


class _Dialogue(BaseModel):
    id: str
    turns: list[tuple[str, str]]  # speaker and text
    summaries: dict[str, list[str]]
    rewritten: dict[int, str]  # the turns that the model read in other words, by index
    weights: dict[str, list[float]]  # RAC's, by role, on each turn that the model read


class ExampleFile(storage.Record):
    format: int = storage.FORMAT
    dialogues: list[_Dialogue]
    order: dict[str, list[tuple[int, str]]]  # by entry of data.roles: each dialogue and role

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for number, role in (pair for pairs in self.order.values() for pair in pairs):
            if not (0 <= number < len(self.dialogues) and role in self.dialogues[number].summaries):
                raise ValueError("an example has no reference")
        return self

    def examples(self, entry: str) -> list[ShownExample]:
        found = []
        for number, role in self.order.get(entry, []):
            each, speaker = self.dialogues[number], role * (role != entry)
            shown = each.summaries[role], each.turns, each.rewritten, each.weights
            found.append(ShownExample(each.id, *shown, speaker))
        return found
