"""The output formats of `craspell check`."""

import json
import os
import re
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from craspell.proofreading.diagnostics import Diagnostic, format_diagnostic, format_edit, format_position, has_fix
from craspell.proofreading.documents import STANDARD_INPUT, Source
from craspell.proofreading.exclusions import find_repository_root
from craspell.terminal import Messages, replace_control_characters
from modeling_craspell.schema import Kind

_SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_DESCRIPTION_BY_KIND: dict[Kind, tuple[str, str]] = {
    "sound": ("音近字", "Similar sound"),
    "shape": ("形近字", "Similar shape"),
    "other": ("错别字", "Wrong character"),
    "missing": ("漏字", "Missing character"),
    "extra": ("多字", "Extra character"),
    "order": ("字序颠倒", "Swapped characters"),
    "punctuation": ("标点", "Punctuation"),
}


class FileReport(NamedTuple):
    source: Source
    diagnostics: list[Diagnostic]

    @property
    def name(self) -> str:
        return self.source.name if self.source.path else STANDARD_INPUT

    def get_repository_path(self) -> Path:
        """Return the path as CI services expect it: relative to the current repository, or else absolute."""
        if self.source.path is None:
            return Path(STANDARD_INPUT)
        path, root = self.source.path.resolve(), find_repository_root(Path.cwd()) or Path.cwd()
        return path.relative_to(root) if path.is_relative_to(root) else path

    def format_message(self, diagnostic: Diagnostic) -> str:
        """A CI service cannot show a position in an office document, so the message includes it."""
        position, message = diagnostic["start_position"], format_edit(diagnostic["edit"])
        return f"{format_position(position, self.source.file_type)}: {message}" if position["part"] else message


def format_report(report_format: str, reports: Sequence[FileReport], messages: Messages) -> str:
    formatters = {
        "text": _format_text,
        "json": _format_json,
        "github": _format_github,
        "sarif": _format_sarif,
        "html": _format_html,
    }
    return formatters[report_format](reports, messages)


def _format_text(reports: Sequence[FileReport], _: Messages) -> str:
    return "".join(
        format_diagnostic(diagnostic, report.name, report.source.file_type) + "\n"
        for report in reports
        for diagnostic in report.diagnostics
    )


def _format_json(reports: Sequence[FileReport], _: Messages) -> str:
    records = [
        {
            "path": report.name,
            **{key: value for key, value in diagnostic["start_position"].items() if value is not None},
            **diagnostic["edit"],
            "start": diagnostic["start"],
            "end": diagnostic["end"],
        }
        for report in reports
        for diagnostic in report.diagnostics
    ]
    return json.dumps(records, ensure_ascii=False, indent=2) + "\n"


def _format_github(reports: Sequence[FileReport], messages: Messages) -> str:
    lines = []
    for report in reports:
        path = report.get_repository_path().as_posix()
        for diagnostic in report.diagnostics:
            start, end = diagnostic["start_position"], diagnostic["end_position"]
            properties: dict[str, str | int] = {"file": path} if report.source.path else {}
            if report.source.path and not start["part"]:
                properties |= {"line": start["line"], "endLine": end["line"]}
                if start["line"] == end["line"]:  # GitHub rejects columns in a multi-line annotation
                    properties |= {"col": start["column"], "endColumn": end["column"]}
            properties["title"] = f"craspell ({diagnostic['edit']['kind']})"
            # The job log shows only the message.
            label = report.name if start["part"] else f"{report.name}:{start['line']}:{start['column']}"
            lines.append(_format_workflow_command(properties, f"{label}: {report.format_message(diagnostic)}"))
    lines += [_format_workflow_command({"title": "craspell"}, error) for error in messages.errors]
    return "".join(lines)


def _format_workflow_command(properties: dict[str, str | int], message: str) -> str:
    def escape_characters(pattern: str, text: str) -> str:
        return replace_control_characters(re.sub(pattern, lambda match: f"%{ord(match[0]):02X}", text))

    fields = ",".join(f"{name}={escape_characters('[%\r\n:,]', str(value))}" for name, value in properties.items())
    return f"::error {fields}::{escape_characters('[%\r\n]', message)}\n"


def _format_sarif(reports: Sequence[FileReport], messages: Messages) -> str:
    results = []
    for report in reports:
        path = report.get_repository_path()
        uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
        results += [_create_sarif_result(report, diagnostic, uri) for diagnostic in report.diagnostics]
    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, (_, text) in _DESCRIPTION_BY_KIND.items()]
    notifications = [{"level": "error", "message": _create_sarif_message(error)} for error in messages.errors]
    run = {
        "tool": {"driver": {"name": "CRASpell", "version": version("craspell"), "rules": rules}},
        "invocations": [{"executionSuccessful": not notifications, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": results,
    }
    log = {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}
    return json.dumps(log, ensure_ascii=False, indent=2) + "\n"


def _create_sarif_result(report: FileReport, diagnostic: Diagnostic, uri: str) -> dict[str, object]:
    start, end = diagnostic["start_position"], diagnostic["end_position"]
    location: dict[str, object] = {"artifactLocation": {"uri": uri}}
    result: dict[str, object] = {
        "ruleId": diagnostic["edit"]["kind"],
        "level": "warning",
        "message": _create_sarif_message(report.format_message(diagnostic)),
        "locations": [{"physicalLocation": location}],
    }
    if not start["part"]:
        location["region"] = region = {
            "startLine": start["line"],
            "startColumn": start["column"],
            "endLine": end["line"],
            "endColumn": end["column"],
        }
        if has_fix(diagnostic["edit"]):
            replacement = {"deletedRegion": region, "insertedContent": {"text": diagnostic["replacement"]}}
            change = {"artifactLocation": {"uri": uri}, "replacements": [replacement]}
            result["fixes"] = [{"artifactChanges": [change]}]
    return result


def _create_sarif_message(text: str) -> dict[str, str]:
    """In a SARIF message, square brackets delimit links and braces delimit placeholders."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]]", r"\\\g<0>", text))}


def _format_html(reports: Sequence[FileReport], messages: Messages) -> str:
    from jinja2 import Environment, StrictUndefined  # slow to import

    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: replace_control_characters(value) if type(value) is str else value,
    )
    template = environment.from_string(files("craspell.proofreading").joinpath("report.html").read_text("utf-8"))
    return template.render(
        reports=reports,
        messages=messages,
        finding_count=sum(len(report.diagnostics) for report in reports),
        descriptions=_DESCRIPTION_BY_KIND,
        has_fix=has_fix,
    )
