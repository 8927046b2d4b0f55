"""The pipeline options that a JSON request may set."""

from typing import Annotated, Any, Self, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from modeling_craspell.schema import CorrectionOptions, validate_options

MAX_TERM_CHARACTERS = 100

Text = Annotated[str, Field(min_length=0)]  # a constraint makes pydantic reject lone surrogates

_FIELDS: dict[str, Any] = {name: (hint | None, None) for name, hint in get_type_hints(CorrectionOptions).items()}
_CorrectionFields: type[BaseModel] = create_model("CorrectionFields", **_FIELDS)


class RequestOptions(_CorrectionFields):  # type: ignore[valid-type, misc]
    """An absent option has the value that the server was started with."""

    model_config = ConfigDict(extra="forbid")

    protect: list[Annotated[str, Field(max_length=MAX_TERM_CHARACTERS)]] = Field(
        [], description="Terms that are never changed, in addition to the server's."
    )

    @model_validator(mode="after")
    def validate_pipeline_options(self) -> Self:
        self.to_pipeline_options()
        return self

    def to_pipeline_options(self) -> dict[str, Any]:
        return {**validate_options(dict(self)), "protect": self.protect}
