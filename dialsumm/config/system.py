"""What a summarizer is made of."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from dialsumm.config.decoding import DecodeSettings
from dialsumm.config.rewriting import CorefSettings, IurSettings, RewriterSettings
from dialsumm.config.section import Probability, Proportion, Section

ABSTRACTIVE, REWRITER = "abstractive", "rewriter"
WITHOUT_BACKBONE = ("lead3", "longest", REWRITER)  # systems that `model.backbone` can name too
BACKBONE_SECTIONS = ("pgn", "bertabs")
ADDITIONS = ("rac", "both", "iur", "coref", "salience")  # sections that a plain baseline lacks


class ModelSettings(Section):
    backbone: str = "bart"
    pretrained: str | None = None
    dropout: Probability | None = None


class PgnSettings(Section):
    vocabulary: int = Field(default=10_000, ge=16)
    embedding: PositiveInt = 200
    hidden: PositiveInt = 256
    vectors: str | None = None
    coverage_from: Proportion = 0.75
    coverage_weight: NonNegativeFloat = 1.0


class BertAbsSettings(Section):
    layers: PositiveInt = 6
    heads: PositiveInt = 8
    ffn: PositiveInt = 2048
    dropout: Probability = 0.2


class InteractionSettings(Section):
    divergence_weight: NonNegativeFloat = 0.25
    divergence_from: Proportion = 0.25


class RacSettings(Section):
    lambda_: Proportion = Field(default=0.5, alias="lambda")
    weights: Literal["both", "centrality", "relevance", "uniform"] = "both"
    renormalize: bool = False


class SalienceSettings(Section):
    weight: PositiveFloat = 0.5


class SystemSettings(Section):
    """The sections that describe a summarizer. A recipe has them, and so does a saved model."""

    system: str = ABSTRACTIVE
    model: ModelSettings = ModelSettings()
    pgn: PgnSettings | None = None
    bertabs: BertAbsSettings | None = None
    rewriter: RewriterSettings | None = None
    iur: IurSettings | None = None
    coref: CorefSettings | None = None
    rac: RacSettings | None = None
    both: InteractionSettings | None = None
    salience: SalienceSettings | None = None
    decode: DecodeSettings = DecodeSettings()

    @model_validator(mode="before")
    @classmethod
    def _give_each_part_its_section(cls, tree: Any) -> Any:
        if not isinstance(tree, dict):
            return tree
        tree = with_system(tree)
        parts = (part for part in (tree.get("system"), backbone_of(tree)) if isinstance(part, str))
        wanted = {*BACKBONE_SECTIONS, REWRITER}.intersection(parts)
        return tree | {name: {} for name in wanted if tree.get(name) is None}

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        for name in BACKBONE_SECTIONS:
            if getattr(self, name) and self.model.backbone != name:
                raise ValueError(f"the {name} section needs model.backbone={name}")
        if self.rewriter and self.system != REWRITER:
            raise ValueError(f"the rewriter section needs system={REWRITER}")
        if self.system != ABSTRACTIVE and (self.rac or self.both or self.salience):
            raise ValueError(f"{self.system} has no backbone for rac, both or salience to change")
        if self.rac and self.both:
            raise ValueError(
                "choose rac or both: one has a prompt, the other a decoder, for a role"
            )
        if self.salience and (self.both or self.model.backbone != "bart"):
            raise ValueError("salience needs model.backbone=bart, without both")
        return self


def backbone_of(tree: dict[str, Any]) -> Any:
    return tree["model"].get("backbone") if isinstance(tree.get("model"), dict) else None


def with_system(tree: dict[str, Any]) -> dict[str, Any]:
    """Recipes and cards of format 1 have no `system`, and name one in the backbone's place."""
    if (named := backbone_of(tree)) not in WITHOUT_BACKBONE:
        return tree
    return tree | {"system": named, "model": tree["model"] | {"backbone": ModelSettings().backbone}}
