"""The summaries that a split asks for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dialsumm.dialogue import Dialogue
from dialsumm.errors import UserError
from dialsumm.limits import check_speakers


class Task(NamedTuple):
    dialogue: Dialogue
    role: str

    @property
    def references(self) -> tuple[str, ...]:
        return self.dialogue.summaries[self.role]


def tasks_for(dialogues: Sequence[Dialogue], entry: str) -> list[Task]:
    """For an entry of `data.roles`: every summary that has a reference."""
    return [
        Task(dialogue, role)
        for dialogue in dialogues
        for role in dialogue.expand(entry)
        if role in dialogue.summaries
    ]


def check_roles(splits: Mapping[str, Sequence[Dialogue]], roles: Sequence[str]) -> None:
    for split, dialogues in splits.items():
        for entry in roles:
            for dialogue in dialogues:
                check_speakers(dialogue.id, len(tasks_for([dialogue], entry)))
            if not tasks_for(dialogues, entry):
                found = dict.fromkeys(role for each in dialogues for role in each.summaries)
                if not found:
                    raise UserError(
                        f"The {split} dialogues have no summaries. Set data.summaries to a table "
                        "of them, or data.columns=summary=COLUMN. `dialsumm summarize` needs none."
                    )
                raise UserError(
                    f"None of the {len(dialogues)} {split} dialogues has a {entry} summary. Set "
                    f"data.roles to roles that they have ({', '.join(list(found)[:8])})."
                )
