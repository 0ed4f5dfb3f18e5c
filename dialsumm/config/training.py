"""How a network is trained."""

from typing import Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from dialsumm.config.section import Probability, Section
from dialsumm.hardware import Precision


class TrainSettings(Section):
    epochs: int = Field(default=5, ge=1, le=10_000)
    max_steps: int | None = Field(default=None, ge=1, le=1_000_000)
    batch_size: PositiveInt | None = 16
    batch_tokens: PositiveInt | None = None
    micro_batch_tokens: PositiveInt | None = None
    optimizer: Literal["adamw", "adagrad"] = "adamw"
    lr: PositiveFloat = 3e-5
    new_lr: PositiveFloat | None = None
    schedule: Literal["linear", "inverse_sqrt", "constant"] = "linear"
    warmup_steps: NonNegativeInt = 0
    weight_decay: NonNegativeFloat = 0.0
    max_grad_norm: PositiveFloat = 1.0
    label_smoothing: Probability = 0.0
    r_drop: NonNegativeFloat = 0.0
    precision: Precision = "auto"
    validate_every: PositiveInt | None = None
    patience: PositiveInt | None = None
    keep_best: PositiveInt = 1
    log_every: PositiveInt = 10
    checkpoint_minutes: NonNegativeFloat = 5.0

    @model_validator(mode="after")
    def _has_a_batch(self) -> Self:
        if not (self.batch_size or self.batch_tokens):
            raise ValueError("set train.batch_size or train.batch_tokens")
        return self

    @property
    def copies(self) -> int:
        """Of each example in a pass. R-Drop compares two, under different dropout."""
        return 2 if self.r_drop else 1
