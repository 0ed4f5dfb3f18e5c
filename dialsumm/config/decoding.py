"""How summaries are searched for."""

from itertools import product
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from dialsumm.config.section import Listed, Section
from dialsumm.hardware import DecodePrecision

MOST_SEARCHES = 100

BeamCount = Annotated[int, Field(ge=1, le=64)]
Penalty = Annotated[float, Field(ge=-10, le=10)]


class DecodeSettings(Section):
    beams: BeamCount = 4
    max_tokens: int = Field(default=100, ge=2, le=4096)
    min_tokens: NonNegativeInt = 0
    length_penalty: Penalty = 1.0
    length_form: Literal["power", "gnmt"] = "power"
    early_stopping: bool = False
    no_repeat_ngram: NonNegativeInt = 0
    precision: DecodePrecision = "auto"
    batch_tokens: PositiveInt | None = None

    @model_validator(mode="after")
    def _can_end(self) -> Self:
        if self.min_tokens >= self.max_tokens:
            raise ValueError("decode.min_tokens must be below decode.max_tokens")
        return self

    def penalty(self, length: int) -> float:
        """What a finished hypothesis's log-probability is divided by."""
        return ((5 + length) / 6 if self.length_form == "gnmt" else length) ** self.length_penalty


# For a model from elsewhere, whose summaries may be longer than a recipe's, and may loop.
FOREIGN = DecodeSettings(max_tokens=256, no_repeat_ngram=3)


class TuneSettings(Section):
    """Values of `decode` keys, to be tried on the validation set once training is over."""

    beams: Annotated[list[BeamCount], Listed] | None = None
    length_penalty: Annotated[list[Penalty], Listed] | None = None
    min_tokens: Annotated[list[NonNegativeInt], Listed] | None = None
    no_repeat_ngram: Annotated[list[NonNegativeInt], Listed] | None = None

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if (count := prod(map(len, self._axes.values()))) > MOST_SEARCHES:
            raise ValueError(f"tune asks for {count} searches, and the limit is {MOST_SEARCHES}")
        return self

    @property
    def grid(self) -> list[dict[str, Any]]:
        """Every combination."""
        axes = self._axes
        return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]

    @property
    def _axes(self) -> dict[str, list[Any]]:
        return {key: list(dict.fromkeys(values)) for key, values in self if values}
