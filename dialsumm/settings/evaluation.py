"""How summaries are scored."""

from typing import Annotated, Literal

from pydantic import (
    Field,
)

from dialsumm.settings.section import Listed, Section

Metric = Literal["rouge", "bleu", "bertscore", "moverscore", "names"]
Metrics = Annotated[list[Metric], Listed, Field(min_length=1)]


class EvalSettings(Section):
    split: Literal["test", "validation"] = "test"
    renamed: bool = False
    metrics: Metrics = Field(default=["rouge", "bleu", "bertscore", "moverscore"])
    bertscore_model: str | None = None
    moverscore_model: str | None = None
