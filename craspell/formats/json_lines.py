"""One string field of each line of JSON Lines."""

from craspell.formats.json_strings import add_strings, iterate_strings, parse_json
from craspell.formats.prose import Prose
from craspell.formats.spans import find_line_spans


class MissingField(ValueError):
    def __init__(self, column: str) -> None:
        super().__init__(f"no line has the field {column}")


def read_json_lines(source: str, column: str) -> Prose:
    prose, has_field = Prose(source), False
    for line_number, (start, end) in enumerate(find_line_spans(source), 1):
        has_field |= _add_field(prose, start, end, column, line_number)
        prose.add_context("\n")
    if source.strip() and not has_field:
        raise MissingField(column)
    return prose


def read_json_line(line: str, column: str, line_number: int) -> tuple[Prose, bool]:
    """Return the prose of one line, and whether the line has the field `column`."""
    prose = Prose(line)
    return prose, _add_field(prose, 0, len(line), column, line_number)


def _add_field(prose: Prose, start: int, end: int, column: str, line_number: int) -> bool:
    line = prose.source[start:end]
    if not line.strip():
        return False
    record = parse_json(line, line_number)
    if not isinstance(record, dict):
        raise ValueError(f"line {line_number} is not a JSON object")
    key = column if column in record else next((k for k in record if k.casefold() == column.casefold()), None)
    if key is None or record[key] is None:
        return key is not None
    if not isinstance(record[key], str):
        raise ValueError(f"line {line_number}: {key} is not a string")
    spans = [span for path, span in iterate_strings(prose.source, start, end) if path == [key]]
    add_strings(prose, spans[-1:])  # of duplicate keys, `json.loads` keeps the last
    return True
