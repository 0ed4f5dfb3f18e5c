"""What all sections share: strictness, and the kinds of value."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _listed(value: Any) -> Any:
    """Accept `a,b` for a list, and drop repeats."""
    lone = isinstance(value, str | int | float)
    items = [item.strip() for item in str(value).split(",")] if lone else value
    return list(dict.fromkeys(map(str, items))) if isinstance(items, list) else items


Listed = BeforeValidator(_listed)
Language = Literal["en", "zh"]
Probability = Annotated[float, Field(ge=0, lt=1)]
Proportion = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
        str_min_length=1,
    )
