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

BACKBONE_SECTIONS = ("pgn", "bertabs")


def _listed(value: Any) -> Any:
    """Accept `a,b` for a list, and drop repeats."""
    items = [item.strip() for item in value.split(",")] if isinstance(value, str) else value
    return list(dict.fromkeys(map(str, items))) if isinstance(items, list) else items


Language = Literal["en", "zh"]
Metric = Literal["rouge", "bleu", "bertscore", "moverscore", "names"]
Probability = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(ge=0, le=1)]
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
    backbone: str = "bart"
    pretrained: str | None = None
    dropout: Probability | None = None


class PgnSettings(Section):
    vocabulary: int = Field(default=10_000, ge=16)
    embedding: PositiveInt = 200
    hidden: PositiveInt = 256
    vectors: str | None = None
    coverage_from: Share = 0.75
    coverage_weight: NonNegativeFloat = 1.0


class BertAbsSettings(Section):
    layers: PositiveInt = 6
    heads: PositiveInt = 8
    ffn: PositiveInt = 2048
    dropout: Probability = 0.2


class InteractionSettings(Section):
    divergence_weight: NonNegativeFloat = 0.25
    divergence_from: Share = 0.25


class RacSettings(Section):
    lambda_: Share = Field(default=0.5, alias="lambda")
    weights: Literal["both", "centrality", "relevance", "uniform"] = "both"
    renormalize: bool = False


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
    max_tokens: int = Field(default=100, ge=2, le=4096)
    min_tokens: NonNegativeInt = 0
    length_penalty: float = Field(default=1.0, ge=-10, le=10)
    length_form: Literal["power", "gnmt"] = "power"
    no_repeat_ngram: NonNegativeInt = 0
    precision: Precision = "auto"
    batch_tokens: PositiveInt | None = None

    @model_validator(mode="after")
    def _can_end(self) -> Self:
        if self.min_tokens >= self.max_tokens:
            raise ValueError("decode.min_tokens must be below decode.max_tokens")
        return self

    def penalty(self, length: int) -> float:
        """What a finished hypothesis's log-probability is divided by."""
        return ((5 + length) / 6 if self.length_form == "gnmt" else length) ** self.length_penalty


class EvalSettings(Section):
    metrics: Metrics = ["rouge", "bleu", "bertscore", "moverscore"]
    bertscore_model: str | None = None
    moverscore_model: str | None = None


class System(Section):
    """The sections that describe a summarizer. A recipe has them, and so does a saved model."""

    model: ModelSettings = ModelSettings()
    pgn: PgnSettings | None = None
    bertabs: BertAbsSettings | None = None
    rac: RacSettings | None = None
    both: InteractionSettings | None = None
    decode: DecodeSettings = DecodeSettings()

    @model_validator(mode="before")
    @classmethod
    def _give_the_backbone_its_section(cls, tree: Any) -> Any:
        model = tree.get("model") if isinstance(tree, dict) else None
        backbone = model.get("backbone") if isinstance(model, dict) else None
        if backbone in BACKBONE_SECTIONS and tree.get(backbone) is None:
            return {**tree, backbone: {}}
        return tree

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        for name in BACKBONE_SECTIONS:
            if getattr(self, name) and self.model.backbone != name:
                raise ValueError(f"the {name} section needs model.backbone={name}")
        if self.rac and self.both:
            raise ValueError(
                "choose rac or both: one has a prompt, the other a decoder, for a role"
            )
        return self
