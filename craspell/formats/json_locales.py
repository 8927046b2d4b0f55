"""The string values of a JSON locale file."""

from craspell.formats.json_strings import add_strings, iterate_strings, parse_json
from craspell.formats.messages import add_message
from craspell.formats.prose import Prose
from craspell.formats.source_map import SourceMap


def read_json(source: str) -> Prose:
    prose = Prose(source)
    if source.strip():
        parse_json(source)
    for _, span in iterate_strings(source, 0, len(source)):
        decoded = SourceMap(source)
        add_strings(decoded, [span])
        add_message(prose, decoded)
    return prose
