"""The paragraphs and titles of reStructuredText.

Docutils reports no offsets. So it parses a copy of the source in which the first character of each run of Han
characters is replaced by a tag, a rare Han character of the same width that encodes the index of the run.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator

from docutils import nodes, utils

from craspell.formats.prose import Prose, build_url_pattern
from craspell.formats.restructured_text_parser import LIST_TABLE_CLASS, parse_chunks
from craspell.formats.source_map import PLACEHOLDER
from craspell.formats.spans import Span, SpanSet, find_line_spans
from craspell.formats.syntax import Syntax, create_escape
from modeling_craspell.schema import HAN_RANGE

_FIRST_TAG, _TAG_COUNT = 0x20000, 42_000  # in CJK Unified Ideographs Extension B
_TAG_RANGE = f"{chr(_FIRST_TAG)}-{chr(_FIRST_TAG + _TAG_COUNT - 1)}"
_TAG = re.compile(f"[{_TAG_RANGE}]")
_HAN_RUN = re.compile(f"[{HAN_RANGE}{_TAG_RANGE}]+")
_WORD = re.compile(r"(?P<break>\s*\n\s*)|(?P<escape>\0.?)|[^\s\0]+(?: [^\s\0]+)*|[^\S\n]+", re.DOTALL)
_REFERENCE_NAME = re.compile(r"`([^`<>]+)`|<([^<>]+?)_?>|(?<!\w)(\w+)_\b")
_COMMENT = re.compile(r"\s*\.\.\s+(?=craspell:)")
_TEXT_BLOCKS = (nodes.paragraph, nodes.title, nodes.term, nodes.line, nodes.caption, nodes.rubric, nodes.attribution)
_escape = create_escape(reserved="\\`*_|[]<>:\t")


def _escape_within_width(new: str, old: str) -> str | None:
    return _escape(new, old) if utils.column_width(new) <= utils.column_width(old) else None


def _escape_at_same_width(new: str, old: str) -> str | None:
    is_same_width = utils.column_width(new) == utils.column_width(old)
    return _escape(new, old) if is_same_width and set(new + old).isdisjoint(',"+ ') else None


_PARAGRAPH_SYNTAX, _TITLE_SYNTAX, _TABLE_SYNTAX, _TARGET_SYNTAX = (
    Syntax(escape, has_markup=True, delimiters="*`_|]:\\")
    for escape in (
        lambda new, old: _escape(new, old.replace(":", "")),
        _escape_within_width,
        _escape_at_same_width,
        lambda new, old: None,
    )
)


class _RestructuredTextReader:
    def __init__(self, source: str) -> None:
        self.prose = Prose(source)
        self._run_starts: list[int] = []
        self._run_index = 0  # of the last tag that was found
        self._tagged = _HAN_RUN.sub(self._tag_run, source)
        self._reference_names = {_normalize(name[name.lastindex or 0]) for name in _REFERENCE_NAME.finditer(source)}
        self._urls = SpanSet(url.span() for url in re.finditer(build_url_pattern("`"), source))
        if self._run_starts:
            for offset, document in parse_chunks(self._tagged):
                self._run_index = bisect_left(self._run_starts, offset)
                self._add_element(document, is_in_table=False)

    def _tag_run(self, run: re.Match[str]) -> str:
        self._run_starts.append(run.start())
        return chr(_FIRST_TAG + (len(self._run_starts) - 1) % _TAG_COUNT) + _TAG.sub("一", run[0][1:])

    def _find_span(self, text: str) -> Span | None:
        """Return the source span of `text`. Tags repeat, but document order is close to source order."""
        if tag := _TAG.search(text):
            first_index = max(self._run_index - _TAG_COUNT // 8, 0)
            index = first_index + (ord(tag[0]) - _FIRST_TAG - first_index) % _TAG_COUNT
            if index < len(self._run_starts):
                self._run_index, start = index, self._run_starts[index] - tag.start()
                if self._tagged.startswith(text, start):
                    return start, start + len(text)
        return None

    def _add_element(self, element: nodes.Element, is_in_table: bool) -> None:
        for child in element.children:
            if not isinstance(child, nodes.Element):
                continue
            if isinstance(child, _TEXT_BLOCKS):
                self.prose.syntax = _TABLE_SYNTAX if is_in_table else self._choose_syntax(child)
                self._add_inline(child, is_in_table)
                self.prose.end_line()
            elif isinstance(child, (nodes.system_message, nodes.FixedTextElement, nodes.Invisible)):
                self._find_span(child.astext()[-1000:])  # advances the index past a long literal block
            else:
                is_aligned = isinstance(child, nodes.table) and LIST_TABLE_CLASS not in child["classes"]
                self._add_element(child, is_in_table or is_aligned)

    def _choose_syntax(self, block: nodes.Element) -> Syntax:
        if not isinstance(block.parent, nodes.section) or not isinstance(block, nodes.title):
            return _PARAGRAPH_SYNTAX
        span = self._find_span(block.rawsource)
        is_target = span and _normalize(self.prose.source[slice(*span)]) in self._reference_names
        return _TARGET_SYNTAX if is_target else _TITLE_SYNTAX

    def _add_inline(self, element: nodes.Element, is_in_table: bool) -> None:
        for child in element.children:
            if isinstance(child, nodes.Text):
                self._add_text(str(child), is_in_table)
            elif isinstance(child, (nodes.emphasis, nodes.strong)):
                self._add_inline(child, is_in_table)
            elif not isinstance(child, (nodes.target, nodes.footnote_reference, nodes.citation_reference)):
                self.prose.add_context(PLACEHOLDER)

    def _add_text(self, text: str, is_in_table: bool) -> None:
        """In `text`, NUL stands for the backslash of an escape."""
        for word in _WORD.finditer(text):
            if word["break"] and is_in_table:  # the lines of a cell are not adjacent in the source
                self.prose.end_line()
            elif word["break"]:
                self.prose.join_lines()
            elif word["escape"]:
                self.prose.add_context(_TAG.sub(PLACEHOLDER, word[0][1:].strip()))
            elif span := self._find_span(word[0]):
                start, end = span
                while start < end and start in self._urls:  # Docutils ends a URL at its first Han character
                    start += 1
                is_literal_marker = self.prose.source.startswith("::", end - 1)
                self.prose.add_source(start, end - is_literal_marker)
                self.prose.add_context("：" * is_literal_marker)
            else:
                self.prose.add_context(_TAG.sub(PLACEHOLDER, word[0]))


def _normalize(name: str) -> str:
    return "".join(name.rpartition(":")[2].lower().split())


def _find_comments(source: str) -> Iterator[Span]:
    """Yield the directive comments, except those in a literal or code block, which Docutils does not parse."""
    if "craspell:" not in source:
        return
    literal_indent = None
    for start, end in find_line_spans(source):
        line = source[start:end]
        indent = len(line) - len(line.lstrip())
        if line.strip() and (literal_indent is None or indent <= literal_indent):
            if _COMMENT.match(line):
                yield start, end
            is_literal = re.match(r"\s*(?:\.\. +(?:code|code-block|sourcecode)::|(?!\s|\.\. ).*::\s*$)", line)
            literal_indent = indent if is_literal else None


def read_restructured_text(source: str) -> Prose:
    prose = _RestructuredTextReader(source).prose
    for span in _find_comments(source):
        prose.add_comment(*span)
    return prose
