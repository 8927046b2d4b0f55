"""The prose of Markdown and MDX: not code, front matter, formulas or link destinations."""

import re
from collections.abc import Iterator

from markdown_it.token import Token
from markdown_it.utils import EnvType

from craspell.formats.anchors import map_anchors, update_links
from craspell.formats.html_text import TEMPLATE_PATTERN, HtmlReader
from craspell.formats.markdown_blocks import MAX_NESTING, create_block_parser
from craspell.formats.markdown_inline import InlineReader
from craspell.formats.prose import Prose, Splice, apply_splices
from craspell.formats.source_map import SourceMap
from craspell.formats.spans import Span, find_line_spans, split_span

_HTML_EXPRESSION = re.compile(rf"{TEMPLATE_PATTERN}|`++[^`]*+`++|(?<!\d)\$[^\s$][^$\n<>]*+(?<!\s)\$(?!\d)")
# The block parser removes indentation, replaces NUL, and unescapes `|` in a table cell.
_ALTERED_TEXT = re.compile(r"\A[ \t]+|\ufffd")
_ALTERED_CELL_TEXT = re.compile(r"[|\ufffd]")


class MarkdownProse(Prose):
    """`file_name` identifies the links that point into this file by its name."""

    def __init__(self, source: str, is_mdx: bool = False, file_name: str = "") -> None:
        super().__init__(source)
        self.titles: list[str] = []
        self.link_spans: list[Span] = []
        self._is_mdx, self._file_name = is_mdx, file_name
        self._lines = find_line_spans(source)
        self._offset = 0  # the end of the last block that was read
        self._closing_tags: dict[str, re.Match[str] | None] = {}
        environment: EnvType = {"unclosed_jsx": []}
        tokens = create_block_parser(is_mdx).parse(source, environment)
        for previous, token in zip([None, *tokens], tokens, strict=False):
            if token.level >= MAX_NESTING - 1:
                raise ValueError(f"has blocks that are nested more than {MAX_NESTING // 2 - 1} levels deep")
            if token.map and self._get_span(token)[1] > self._offset:
                self._add_block(token, previous.type if previous else "", environment)

    def _get_span(self, token: Token) -> Span:
        assert token.map
        return self._lines[token.map[0]][0], self._lines[min(token.map[1], len(self._lines)) - 1][1]

    def _add_block(self, token: Token, parent_type: str, environment: EnvType) -> None:
        if token.type == "definition":
            self.link_spans.append(self._get_span(token))
        if token.type in ("definition", "front_matter") or token.type == "raw_block" and "/*" in token.content[:3]:
            self.add_comment(*self._get_span(token))  # `[//]: # (comment)` is a definition
        if token.type not in ("inline", "html_block") or not token.content:
            return
        content = self._map_content(token, is_cell=parent_type in ("th_open", "td_open"))
        reader: InlineReader | HtmlReader
        if token.type == "inline":
            reader = InlineReader(token.content, environment, self._is_mdx)
            if parent_type == "heading_open":
                self.titles.append(reader.title.strip())
        else:
            reader = HtmlReader(token.content, _HTML_EXPRESSION, ("alt",))
            self._skip_element(reader.hidden_element)
        self.add_nested(content, reader.prose)
        self.link_spans += (
            (content.get_source_offset(start), content.get_source_offset(end)) for start, end in reader.link_spans
        )
        self.add_context("\n")

    def _skip_element(self, tag: str | None) -> None:
        """A blank line ends an HTML block, but not the `<pre>` or similar element that is open in it."""
        if tag:
            match = self._closing_tags.get(tag)
            if tag not in self._closing_tags or (match and match.start() < self._offset):
                match = re.compile(rf"</{re.escape(tag)}>", re.IGNORECASE).search(self.source, self._offset)
                self._closing_tags[tag] = match
            self._offset = match.end() if match else self._offset

    def _map_content(self, token: Token, is_cell: bool) -> SourceMap:
        """Map the content of a block, from which the parser has removed the line prefixes, to the source."""
        assert token.map
        content = SourceMap(self.source)
        line_index, last_index = token.map[0], min(token.map[1], len(self._lines)) - 1
        for index, line in enumerate(token.content.split("\n")):
            content.add_context("\n" if index else "")
            parts = list(split_span(_ALTERED_CELL_TEXT if is_cell else _ALTERED_TEXT, line, 0, len(line)))
            texts = [line[start:end] for start, end, altered in parts if not altered]
            starts = self._find_texts(texts, *self._lines[min(line_index + index, last_index)], is_cell)
            for start, end, altered in parts:
                if altered or (offset := next(starts)) < 0:
                    content.add_context(line[start:end])
                else:
                    self._offset = offset + end - start
                    content.add_source(offset, self._offset)
        return content

    def _find_texts(self, texts: list[str], start: int, end: int, is_cell: bool) -> Iterator[int]:
        """Return the offset of each text in a line, or -1. A prefix, such as a footnote label, can equal a text."""
        start, offsets = max(start, self._offset), []
        for text in texts if is_cell else reversed(texts):
            offsets.append(offset := (self.source.find if is_cell else self.source.rfind)(text, start, end))
            if offset >= 0:
                start, end = (offset + len(text), end) if is_cell else (start, offset)
        return iter(offsets if is_cell else reversed(offsets))

    def _apply_splices(self, splices: list[Splice]) -> str:
        corrected = apply_splices(self.source, splices)
        if not (self.titles and any(self.source.find("#", *span) >= 0 for span in self.link_spans)):
            return corrected
        new = MarkdownProse(corrected, self._is_mdx)
        anchors = map_anchors(self.titles, new.titles)
        return apply_splices(corrected, update_links(corrected, new.link_spans, anchors, self._file_name))
