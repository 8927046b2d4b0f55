"""The values of a Java .properties file."""

import re
from functools import partial

import javaproperties

from craspell.formats.json_strings import uses_unicode_escapes
from craspell.formats.messages import add_message
from craspell.formats.prose import Prose
from craspell.formats.source_map import SourceMap
from craspell.formats.spans import find_line_spans, get_line_number
from craspell.formats.syntax import Syntax

MAX_CONTINUATION_COUNT = 200  # the parser takes quadratic time in the number of lines of an entry
_CONTINUATION = r"\\(?:\r\n?|\n|\Z)[ \t\f]*"
_PADDING = rf"(?:[ \t\f]|{_CONTINUATION})*+"
_KEY = re.compile(rf"{_PADDING}(?:{_CONTINUATION}|\\.|[^\\=: \t\f\r\n])*+{_PADDING}[=:]?{_PADDING}")
_ESCAPE = re.compile(rf"{_CONTINUATION}|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u[0-9a-fA-F]{{4}}|\\.")


def _escape(ensure_ascii: bool, new: str, _: str) -> str:
    return javaproperties.join_key_value("", new, separator="", ensure_ascii=ensure_ascii)


_SYNTAXES = {is_ascii: Syntax(partial(_escape, is_ascii), has_markup=True) for is_ascii in (False, True)}


def read_properties(source: str) -> Prose:
    _check_continuation_count(source)
    prose, end = Prose(source), 0
    try:
        for element in javaproperties.parse(source):
            start, end = end, end + len(element.source)
            if isinstance(element, javaproperties.Comment):
                prose.add_comment(start, end)
            elif isinstance(element, javaproperties.KeyValue) and (key := _KEY.match(source, start, end)):
                literal = source[key.end() : end].rstrip("\r\n")
                decoded = SourceMap(source, _SYNTAXES[uses_unicode_escapes(literal)])
                decoded.add_escaped(key.end(), key.end() + len(literal), _ESCAPE, _decode_escape)
                add_message(prose, decoded)
    except javaproperties.InvalidUEscapeError as error:
        raise ValueError(f"line {get_line_number(source, end)} has the invalid escape {error.escape}") from error
    return prose


def _decode_escape(escape: str) -> str:
    return "" if escape[1:2] in "\r\n" else javaproperties.unescape(escape)


def _check_continuation_count(source: str) -> None:
    count = 0
    for line_number, (start, end) in enumerate(find_line_spans(source), 1):
        count = count + 1 if source.endswith("\\", start, end) else 0
        if count > MAX_CONTINUATION_COUNT:
            raise ValueError(f"line {line_number} continues an entry for more than {MAX_CONTINUATION_COUNT} lines")
