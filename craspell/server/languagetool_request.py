"""Parses a LanguageTool check request, as LanguageTool's `LanguageToolHttpHandler` and `ServerTools` do."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from pydantic import BaseModel, Field, ValidationError

from craspell.formats.prose import Finding, Prose
from craspell.server.limits import MAX_REQUEST_BYTES
from modeling_craspell.schema import Edit

_MAX_PARAMETER_COUNT = 1000
_SOFT_LINE_BREAK = re.compile(r"[ \t]*(?:\r\n|\r|\n)[ \t>]*")


class CheckParameters(BaseModel):
    """LanguageTool's other parameters are accepted, and have no effect."""

    language: str = Field(description="`auto`, or a code that starts with `zh`.", examples=["zh-CN"])
    text: str | None = Field(None, examples=["今天天汽很好"])
    data: str = Field("", description='JSON: `{"annotation": [{"text"}, {"markup", "interpretAs"}]}`')
    mode: Literal["all", "allButTextLevelOnly", "textLevelOnly", "batch"] = "all"
    enabledRules: str = ""
    enabledCategories: str = ""
    disabledRules: str = ""
    disabledCategories: str = ""
    enabledOnly: bool = False

    def is_rule_enabled(self, ids: Iterable[str], by_default: bool) -> bool:
        """Return whether to run the rule that has these rule and category `ids`."""
        enabled, disabled = (
            {name.strip() for name in f"{rules},{categories}".split(",")}.intersection(ids)
            for rules, categories in (
                (self.enabledRules, self.enabledCategories),
                (self.disabledRules, self.disabledCategories),
            )
        )
        # Clients send one request for each mode and join the matches, so only one mode may return them.
        return self.mode != "textLevelOnly" and not disabled and (bool(enabled) or by_default and not self.enabledOnly)


class _AnnotationPart(BaseModel):
    text: str = ""
    markup: str = ""
    interpretAs: str = ""


class _AnnotatedText(BaseModel):
    text: str | None = None
    annotation: list[_AnnotationPart] | None = None


async def read_parameters(request: Request) -> CheckParameters:
    """Read the body and then the query string, which overrides it."""
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        values = dict(await request.form(max_files=0, max_part_size=MAX_REQUEST_BYTES))
    else:
        values = {**_parse_form(await request.body())}
    try:
        parameters = CheckParameters.model_validate(values | _parse_form(request.scope["query_string"]))
    except ValidationError as error:
        problem = error.errors()[0]
        raise HTTPException(400, f"`{problem['loc'][0]}` is invalid: {problem['msg']}.") from error
    if not re.fullmatch(r"auto|zh([-_].*)?", parameters.language, re.IGNORECASE):
        raise HTTPException(400, f"`language` must be auto, zh-CN or zh-TW, but got {parameters.language!r}.")
    return parameters


def _parse_form(form: bytes) -> dict[str, str]:
    # Starlette's parser decodes bytes that are not percent-encoded as Latin-1, and LanguageTool's as UTF-8.
    try:
        fields = parse_qsl(form.decode(), keep_blank_values=True, errors="strict", max_num_fields=_MAX_PARAMETER_COUNT)
    except ValueError as error:
        raise HTTPException(400, f"The parameters must be a URL-encoded form in UTF-8: {error}.") from error
    return dict(fields)


class PlainText:
    """The `text` of a request without its markup, and the mapping back to the client's `source`."""

    def __init__(self, parameters: CheckParameters) -> None:
        parts = _parse_parts(parameters)
        self.source = "".join(part.text + part.markup for part in parts)
        self._prose = Prose(self.source)
        offset = 0
        for part in parts:
            self._prose.add_source(offset, offset + len(part.text))
            self._prose.add_context(_interpret_markup(part))
            offset += len(part.text) + len(part.markup)
        self.text = self._prose.text

    def map_to_source(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Map `findings` from `text` to `source`. One whose fix would damage the markup loses its fix."""
        for finding in findings:
            start, end, replacement = finding.splice
            original = self.text[start:end]
            edit: Edit = {**finding.edit, "start": start, "end": end, "original": original, "replacement": replacement}
            yield from self._prose.locate_edits([edit])


def _parse_parts(parameters: CheckParameters) -> list[_AnnotationPart]:
    if parameters.text and parameters.data:
        raise HTTPException(400, "Set either `text` or `data`, but not both.")
    try:
        data = _AnnotatedText(text=parameters.text)
        if parameters.data:
            data = _AnnotatedText.model_validate_json(parameters.data)
    except ValidationError as error:
        raise HTTPException(400, f"`data` must be annotated text: {error.errors()[0]['msg']}.") from error
    if data.annotation is not None:
        return data.annotation
    if data.text is None:
        raise HTTPException(400, "Set `text`, or `data` with `text` or `annotation`.")
    return [_AnnotationPart(text=data.text)]


def _interpret_markup(part: _AnnotationPart) -> str:
    """Return the markup's text for the plain text reader, which joins wrapped lines but never joins paragraphs."""
    if part.interpretAs == " " and _SOFT_LINE_BREAK.fullmatch(part.markup):
        return "\n"  # a space would split a Chinese word
    return part.interpretAs.replace("\n", "\n\n")
