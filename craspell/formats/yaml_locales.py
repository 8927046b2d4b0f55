"""The string values of a YAML locale file."""

import re

import yaml
from yaml.scanner import Scanner

from craspell.formats.json_strings import uses_unicode_escapes
from craspell.formats.messages import add_message
from craspell.formats.prose import Prose
from craspell.formats.source_map import SourceMap
from craspell.formats.spans import split_span
from craspell.formats.syntax import Syntax, create_escape

MAX_NESTING = 100
_LINE_BREAKS = "\x85\u2028\u2029"
_ANCHOR = re.compile(r"&\S+(?:\s+|#[^\r\n]*)*")
_COMMENT = re.compile(r"#[^\r\n]*")
_FOLD = re.compile(r"(?P<fold>(?:[\r\n]|(?<![ \t])[ \t]++[\r\n])[ \t\r\n]*)")
_FOLD_OR_QUOTE = re.compile(rf"{_FOLD.pattern}|''")
_FOLD_OR_ESCAPE = re.compile(rf"{_FOLD.pattern}|\\(?:x..|u....|U........|[\r\n][ \t\r\n]*|.)")
_escape_plain = create_escape(reserved=":#,[]{}?\t" + _LINE_BREAKS)
_escape_double_quoted = create_escape({'"': '\\"', "\\": "\\\\"}, reserved=_LINE_BREAKS)


def _escape_as_ascii(new: str, old: str) -> str | None:
    escaped = _escape_double_quoted(new, old)
    return escaped and "".join(c if c.isascii() else c.encode("unicode_escape").decode() for c in escaped)


_ASCII_SYNTAX = Syntax(_escape_as_ascii)
_BLOCK_SYNTAX = Syntax(create_escape(reserved=_LINE_BREAKS), has_markup=True)
_STYLES = {
    None: (Syntax(lambda new, _: _escape_plain(new, ""), has_markup=True), _FOLD),  # it can lose an indicator
    "'": (Syntax(create_escape({"'": "''"}, reserved=_LINE_BREAKS)), _FOLD_OR_QUOTE),
    '"': (Syntax(_escape_double_quoted), _FOLD_OR_ESCAPE),
    "|": (_BLOCK_SYNTAX, _FOLD),
    ">": (_BLOCK_SYNTAX, _FOLD),
}


def read_yaml(source: str) -> Prose:
    try:
        return _read_events(source)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        location = f"line {mark.line + 1} " if mark else ""
        raise ValueError(f"{location}is not YAML: {getattr(error, 'problem', None) or error}") from error


def _read_events(source: str) -> Prose:
    prose, offset = Prose(source), 0
    # For each open collection: whether it is inside a key, whether it is a mapping, and its node count.
    stack = [(False, False, 0)]
    for event in yaml.parse(source, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
        if not isinstance(event, yaml.NodeEvent):
            continue
        is_in_key, is_mapping, node_count = stack[-1]
        stack[-1] = is_in_key, is_mapping, node_count + 1
        is_key = is_in_key or (is_mapping and node_count % 2 == 0)
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append((is_key, isinstance(event, yaml.MappingStartEvent), 0))
            if len(stack) > MAX_NESTING + 1:
                raise ValueError(f"has collections that are nested more than {MAX_NESTING} levels deep")
        elif isinstance(event, yaml.ScalarEvent):
            assert event.start_mark and event.end_mark
            start, end = event.start_mark.index, event.end_mark.index
            for comment in _COMMENT.finditer(source, offset, start):
                prose.add_comment(*comment.span())
            offset = end
            if not is_key and event.tag is None and not event.value.isascii():
                add_message(prose, _decode_scalar(source, start, end, event.style))
    return prose


def _decode_scalar(source: str, start: int, end: int, style: str | None) -> SourceMap:
    if anchor := _ANCHOR.match(source, start, end):
        start = anchor.end()
    if style in ("'", '"'):
        start, end = start + 1, end - 1
    elif style:
        header = _FOLD.search(source, start, end)
        start = header.end() if header else end
    syntax, pattern = _STYLES[style]
    decoded = SourceMap(source, _ASCII_SYNTAX if style == '"' and uses_unicode_escapes(source[start:end]) else syntax)
    for part_start, part_end, match in split_span(pattern, source, start, end):
        if match is None:
            decoded.add_source(part_start, part_end)
        elif not match["fold"]:
            decoded.add_escape(_decode_escape(match[0]), part_start, part_end)
        elif style == "|" or max(map(match[0].count, "\r\n")) > 1:
            decoded.end_line()
        else:
            decoded.join_lines()
    return decoded


def _decode_escape(escape: str) -> str:
    if escape == "''":
        return "'"
    if escape[1] in Scanner.ESCAPE_CODES:
        return chr(int(escape[2:], 16))
    return Scanner.ESCAPE_REPLACEMENTS.get(escape[1], "")  # an escaped line break is removed
