"""The rendered text of HTML, without code, scripts, styles and template expressions."""

import re
from collections import Counter
from collections.abc import Container
from html import unescape
from html.parser import HTMLParser

from craspell.formats.prose import Prose
from craspell.formats.source_map import PLACEHOLDER
from craspell.formats.spans import Span, split_span
from craspell.formats.syntax import Syntax, create_escape

CODE_ELEMENTS = ("code", "kbd", "math", "pre", "samp", "script", "style", "svg", "textarea", "tt", "var", "xmp")
_HIDDEN_ELEMENTS = (*CODE_ELEMENTS, "iframe", "noembed", "noframes", "plaintext", "rp", "rt")
INLINE_ELEMENTS = frozenset(
    "a abbr b bdi bdo big cite data del dfn em font i ins mark q rb rp rt ruby s small span strike strong sub sup "  # noqa: SIM905
    "time u wbr code kbd math samp tt var".split()
)
_VOID_ELEMENTS = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")
_IMPLICITLY_CLOSED_ELEMENTS = ("dd", "dt", "li", "option", "p", "rp", "rt", "td", "th", "tr")
_TEXT_ATTRIBUTES = ("alt", "aria-label", "placeholder", "title")
_ATTRIBUTE = re.compile(r"""([^\s/>=]++)(?:\s*+=\s*+(?:"([^"]*)"|'([^']*)'|[^\s>]*))?""")
_ENTITY = re.compile(r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]*+);")
_MASK = "\0"
_ENTITY_OR_MASK = re.compile(rf"(?P<entity>{_ENTITY.pattern})|{_MASK}+")
_TEXT_SYNTAX = Syntax(create_escape({"&": "&amp;", "<": "&lt;", ">": "&gt;"}, reserved="{}$`\\"), has_markup=True)
_ATTRIBUTE_SYNTAX = Syntax(
    create_escape({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;"}, reserved="{}"), has_markup=True
)


def build_delimited_pattern(*pairs: tuple[str, str]) -> str:
    """Return a regular expression for text between delimiters. It stops at the next opener, so a search is linear."""
    escaped_pairs = ((re.escape(opener), re.escape(closer)) for opener, closer in pairs)
    return "|".join(rf"{opener}(?s:(?!{opener}|{closer}).)*+{closer}" for opener, closer in escaped_pairs)


# Jinja, Liquid, Vue, PHP and ERB expressions, and MathJax formulas.
TEMPLATE_PATTERN = build_delimited_pattern(
    ("{{", "}}"), ("{%", "%}"), ("{#", "#}"), ("<?php", "?>"), ("<?=", "?>"), ("<%", "%>"), ("$$", "$$"),
    ("\\(", "\\)"), ("\\[", "\\]"),
)  # fmt: skip
_TEMPLATE = re.compile(TEMPLATE_PATTERN)


class HtmlReader(HTMLParser):
    """Reads `source` into `prose`.

    Args:
        expression: Matches the spans that are neither HTML nor prose.
        attributes: The names of the attributes whose values are prose.
    """

    def __init__(
        self, source: str, expression: re.Pattern[str] = _TEMPLATE, attributes: Container[str] = _TEXT_ATTRIBUTES
    ) -> None:
        super().__init__()
        self.prose = Prose(source, _TEXT_SYNTAX)
        self.link_spans: list[Span] = []
        self.hidden_element: str | None = None  # the outermost open element whose content is not prose
        self._attributes = attributes
        self._masked = expression.sub(self._mask_expression, source)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", self._masked))]
        self._open_elements: list[str] = []
        self._open_counts = Counter[str]()
        self._hidden_depth = 0
        self._open_event: tuple[int, bool] | None = None  # the start of a text or comment, and whether it is a comment
        self.feed(self._masked)
        self.close()
        self._flush(len(source))

    def _mask_expression(self, match: re.Match[str]) -> str:
        if match[0].startswith(("{#", "<%#", "<%--", "{{!", "{{/*")):
            self.prose.add_comment(*match.span())
        return _MASK * len(match[0])

    def _flush(self, end: int | None = None) -> int:
        """The parser reports only where an event starts, so each event ends the previous one. Return its offset."""
        if end is None:
            line_number, column = self.getpos()
            end = self._line_starts[line_number - 1] + column
        if self._open_event:
            start, is_comment = self._open_event
            if is_comment:
                self.prose.add_comment(start, end)
            elif not self.hidden_element:
                # A tag that the end of the file truncates has no event.
                tag = re.compile("</?[A-Za-z]").search(self._masked, start, end)
                _add_text(self.prose, self._masked, start, tag.start() if tag else end)
        self._open_event = None
        return end

    def handle_data(self, data: str) -> None:
        self._open_event = self._flush(), False

    def handle_comment(self, data: str) -> None:
        self._open_event = self._flush(), True

    def handle_decl(self, data: str) -> None:
        self._flush()

    handle_pi = unknown_decl = handle_decl

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        start = self._flush()
        end = start + len(self.get_starttag_text() or "")
        if tag in _IMPLICITLY_CLOSED_ELEMENTS and self._open_elements[-1:] == [tag]:
            self._close_element(tag)
        if not self.hidden_element:
            is_hidden = tag in _HIDDEN_ELEMENTS or ("translate", "no") in attrs and tag not in ("html", "body")
            if tag not in INLINE_ELEMENTS:
                self.prose.end_line()
            elif is_hidden and tag not in ("rp", "rt"):
                self.prose.add_context(PLACEHOLDER)
            if tag == "a":
                self.link_spans.append((start, end))
            has_content = tag == "meta" and dict(attrs).get("name") == "description"
            add_attributes(self.prose, self._masked, start, end, ("content",) if has_content else self._attributes)
            if is_hidden and tag not in _VOID_ELEMENTS:
                self.hidden_element, self._hidden_depth = tag, len(self._open_elements)
        if tag not in _VOID_ELEMENTS:
            self._open_elements.append(tag)
            self._open_counts[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        self._flush()
        self._close_element(tag)
        if tag not in INLINE_ELEMENTS and not self.hidden_element:
            self.prose.end_line()

    def _close_element(self, tag: str) -> None:
        while self._open_counts[tag]:
            closed = self._open_elements.pop()
            self._open_counts[closed] -= 1
            if closed == tag:
                break
        if len(self._open_elements) <= self._hidden_depth:
            self.hidden_element = None


def add_attributes(prose: Prose, masked: str, start: int, end: int, names: Container[str]) -> None:
    """Append the quoted values of the attributes `names` of the tag `masked[start:end]`, each as a separate line."""
    for attribute in _ATTRIBUTE.finditer(masked, start, end):
        group = attribute.lastindex or 1
        if group > 1 and attribute[1].lower() in names and not _ENTITY.sub(_decode, attribute[group]).isascii():
            previous_syntax, prose.syntax = prose.syntax, _ATTRIBUTE_SYNTAX
            prose.end_line()
            _add_text(prose, masked, *attribute.span(group))
            prose.end_line()
            prose.syntax = previous_syntax


def _decode(entity: re.Match[str]) -> str:
    return unescape(entity[0])


def _add_text(prose: Prose, masked: str, start: int, end: int) -> None:
    for part_start, part_end, match in split_span(_ENTITY_OR_MASK, masked, start, end):
        if match is None:
            prose.add_wrapped(part_start, part_end)
        elif match["entity"]:
            prose.add_escape(_decode(match), part_start, part_end)
        else:
            prose.add_context(PLACEHOLDER)


def read_html(source: str) -> Prose:
    return HtmlReader(source).prose
