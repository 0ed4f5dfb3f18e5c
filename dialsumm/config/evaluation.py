"""How summaries are scored."""

from typing import Annotated, Any, Literal

from pydantic import Field, create_model, field_validator

from dialsumm.config.section import Listed, Section
from dialsumm_eval import MULTI_REFERENCE, PROTOCOLS, Scorer, own_options

_OwnOptions: Any = create_model("_OwnOptions", __base__=Section, **own_options())


class EvalSettings(_OwnOptions):
    split: Literal["test", "validation"] = "test"
    renamed: bool = False
    metrics: Annotated[list[str], Listed] = Field(
        default=["rouge", "bleu", "bertscore", "moverscore"], min_length=1
    )
    protocol: Literal["auto", *PROTOCOLS] = "auto"  # type: ignore[valid-type]
    multi_reference: Literal[MULTI_REFERENCE] = "mean"  # type: ignore[valid-type]
    options: dict[str, Any] = Field(default={})  # of installed packages' metrics

    @field_validator("options", mode="before")
    @classmethod
    def _only_of_metrics(cls, options: Any) -> Any:
        """`null` clears one, or all."""
        if not isinstance(options, dict):
            return {} if options is None else options
        options = {key: value for key, value in options.items() if value is not None}
        for key in options:
            if key in {*cls.model_fields, "device", "share"}:
                mend = f"Set eval.{key}" if key in cls.model_fields else "A run chooses it"
                raise ValueError(f"eval.options is for installed metrics, not for {key}. {mend}")
        return options

    def scorer(self, **given: Any) -> Scorer:
        own = self.model_dump(exclude={"split", "renamed", "options"})
        return Scorer(**own, **given, **self.options)
