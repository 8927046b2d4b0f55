"""A finding with its position and context: all that a report needs, in a form that JSON can store."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import TypedDict

from wcwidth import width

from craspell.proofreading.documents import Document
from craspell.terminal import replace_control_characters
from modeling_craspell.schema import Edit

_CONTEXT_LENGTH = 30  # characters on each side
_LINE_END = re.compile(r"\r\n?|\n")


class Excerpt(TypedDict):
    before: str
    text: str
    after: str


class Position(TypedDict):
    """`line` and `column` start at 1. `part` and `page` are as in `craspell.office.Location`, or `None` in text."""

    part: str | None
    page: int | None
    line: int
    column: int


class Diagnostic(TypedDict):
    """`edit` indexes the prose. `start`, `end` and `replacement` are the same change in the source."""

    edit: Edit
    start: int
    end: int
    replacement: str
    start_position: Position
    end_position: Position
    source_excerpt: Excerpt
    prose_excerpt: Excerpt


def has_fix(edit: Edit) -> bool:
    return edit["replacement"] != edit["original"]


def create_diagnostics(document: Document, edits: Iterable[Edit]) -> list[Diagnostic]:
    findings = list(document.prose.locate_edits(edits))
    if not findings:
        return []
    source_text, prose_text = document.prose.source, document.prose.text
    line_starts = [0, *(line_end.end() for line_end in _LINE_END.finditer(source_text))]

    def get_position(offset: int) -> Position:
        if document.is_office_document:
            location = document.office_document.get_location(offset)
            return Position(part=location.part, page=location.page, line=location.line, column=location.column)
        line = bisect_right(line_starts, offset)
        return Position(part=None, page=None, line=line, column=offset - line_starts[line - 1] + 1)

    return [
        Diagnostic(
            edit=finding.edit,
            start=finding.splice.start,
            end=finding.splice.end,
            replacement=finding.splice.replacement,
            start_position=get_position(finding.splice.start),
            end_position=get_position(finding.splice.end),
            source_excerpt=_extract_excerpt(source_text, finding.splice.start, finding.splice.end),
            prose_excerpt=_extract_excerpt(prose_text, finding.edit["start"], finding.edit["end"]),
        )
        for finding in findings
    ]


def _extract_excerpt(text: str, start: int, end: int) -> Excerpt:
    """Return `text[start:end]` with its context, within the line of `start`."""
    before = _LINE_END.split(text[max(start - _CONTEXT_LENGTH - 1, 0) : start])[-1]
    rest = _LINE_END.split(text[start : end + _CONTEXT_LENGTH + 1])[0]
    after = rest[end - start :]
    return Excerpt(
        before="..." + before[1:] if len(before) > _CONTEXT_LENGTH else before,
        text=rest[: end - start],
        after=after[:-1] + "..." if len(after) > _CONTEXT_LENGTH else after,
    )


def format_position(position: Position, file_type: str) -> str:
    """Format a position in an office document."""
    unit = "line" if file_type == "pdf" else "paragraph"
    return f"{position['part']}, {unit} {position['line']}, column {position['column']}"


def format_edit(edit: Edit) -> str:
    if not has_fix(edit):
        return f"{edit['original']}: {edit.get('message', '')}"
    change = f"{edit['original'] or '(missing)'} -> {edit['replacement'] or '(delete)'} ({edit['score']:.2f})"
    return f"{change} {edit['message']}" if "message" in edit else change


def format_diagnostic(diagnostic: Diagnostic, name: str, file_type: str) -> str:
    """Return a heading, the source line and a line of carets."""
    position, excerpt = diagnostic["start_position"], diagnostic["source_excerpt"]
    label = f" {format_position(position, file_type)}" if position["part"] else "{line}:{column}".format(**position)
    heading, before, text, after = map(
        replace_control_characters,
        (f"{name}:{label}: {format_edit(diagnostic['edit'])}", excerpt["before"], excerpt["text"], excerpt["after"]),
    )
    return f"{heading}\n  {before}{text}{after}\n  {' ' * width(before)}{'^' * max(width(text), 1)}"
