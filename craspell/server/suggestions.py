"""Prepares findings for interactive clients: the replacements to offer, word boundaries and UTF-16 offsets."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import rjieba

from craspell.formats.prose import Finding, Prose, apply_splices
from modeling_craspell.schema import Edit

_MIN_ALTERNATIVE_SCORE = 0.01
_SUPPLEMENTARY_CHARACTER = re.compile("[\U00010000-\U0010ffff]")


class Utf16Offsets:
    """Converts code point offsets of `text` to the UTF-16 offsets that Java and JavaScript use."""

    def __init__(self, text: str) -> None:
        self._supplementary_offsets = [match.start() for match in _SUPPLEMENTARY_CHARACTER.finditer(text)]

    def convert(self, offset: int) -> int:
        return offset + bisect_left(self._supplementary_offsets, offset)


def has_fix(finding: Finding) -> bool:
    return finding.edit["replacement"] != finding.edit["original"]


def list_candidates(prose: Prose, finding: Finding) -> list[Finding]:
    """Return `finding` and its likely alternatives, all with the same source span. It is empty if there is no fix."""
    if not has_fix(finding):
        return []
    edit, candidates = finding.edit, [finding]
    for alternative in edit["alternatives"]:
        if alternative["score"] >= _MIN_ALTERNATIVE_SCORE:
            alternative_edit: Edit = {**edit, "replacement": alternative["replacement"], "score": alternative["score"]}
            located = prose.locate_edits([alternative_edit])
            candidates += [other for other in located if has_fix(other) and other.splice[:2] == finding.splice[:2]]
    return candidates


class WordSpan(NamedTuple):
    """A span of the source that consists of whole words, with the findings inside it."""

    start: int
    end: int
    findings: Sequence[Finding]


def group_by_word(source: str, findings: Sequence[Finding]) -> list[WordSpan]:
    """Expand the sorted `findings` to disjoint word spans. The corrected text is segmented, as a typo is not a word."""
    if not findings:
        return []
    corrected = apply_splices(source, (finding.splice for finding in findings))
    boundaries = [0, *accumulate(map(len, rjieba.cut(corrected)))]
    groups: list[tuple[int, int, int]] = []  # the start and end in `corrected`, and the index of the first finding
    shifts = [0]  # a corrected offset minus its source offset, before each finding and after the last
    for index, (source_start, source_end, replacement) in enumerate(finding.splice for finding in findings):
        start = source_start + shifts[-1]
        end = start + len(replacement)
        shifts.append(end - source_end)
        if source_start == source_end and _expand_to_boundaries(boundaries, start, end) == (start, end):
            # A client can underline only existing text, so an inserted word is attached to an adjacent word.
            if start > 0 and (corrected[start - 1].isalpha() or end == len(corrected)):
                start -= 1
            elif end < len(corrected):
                end += 1
        start, end = _expand_to_boundaries(boundaries, start, end)
        first_index = index
        while groups and start < groups[-1][1]:
            previous_start, previous_end, first_index = groups.pop()
            start, end = min(start, previous_start), max(end, previous_end)
        groups.append((start, end, first_index))
    stop_indices = [*(first_index for _, _, first_index in groups[1:]), len(findings)]
    return [
        WordSpan(start - shifts[first_index], end - shifts[stop_index], findings[first_index:stop_index])
        for (start, end, first_index), stop_index in zip(groups, stop_indices, strict=True)
    ]


def _expand_to_boundaries(boundaries: Sequence[int], start: int, end: int) -> tuple[int, int]:
    return boundaries[bisect_right(boundaries, start) - 1], boundaries[bisect_left(boundaries, end)]
