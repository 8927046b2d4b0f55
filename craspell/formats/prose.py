"""The text that the model reads of a file, and the conversion of its edits to changes of the file."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple, Self

from craspell.formats.directives import get_disabled_spans
from craspell.formats.source_map import Run, SourceMap
from craspell.formats.spans import Span, SpanSet, find_line_spans
from modeling_craspell.schema import HAN, Edit, apply_edits

__all__ = ["Finding", "Prose", "Splice", "apply_splices", "build_url_pattern", "find_line_spans"]

_MAX_REPEAT_LENGTH = 12


def build_url_pattern(terminators: str = "") -> str:
    """Return a regular expression for a URL after its scheme. Parentheses belong to the URL if they are balanced."""
    character = rf"[^\s<>\"()\[\]，。；：！？、“”‘’（）《》【】「」{terminators}]"
    return rf"(?:(?<=[A-Za-z0-9])://|(?<=mailto):|[Ww]{{3}}\.)(?:{character}++|\({character}*+\))++"


_URL = re.compile(build_url_pattern())


class Splice(NamedTuple):
    start: int
    end: int
    replacement: str


class Finding(NamedTuple):
    """The pipeline's `edit`, which indexes the prose, and the same change as a splice of the source."""

    edit: Edit
    splice: Splice


class _Change(NamedTuple):
    """The part of an edit that lies in one run."""

    run: Run
    start: int
    end: int
    replacement: str
    source_span: Span


def apply_splices(source: str, splices: Iterable[Splice]) -> str:
    """Apply `splices`, which must not overlap."""
    return apply_edits(source, (splice._asdict() for splice in sorted(splices, key=lambda splice: splice[:2])))


