"""How summaries are scored."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from dialsumm.config.section import Listed, Section

Metric = Literal["rouge", "bleu", "bertscore", "moverscore", "names"]
Metrics = Annotated[list[Metric], Listed, Field(min_length=1)]


class EvalSettings(Section):
    split: Literal["test", "validation"] = "test"
    renamed: bool = False
    metrics: Metrics = Field(default=["rouge", "bleu", "bertscore", "moverscore"])
    protocol: Literal["auto", "english", "chinese", "multilingual", "py-rouge"] = "auto"
    multi_reference: Literal["mean", "max", "first"] = "mean"
    bertscore_model: str | None = None
    bertscore_layer: PositiveInt | None = None
    moverscore_model: str | None = None
    moverscore_formula: Literal["inverse", "linear"] = "inverse"
