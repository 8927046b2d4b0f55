"""The translations in a gettext .po file. The libraries that parse the format report no offsets."""

import re
from dataclasses import dataclass, field

from craspell.formats.messages import add_message
from craspell.formats.prose import Prose
from craspell.formats.source_map import SourceMap
from craspell.formats.spans import Span, find_line_spans
from craspell.formats.syntax import Syntax, create_escape

_LINE = re.compile(
    r"\s*+(?:(?P<comment>#.*)"
    r'|(?P<keyword>domain|msgctxt|msgid_plural|msgid|msgstr(?:\[\d+\])?)?\s*+(?:"(?P<string>(?:[^"\\]++|\\.)*+)"\s*+)?)'
)
_ESCAPE = re.compile(r"\\(?:[0-7]{1,3}|x[0-9a-fA-F]+|.)")
_CHARACTER_BY_ESCAPE = {"\\n": "\n", "\\t": "\t", "\\r": "\r", '\\"': '"', "\\\\": "\\"}
_SYNTAX = Syntax(create_escape({character: escape for escape, character in _CHARACTER_BY_ESCAPE.items()}))
_OTHER_HAN_LANGUAGE = re.compile(r"^Language:[ \t]*(?:ja|ko)", re.MULTILINE)


@dataclass
class _Entry:
    comments: list[Span] = field(default_factory=list)
    translations: list[list[Span]] = field(default_factory=list)  # the strings of each plural form


def read_po(source: str) -> Prose:
    prose = Prose(source)
    for index, entry in enumerate(_parse_entries(source)):
        spans = [span for translation in entry.translations for span in translation]
        for comment in entry.comments:
            prose.add_comment(*comment, (spans[0][0], spans[-1][1]) if spans else None)
        for translation in entry.translations:
            decoded = SourceMap(source, _SYNTAX)
            for span in translation:
                decoded.add_escaped(*span, _ESCAPE, lambda escape: _CHARACTER_BY_ESCAPE.get(escape, "\ufffd"))
            if index or not re.search(r"^(?:Content-Type|Language|Last-Translator):", decoded.text, re.MULTILINE):
                add_message(prose, decoded)
            elif _OTHER_HAN_LANGUAGE.search(decoded.text):
                return prose
    return prose


def _parse_entries(source: str) -> list[_Entry]:
    entries, keyword = [_Entry()], ""
    for line_number, span in enumerate(find_line_spans(source), 1):
        line = _LINE.fullmatch(source, *span)
        if line is None or (line["string"] is not None and not (keyword or line["keyword"])):
            raise ValueError(f"line {line_number} is not a comment, keyword or string of a gettext catalog")
        keyword = line["keyword"] or keyword
        if entries[-1].translations and (line["comment"] or not keyword.startswith("msgstr")):
            entries.append(_Entry())
        if line["comment"]:
            entries[-1].comments.append(span)
        elif keyword.startswith("msgstr") and (line["keyword"] or line["string"]):
            if line["keyword"] or not entries[-1].translations:
                entries[-1].translations.append([])
            if line["string"]:
                entries[-1].translations[-1].append(line.span("string"))
    return entries