class Prose(SourceMap):
    _index: tuple[int, SpanSet, SpanSet] | None = None  # the text length, the URLs and the disabled source

    @classmethod
    def from_text(cls, source: str) -> Self:
        prose = cls(source)
        prose.add_source(0, len(source))
        return prose

    def locate_edits(self, edits: Iterable[Edit]) -> Iterator[Finding]:
        """Yield the findings for `edits`, in source order. Markup and line breaks inside an edit are preserved.

        An edit is dropped if it touches context, a URL or disabled text. An edit that would change the structure of the
        file becomes a finding with `replacement == original` and a `message`.
        """
        findings: list[Finding] = []
        accepted: list[_Change] = []
        for edit in edits:
            if self._is_line_join_artifact(edit):
                continue
            finding = None
            for span, changes in self._iterate_alignments(edit):
                if (splice := self._create_splice(span, changes, accepted)) is not None:
                    finding = Finding(edit, splice)
                    accepted += changes
                    break
                finding = finding or Finding(_mark_unwritable(edit), Splice(*span, self.source[slice(*span)]))
            if finding:
                findings.append(finding)
        yield from sorted(findings, key=lambda finding: finding.splice[:2])

    def apply_findings(self, findings: Iterable[Finding]) -> str:
        """Return the corrected source, with the changes that `findings` require elsewhere and the same line count."""
        splices = [splice for _, splice in findings if splice.replacement != self.source[splice.start : splice.end]]
        return self._apply_splices(splices) if splices else self.source

    def _apply_splices(self, splices: list[Splice]) -> str:
        return apply_splices(self.source, splices)

    def _get_editable_span(self, offset: int) -> Span | None:
        if self._index is None or self._index[0] != self._length:
            text = self.text
            urls = SpanSet(url.span() for run in self._runs for url in _URL.finditer(text, run.start, run.end))
            self._index = self._length, urls, get_disabled_spans(self.source, self.directives)
        _, urls, disabled = self._index
        span = None if offset in urls else self.get_source_span(offset)
        return span if span and span[0] not in disabled else None

    def _is_line_join_artifact(self, edit: Edit) -> bool:
        """A title may end with the word that starts the next line. Only the joining of the lines repeats it."""
        start, end, text = edit["start"], edit["end"], self.text
        first = bisect_left(self._line_joins, start - _MAX_REPEAT_LENGTH)
        for join in self._line_joins[first : bisect_right(self._line_joins, end + _MAX_REPEAT_LENGTH)]:
            if edit.get("kind") in ("extra", "order") and start <= join <= end:
                return True
            if len(edit["replacement"]) < len(edit["original"]) and any(
                text[join - length : join] == text[join : join + length]
                and join - length < end
                and start < join + length
                for length in range(1, min(join, _MAX_REPEAT_LENGTH) + 1)
            ):
                return True
        return False

    def _iterate_alignments(self, edit: Edit) -> Iterator[tuple[Span, list[_Change]]]:
        """Yield the source span and the changes of each way to write `edit`, with the preferred one first."""
        start, end, old, new = edit["start"], edit["end"], edit["original"], edit["replacement"]
        if not old:
            # An insertion adjoins a Han neighbor, and is therefore on that neighbor's side of any markup.
            neighbors = [offset for offset in (start - 1, start) if 0 <= offset < self._length]
            for offset in sorted(neighbors, key=lambda offset: not HAN.match(self.text, offset)):
                if (HAN.match(self.text, offset) or not HAN.search(new)) and (span := self._get_editable_span(offset)):
                    point = span[offset < start], span[offset < start]
                    yield point, [_Change(self._get_run(offset), start, start, new, point)] if new else []
            return
        spans = {offset: span for offset in range(start, end) if (span := self._get_editable_span(offset))}
        if not spans or (len(spans) < end - start and new != old):
            return
        prefix_length = _count_common_prefix(old, new)
        suffix_length = _count_common_prefix(old[prefix_length:][::-1], new[prefix_length:][::-1])
        start, end, new = start + prefix_length, end - suffix_length, new[prefix_length : len(new) - suffix_length]
        changes = []
        if start == end and new:
            offset = start - bool(prefix_length)
            point = spans[offset][offset < start], spans[offset][offset < start]
            changes.append(_Change(self._get_run(offset), start, start, new, point))
        # Characters are aligned one to one, and the last takes the rest of a longer replacement.
        for (run, _), group in groupby(self._number_contiguous(spans, start, end), key=lambda item: item[:2]):
            offsets = [offset for *_, offset in group]
            first, last = offsets[0], offsets[-1]
            part = new[first - start : None if last == end - 1 else last + 1 - start]
            if part != self.text[first : last + 1]:
                changes.append(_Change(run, first, last + 1, part, (spans[first][0], spans[last][1])))
        yield (min(spans.values())[0], max(spans.values())[1]), changes

    def _number_contiguous(self, spans: dict[int, Span], start: int, end: int) -> Iterator[tuple[Run, int, int]]:
        """Yield the run, the number of source gaps so far, and the offset of each character."""
        gap_count = 0
        for offset in range(start, end):
            gap_count += offset > start and spans[offset - 1][1] != spans[offset][0]
            yield self._get_run(offset), gap_count, offset

    def _create_splice(self, span: Span, changes: list[_Change], accepted: list[_Change]) -> Splice | None:
        """Return `None` unless the changes are safe both alone and after the `accepted` changes that adjoin them."""
        splices = []
        for change in changes:
            escaped = change.run.syntax.escape(change.replacement, self.text[change.start : change.end])
            if escaped is None or not self._is_safe(change.run, change.start, change.end, change.replacement):
                return None
            start, replacement = change.start, change.replacement
            for previous in reversed(accepted):
                if (previous.run, previous.end) != (change.run, start):
                    break
                start, replacement = previous.start, previous.replacement + replacement
                if not self._is_safe(change.run, start, change.end, replacement):
                    return None
                if replacement:
                    break
            splices.append(Splice(change.source_span[0] - span[0], change.source_span[1] - span[0], escaped))
        return Splice(*span, apply_splices(self.source[slice(*span)], splices))

    def _is_safe(self, run: Run, start: int, end: int, replacement: str) -> bool:
        if (start, end) == (run.start, run.end) and not replacement.strip():  # leaves empty markup or a blank line
            return False
        left = run.left if start == run.start else "\n" if self._is_line_join(start) else self.text[start - 1]
        right = run.right if end == run.end else "\n" if self._is_line_join(end) else self.text[end]
        return run.syntax.preserves_structure(left, self.text[start:end], replacement, right)

    def _is_line_join(self, offset: int) -> bool:
        return bisect_left(self._line_joins, offset) < bisect_right(self._line_joins, offset)


def _count_common_prefix(first: str, second: str) -> int:
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)


def _mark_unwritable(edit: Edit) -> Edit:
    change = f"“{edit['original']}” → “{edit['replacement']}”"
    message = f"{change}：自动修改会破坏格式，请手动修改 / Writing this edit would change the markup"
    return {**edit, "replacement": edit["original"], "alternatives": [], "message": message}
