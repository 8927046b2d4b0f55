"""Insertions, deletions and transpositions next to markup."""

import pytest

from craspell.formats import extract_prose
from modeling_craspell.schema import HAN


def make_edit(start, original, replacement, kind):
    fields = {"start": start, "end": start + len(original), "original": original, "replacement": replacement}
    return fields | {"score": 0.9, "kind": kind, "alternatives": []}


@pytest.mark.parametrize(
    ("source", "file_type", "edit", "expected"),
    [
        ("遵守**秩**，好\n", "markdown", (3, "", "序", "missing"), "遵守**秩序**，好\n"),
        ("好，**序**井然\n", "markdown", (2, "", "秩", "missing"), "好，**秩序**井然\n"),
        ("你的**的手机**\n", "markdown", (2, "的", "", "extra"), "你的**手机**\n"),
        ("你的**的**手机\n", "markdown", (2, "的", "", "extra"), "你的**的**手机\n"),
        ("应尽的**任**责\n", "markdown", (3, "任责", "责任", "order"), "应尽的**责**任\n"),
        ('{"t": "\\u5370"}\n', "jsonl", (1, "", "象", "missing"), '{"t": "\\u5370\\u8c61"}\n'),
        ('{"t": "\\u7684\\u7684"}\n', "jsonl", (1, "的", "", "extra"), '{"t": "\\u7684"}\n'),
    ],
)
def test_markup_survives_length_edits(source, file_type, edit, expected):
    prose = extract_prose(source, file_type, "t")
    start = HAN.search(prose.text).start() + edit[0]
    assert prose.apply_findings(prose.locate_edits([make_edit(start, *edit[1:])])) == expected
