"""The `craspell:disable-next-line`, `craspell:disable` and `craspell:enable` comments."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from craspell.formats.spans import Span, SpanSet

_DIRECTIVE = re.compile(r"\bcraspell: ?(disable-next-line|disable|enable)(?![-A-Za-z0-9])")
_LINE_REST = re.compile(r"[^\r\n]*")
# Lines with no letter or digit are skipped: blank lines, `-->`, `*/`, and the overline of a title.
_NEXT_LINE = re.compile(r"[\W_]*[^\r\n]*")
_COMMENT_LINE = re.compile(r"(?:\A|(?<=[\r\n]))[ \t]*+(?:[#%;]++|//|/\*|<!--|--|\.\.)[ \t]*+craspell:[^\r\n]*")


class Directive(NamedTuple):
    """`target` is the source span that "disable-next-line" covers, or `None` until it is resolved."""

    offset: int
    name: str
    target: Span | None = None


def find_directives(source: str, start: int, end: int, target: Span | None = None) -> Iterator[Directive]:
    """Yield the directives in the comment `source[start:end]`."""
    return (Directive(match.start(), match[1], target) for match in _DIRECTIVE.finditer(source, start, end))


def find_comment_lines(source: str) -> Iterator[Span]:
    """Yield the lines that hold a directive after a common comment marker, for types with no comment syntax."""
    if "craspell:" in source:
        yield from (match.span() for match in _COMMENT_LINE.finditer(source))


def resolve_targets(source: str, directives: Iterable[Directive]) -> Iterator[Directive]:
    """Yield `directives` in order, with the next line of `source` as the target of those that have none."""
    target = (0, 0)
    for directive in sorted(directives, key=lambda directive: directive.offset):
        if directive.target is None and directive.offset >= target[0]:
            line = _LINE_REST.match(source, directive.offset)
            next_line = line and _NEXT_LINE.match(source, line.end())
            assert next_line  # both patterns match the empty string
            target = next_line.span()
        yield directive._replace(target=directive.target or target)


def get_disabled_spans(source: str, directives: Iterable[Directive]) -> SpanSet:
    spans, disabled_start = [], None
    for offset, name, target in resolve_targets(source, directives):
        if name == "disable-next-line" and target:
            spans.append(target)
        elif name == "disable" and disabled_start is None:
            disabled_start = offset
        elif name == "enable" and disabled_start is not None:
            spans.append((disabled_start, offset))
            disabled_start = None
    if disabled_start is not None:
        spans.append((disabled_start, len(source) + 1))
    return SpanSet(spans)
