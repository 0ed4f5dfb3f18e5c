"""Between dialogues and tokens: what every kind of vocabulary has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from dialsumm.config.section import Language
from dialsumm.data.tokens import FIRST_TURN, Source
from dialsumm.dialogue import AGENT, FINAL, USER, Dialogue

CHINESE_ROLES = {USER: "用户", AGENT: "客服", FINAL: "对话"}

Tokenized = tuple[np.ndarray, np.ndarray, tuple[str, ...]]  # a source's ids, segments, unknown


def role_prompt(role: str, language: Language) -> str:
    """Ordinary text, so that any name can be a role (RAC, section 2.2)."""
    if language == "zh":
        return f"[{CHINESE_ROLES.get(role, role)}摘要]"
    return f"[{role[:1].upper()}{role[1:]} Summary]"


class Tokenizer(ABC):
    prompts: Language | None  # the language of the role prompts, if the model reads any
    prefix = ""  # in their place, if it reads none

    def sources(self, requests: Sequence[tuple[Dialogue, str]]) -> list[Source]:
        """Each dialogue, whole, under the prompt for its role."""
        layouts = [
            [
                role_prompt(role, self.prompts) if self.prompts else self.prefix,
                *map(str, dialogue.turns),
            ]
            for dialogue, role in requests
        ]
        sources, tokenized = [], self.tokenize(layouts)
        for (dialogue, _), (ids, segments, unknown) in zip(requests, tokenized, strict=True):
            by_user = np.array(
                [False] * FIRST_TURN + [each.role == USER for each in dialogue.turns]
            )
            sources.append(Source(ids, segments, by_user[segments], unknown))
        return sources

    def learn_prompts(self, roles: Sequence[str], dialogues: Sequence[Dialogue]) -> None:  # noqa: B027
        """Before training goes on with these roles. Subword pieces can spell any prompt already."""

    @abstractmethod
    def tokenize(self, layouts: Sequence[list[str]]) -> Iterable[Tokenized]:
        """A layout is the prompt, which may be empty, and then each turn."""

    @abstractmethod
    def targets(self, summaries: Sequence[str], sources: Sequence[Source]) -> list[np.ndarray]:
        """Each summary as a decoder should write it from that source, end token included."""

    @abstractmethod
    def decode(self, ids: Sequence[int], source: Source) -> str:
        """One line of text."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...
