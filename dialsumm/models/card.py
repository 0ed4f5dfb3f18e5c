"""What a model's weights do not say: how it reads, what it writes, and how it searches."""

from pathlib import Path
from typing import Any, Self

from dialsumm import storage
from dialsumm.config.section import Language
from dialsumm.config.system import SystemSettings
from dialsumm.dialogue import FINAL
from dialsumm.errors import UserError

CARD_FILE = "dialsumm.json"


class Card(SystemSettings, storage.Record):
    roles: tuple[str, ...] = (FINAL,)
    language: Language = "en"
    max_source_tokens: int = 1024
    prefix: str | None = None  # what a model from elsewhere expects before a text, such as T5

    @classmethod
    def of(cls, name: str | None) -> Self | None:
        """The card in a model's folder, if it is one that dialsumm wrote."""
        if name is None or not (path := Path(name) / CARD_FILE).exists():
            return None
        return cls.read(path)

    def save(self, folder: Path) -> None:
        paths: dict[str, Any] = {  # of the machine that trained it
            "model": {"pretrained"},
            "pgn": {"vectors"},
            "iur": {"model": True, "network": {"vectors"}},
            "coref": {"model"}
            if self.coref and Path(self.coref.model).expanduser().is_dir()
            else set(),
        }
        storage.write_record(folder / CARD_FILE, self.model_dump(exclude=paths))

    @property
    def prompts(self) -> Language | None:
        """The language of the role prompts, which come with RAC."""
        return self.language if self.rac else None

    def has_weights_for(self, other: "Card") -> bool:
        """Whether a model of the other card can go on from this one's weights, all of them."""
        alike = (self.model.backbone, not self.both) == (other.model.backbone, not other.both)
        return alike and bool(self.salience or not other.salience)

    def within(self, positions: int) -> Self:
        """With no length beyond what a network has positions for."""
        if self.decode.min_tokens >= positions:
            raise UserError(f"decode.min_tokens must be below the model's {positions} positions.")
        longest = min(self.decode.max_tokens, positions)
        decode = self.decode.model_copy(update={"max_tokens": longest})
        limit = min(self.max_source_tokens, positions)
        return self.model_copy(update={"max_source_tokens": limit, "decode": decode})
