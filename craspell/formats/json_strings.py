"""Finds and decodes the string values of a JSON document. The `json` module validates it, but reports no offsets."""

import json
import re
from collections.abc import Iterator

from craspell.formats.source_map import SourceMap
from craspell.formats.spans import Span
from craspell.formats.syntax import Syntax

_TOKEN = re.compile(r'"(?P<string>(?:[^"\\]++|\\.)*+)"(?P<colon>[ \t\r\n]*+:)?|[{}\[\],]')
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_NON_ASCII_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*+\\u(?!00[0-7])")
_UNICODE_SYNTAX = Syntax(lambda new, _: json.dumps(new, ensure_ascii=False)[1:-1])
_ASCII_SYNTAX = Syntax(lambda new, _: json.dumps(new)[1:-1])


def parse_json(text: str, line_number: int | None = None) -> object:
    """Raise `ValueError`, naming `line_number` or else the line of the error, if `text` is not JSON."""
    try:
        return json.loads(text, parse_int=float)  # `int` has a limit on the number of digits
    except json.JSONDecodeError as error:
        raise ValueError(f"line {line_number or error.lineno} is not JSON: {error.msg}") from error
    except RecursionError as error:
        raise ValueError(f"line {line_number or 1} is not JSON: it is nested too deeply") from error


def iterate_strings(source: str, start: int, end: int) -> Iterator[tuple[list[str | int], Span]]:
    """Yield the path and the content of each string value in valid JSON. The path is one list that is mutated."""
    path: list[str | int] = []
    for token in _TOKEN.finditer(source, start, end):
        if token["colon"]:
            path[-1] = json.loads(f'"{token["string"]}"')
        elif token["string"] is not None:
            yield path, token.span("string")
        elif token[0] in "{[":
            path.append(0 if token[0] == "[" else "")
        elif token[0] in "}]":
            path.pop()
        elif isinstance(path[-1], int):
            path[-1] += 1


def uses_unicode_escapes(literal: str) -> bool:
    """Return whether `literal` spells its non-ASCII characters as `\\uXXXX`, so that new ones must be spelled so."""
    return literal.isascii() and bool(_NON_ASCII_ESCAPE.search(literal))


def add_strings(source_map: SourceMap, spans: list[Span]) -> None:
    """Append the concatenated content of JSON strings."""
    literal = "".join(source_map.source[start:end] for start, end in spans)
    source_map.syntax = _ASCII_SYNTAX if uses_unicode_escapes(literal) else _UNICODE_SYNTAX
    for start, end in spans:
        source_map.add_escaped(start, end, _ESCAPE, lambda escape: json.loads(f'"{escape}"'))
