"""The sections of a recipe. docs/recipes.md describes each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    model_validator,
)

from dialsumm.hardware import Precision


def _listed(value: Any) -> Any:
    """Accept `a,b` for a list, and drop repeats."""
    items = [item.strip() for item in value.split(",")] if isinstance(value, str) else value
    return list(dict.fromkeys(map(str, items))) if isinstance(items, list) else items


Language = Literal["en", "zh"]
Metric = Literal["rouge", "bleu", "bertscore", "moverscore", "names"]
Probability = Annotated[float, Field(ge=0, lt=1)]
Role = Annotated[str, StringConstraints(pattern=r"^[^/\\.][^/\\]*$")]  # it names files
Roles = Annotated[list[Role], BeforeValidator(_listed), Field(min_length=1)]
Metrics = Annotated[list[Metric], BeforeValidator(_listed), Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
        str_min_length=1,
    )


class DataSettings(Section):
    name: str = "custom"
    path: str | None = None
    roles: Roles = ["final"]
    language: Language = "en"
    max_train: PositiveInt | None = None
    max_eval: PositiveInt | None = None
    max_source_tokens: int = Field(default=1024, ge=16)
    max_target_tokens: int = Field(default=256, ge=4)


class ModelSettings(Section):
    backbone: Literal["bart"] = "bart"
    pretrained: str
    dropout: Probability | None = None


class RacSettings(Section):
    lambda_: float = Field(default=0.5, ge=0, le=1, alias="lambda")
    weights: Literal["both", "centrality", "relevance", "uniform"] = "both"
    renormalize: bool = False


class TrainSettings(Section):
    epochs: PositiveInt = 5
    max_steps: PositiveInt | None = None
    batch_size: PositiveInt | None = 16
    batch_tokens: PositiveInt | None = None
    micro_batch_tokens: PositiveInt | None = None
    lr: PositiveFloat = 3e-5
    warmup_steps: NonNegativeInt = 0
    weight_decay: NonNegativeFloat = 0.0
    max_grad_norm: PositiveFloat = 1.0
    label_smoothing: Probability = 0.0
    precision: Precision = "auto"
    validate_every: PositiveInt | None = None
    keep_best: PositiveInt = 1
    log_every: PositiveInt = 10
    checkpoint_minutes: NonNegativeFloat = 5.0

    @model_validator(mode="after")
    def _has_a_batch(self) -> Self:
        if not (self.batch_size or self.batch_tokens):
            raise ValueError("set train.batch_size or train.batch_tokens")
        return self


class DecodeSettings(Section):
    beams: int = Field(default=4, ge=1, le=64)
    max_tokens: int = Field(default=100, ge=2)
    min_tokens: NonNegativeInt = 0
    length_penalty: float = Field(default=1.0, ge=-10, le=10)
    no_repeat_ngram: NonNegativeInt = 0
    precision: Precision = "auto"
    batch_tokens: PositiveInt | None = None

    @model_validator(mode="after")
    def _can_end(self) -> Self:
        if self.min_tokens >= self.max_tokens:
            raise ValueError("decode.min_tokens must be below decode.max_tokens")
        return self


class EvalSettings(Section):
    metrics: Metrics = ["rouge", "bleu", "bertscore", "moverscore"]
    bertscore_model: str | None = None
    moverscore_model: str | None = None
