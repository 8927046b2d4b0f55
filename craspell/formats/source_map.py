"""Text that is extracted from a source, with the map from its offsets back to the source."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import NamedTuple

from craspell.formats.directives import Directive, find_directives
from craspell.formats.spans import Span, split_span
from craspell.formats.syntax import PLAIN, Syntax, compose_syntax

PLACEHOLDER = "x"  # represents code, math and the like, so that the words on either side are not adjacent
_LINE_BREAK = re.compile(r"(?<![ \t])[ \t]++[\r\n][ \t\r\n]*|[\r\n][ \t\r\n]*")
_START = attrgetter("start")


class Segment(NamedTuple):
    """`text[start:end]` is a copy of a source span, or else one character that an escape sequence encodes."""

    start: int
    end: int
    source_start: int
    source_end: int


class Run(NamedTuple):
    """A span of the text with no markup in it. `left` and `right` are the source characters that adjoin it."""

    start: int
    end: int
    left: str
    right: str
    syntax: Syntax


class SourceMap:
    """Readers append to it in reading order. `syntax` applies to the text that they append next."""

    def __init__(self, source: str, syntax: Syntax = PLAIN) -> None:
        self.source = source
        self.syntax = syntax
        self.directives: list[Directive] = []
        self._texts: list[str] = []
        self._length = 0
        self._segments: list[Segment] = []
        self._runs: list[Run] = []
        self._line_joins: list[int] = []

    @property
    def text(self) -> str:
        if len(self._texts) != 1:
            self._texts = ["".join(self._texts)]
        return self._texts[0]

    def add_source(self, start: int, end: int) -> None:
        """Append `source[start:end]` as editable text."""
        if start < end:
            self._add_editable(self.source[start:end], start, end)

    def add_escape(self, character: str, start: int, end: int) -> None:
        """Append the editable `character`, which `source[start:end]` encodes."""
        if len(character) == 1 and not "\ud800" <= character <= "\udfff":
            self._add_editable(character, start, end)
        elif character:
            self.add_context("\ufffd")

    def add_escaped(self, start: int, end: int, escape: re.Pattern[str], decode: Callable[[str], str]) -> None:
        """Append `source[start:end]`, in which `decode` gives the character for each match of `escape`."""
        for part_start, part_end, match in split_span(escape, self.source, start, end):
            if match:
                self.add_escape(decode(match[0]), part_start, part_end)
            else:
                self.add_source(part_start, part_end)

    def add_wrapped(self, start: int, end: int) -> None:
        """Append `source[start:end]` with its lines joined."""
        for part_start, part_end, line_break in split_span(_LINE_BREAK, self.source, start, end):
            if line_break:
                self.join_lines()
            else:
                self.add_source(part_start, part_end)

    def add_context(self, context: str) -> None:
        """Append text that cannot be edited."""
        if context:
            self._texts.append(context)
            self._length += len(context)

    def end_line(self) -> None:
        """Separate the text so far from the text that follows."""
        if self._length and self._texts[-1][-1] != "\n":
            self.add_context("\n")

    def join_lines(self) -> None:
        """Record a line break that is omitted because the sentence may continue on the next line."""
        if self._length and (last := self._texts[-1][-1]) != "\n":
            self.add_context(" " if last.isascii() and last != " " else "")
            self._line_joins.append(self._length)

    def add_comment(self, start: int, end: int, target: Span | None = None) -> None:
        """Record the directives in a comment. `target` overrides the line that "disable-next-line" covers."""
        self.directives += find_directives(self.source, start, end, target)

    def add_nested(self, decoded: SourceMap, inner: SourceMap) -> None:
        """Append `inner`, which was read from `decoded.text`. `decoded` has the same source as this map."""
        base = self._length
        self.add_context(inner.text)
        self._line_joins += (base + offset for offset in inner._line_joins)
        for run in inner._runs:
            syntax = compose_syntax(decoded.syntax, run.syntax)
            self._runs.append(Run(base + run.start, base + run.end, run.left, run.right, syntax))
        for segment in inner._segments:
            self._add_nested_segment(decoded, segment, base)
        for offset, name, target in inner.directives:
            target = target and (decoded.get_source_offset(target[0]), decoded.get_source_offset(target[1]))
            self.directives.append(Directive(decoded.get_source_offset(offset), name, target))

    def _add_nested_segment(self, decoded: SourceMap, segment: Segment, base: int) -> None:
        start, end, decoded_start, decoded_end = segment
        parts = list(decoded._iterate_segments(decoded_start, decoded_end))
        if end - start == decoded_end - decoded_start:
            shift = base + start - decoded_start
            self._segments += (Segment(a + shift, b + shift, *source_span) for a, b, *source_span in parts)
            joins = decoded._line_joins
            first, last = bisect_right(joins, decoded_start), bisect_right(joins, decoded_end)
            self._line_joins += (offset + shift for offset in joins[first:last])
        elif parts:
            self._segments.append(Segment(base + start, base + end, parts[0].source_start, parts[-1].source_end))

    def _add_editable(self, text: str, source_start: int, source_end: int) -> None:
        start, end = self._length, self._length + len(text)
        right = self.source[source_end : source_end + 1] or "\n"
        previous = self._segments[-1] if self._segments else None
        if previous and (previous.end, previous.source_end, self._runs[-1].syntax) == (
            start,
            source_start,
            self.syntax,
        ):
            run = self._runs[-1]
            self._runs[-1] = Run(run.start, end, run.left, right, run.syntax)
        else:
            left = self.source[source_start - 1] if source_start else "\n"
            self._runs.append(Run(start, end, left, right, self.syntax))
        self._segments.append(Segment(start, end, source_start, source_end))
        self.add_context(text)

    def _iterate_segments(self, start: int, end: int) -> Iterator[Segment]:
        """Yield the editable parts of `text[start:end]`."""
        first = max(bisect_right(self._segments, start, key=_START) - 1, 0)
        for segment in self._segments[first : bisect_left(self._segments, end, key=_START)]:
            part_start, part_end = max(start, segment.start), min(end, segment.end)
            if part_start < part_end:
                source_start = segment.source_start + part_start - segment.start
                yield Segment(part_start, part_end, source_start, segment.source_end - (segment.end - part_end))

    def get_source_span(self, offset: int) -> Span | None:
        """Return the source of the character `text[offset]`, or `None` if it is context."""
        return next((segment[2:] for segment in self._iterate_segments(offset, offset + 1)), None)

    def get_source_offset(self, offset: int) -> int:
        """Return the start of the source of `text[offset]`, or else the end of the last editable text before it."""
        if span := self.get_source_span(offset):
            return span[0]
        index = bisect_right(self._segments, offset, key=_START) - 1
        return self._segments[index].source_end if index >= 0 else 0

    def _get_run(self, offset: int) -> Run:
        return self._runs[bisect_right(self._runs, offset, key=_START) - 1]
