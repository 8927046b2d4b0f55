"""Helpers for lines and spans of a string."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

type Span = tuple[int, int]

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")


def find_line_spans(source: str) -> list[Span]:
    """Return each line without its terminator. As in editors, only CR, LF and CRLF terminate a line."""
    return [line.span(1) for line in _LINE.finditer(source)]


def get_line_number(source: str, offset: int) -> int:
    return 1 + source.count("\n", 0, offset) + source.count("\r", 0, offset) - source.count("\r\n", 0, offset)


def strip_span(source: str, start: int, end: int) -> Span:
    """Return the span without its leading and trailing whitespace."""
    text = source[start:end].lstrip()
    return end - len(text), end - len(text) + len(text.rstrip())


def split_span(
    pattern: re.Pattern[str], source: str, start: int, end: int
) -> Iterator[tuple[int, int, re.Match[str] | None]]:
    """Partition a span into the matches of `pattern` and the non-empty gaps between them, which have no match."""
    for match in pattern.finditer(source, start, end):
        if start < match.start():
            yield start, match.start(), None
        yield match.start(), match.end(), match
        start = match.end()
    if start < end:
        yield start, end, None


class SpanSet:
    """The union of some spans, with membership tests in logarithmic time."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._bounds: list[int] = []
        for start, end in sorted(spans):
            if self._bounds and start <= self._bounds[-1]:
                self._bounds[-1] = max(self._bounds[-1], end)
            else:
                self._bounds += start, end

    def __contains__(self, offset: int) -> bool:
        return bisect_right(self._bounds, offset) % 2 == 1
