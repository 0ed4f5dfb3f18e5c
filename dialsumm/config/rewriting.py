"""ReWriteSum's two ways to edit a dialogue, and the network behind the first."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints

from dialsumm.config.section import Listed, Probability, Proportion, Section

ResolverName = Literal["fastcoref", "structure"]
Connective = Annotated[str, StringConstraints(pattern=r"^('?\w+|,)$", to_lower=True)]


class CorefSettings(Section):
    """Coreference data augmentation (ReWriteSum, section 3.3)."""

    resolver: ResolverName = "fastcoref"
    model: str = "biu-nlp/f-coref"
    threshold_many: Proportion = 0.5
    threshold_few: Proportion = 0.8
    many_pronouns: PositiveInt = 5
    same_copy: bool = False


class RewriterSettings(Section):
    """The defaults suit pairs made from chats. The public sets' recipes have RUN's sizes."""

    vocabulary: int = Field(default=6000, ge=16)
    embedding: PositiveInt = 100
    vectors: str | None = None
    hidden: PositiveInt = 64
    channels: int = Field(default=16, ge=4)
    context_words: int = Field(default=128, ge=1, le=256)
    turn_words: int = Field(default=63, ge=1, le=127)
    connectives: Annotated[list[Connective], Listed] = Field(
        default=["the", "'s", "my", "your", ","]
    )
    class_weights: list[PositiveFloat] = Field(default=[0.3, 1.0, 1.0], min_length=3, max_length=3)
    pieces: PositiveInt = 1
    agreement: bool | None = None
    min_precision: Probability = 0.88


class IurSettings(Section):
    """Incomplete utterance rewriting (ReWriteSum, section 3.2)."""

    model: str | None = None
    threshold: Proportion | None = None
    epochs: PositiveInt | None = None
    network: RewriterSettings = RewriterSettings()
