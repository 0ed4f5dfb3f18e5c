"""Which dialogues a run reads."""

from typing import TYPE_CHECKING, Annotated, cast

from pydantic import Field, PositiveInt, StringConstraints, create_model

from dialsumm.config.reading import OPTIONS, Options
from dialsumm.config.section import Language, Listed, Section

Role = Annotated[str, StringConstraints(pattern=r"^[^/\\.][^/\\]*$")]  # it names files
Roles = Annotated[list[Role], Listed, Field(min_length=1)]


class _DataChoice(Section):
    name: str = "custom"
    path: str | None = None
    train: str | None = None
    validation: str | None = None
    test: str | None = None
    roles: Roles = Field(default=["final"])
    language: Language = "en"
    max_train: PositiveInt | None = None
    max_eval: PositiveInt | None = None
    max_source_tokens: int = Field(default=1024, ge=16)
    max_target_tokens: int = Field(default=256, ge=4)


if TYPE_CHECKING:
    _WithOptions = _DataChoice
else:
    _fields = {name: (kind, None) for name, kind in OPTIONS.items()}
    _WithOptions = create_model("WithOptions", __base__=_DataChoice, **_fields)


class DataSettings(_WithOptions):
    """The choice of data, and a key for each of the reading options."""

    @property
    def files(self) -> dict[str, str]:
        """The splits that are named one by one."""
        return self.model_dump(include={"train", "validation", "test"}, exclude_none=True)

    @property
    def options(self) -> Options:
        return cast(Options, self.model_dump(include=set(OPTIONS)))
