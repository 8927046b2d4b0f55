"""Helpers that the tests of the readers share."""

from pathlib import PurePath

from craspell.formats import extract_prose, get_file_type
from tests.helpers import stub_pipeline


def read_prose(source, name, column=None):
    return extract_prose(source, get_file_type(PurePath(name)), column, PurePath(name))


def correct_source(source, name, column=None):
    prose = read_prose(source, name, column)
    return prose.apply_findings(prose.locate_edits(stub_pipeline([prose.text])[0]["edits"]))


def assert_marked_are_corrected(template, name, column=None, line_endings=("\n", "\r\n", "\r")):
    """In `template`, § is a typo that must be corrected, and 汽 is one that must remain."""
    for line_ending in line_endings:
        source = template.replace("\n", line_ending)
        assert correct_source(source.replace("§", "汽"), name, column) == source.replace("§", "气")


def create_edit(start, original, replacement, kind="other"):
    edit = {"start": start, "end": start + len(original), "original": original, "replacement": replacement}
    return {**edit, "score": 0.9, "kind": kind, "alternatives": []}


def replace_text(source, name, original, replacement, kind="other", column=None):
    """Apply an edit to the last occurrence of `original` in the prose. Return the result and the findings."""
    prose = read_prose(source, name, column)
    findings = list(prose.locate_edits([create_edit(prose.text.rindex(original), original, replacement, kind)]))
    return prose.apply_findings(findings), findings
