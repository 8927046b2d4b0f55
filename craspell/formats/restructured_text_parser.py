"""Runs Docutils on Sphinx sources, without file access and in linear time."""

import re
from collections.abc import Iterator
from types import SimpleNamespace

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Directive, Parser, directives, states
from docutils.parsers.rst.directives.tables import ListTable

from craspell.formats.spans import Span, SpanSet, get_line_number

LIST_TABLE_CLASS = "list-table"
MAX_PARAGRAPH_LENGTH = 20_000  # inline parsing takes quadratic time
_MIN_CHUNK_LENGTH = 20_000
_TOP_LEVEL_BLOCK = re.compile(r"(?<![\s:])[ \t]*+(?:\r?\n[ \t]*+){2,}+(?<=\n)(?=\S)")
_TABLE_BORDER = re.compile(r"^=++(?: ++=++)++[ \t]*+(?P<blank_line>\r?\n[ \t]*+\r?\n)?", re.MULTILINE)
_PROSE_DIRECTIVE = re.compile(
    r"\.\. +((?:seealso|todo|only|hlist|centered|version\w+|deprecated|tabs?|tab-set|tab-item|group-tab|dropdown|card|"
    r"function|method|attribute|data|exception|option|envvar|describe|(?:py|c|cpp|js|http):\w+)) ?::"
)


class _ProseDirective(Directive):
    """Represents a Sphinx directive whose content is prose. It declares no arguments, so they start the content."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        header_length = 0
        if self.name not in ("seealso", "todo", "centered"):
            header_length = int(bool(self.block_text.partition("\n")[0].partition("::")[2].strip()))
        while header_length < len(self.content) and re.match(r":[\w-]+:(?: |$)", self.content[header_length]):
            header_length += 1
        container = nodes.container()
        self.state.nested_parse(self.content[header_length:], self.content_offset + header_length, container)
        return [container]


class _MarkedListTable(ListTable):
    """Adds `LIST_TABLE_CLASS`, because the cells of a list table, unlike those of others, can change width."""

    def run(self) -> list[nodes.table | nodes.system_message]:
        self.options["class"] = [LIST_TABLE_CLASS]
        return list(super().run())


def parse_chunks(text: str) -> Iterator[tuple[int, nodes.document]]:
    """Yield the offset and the tree of each chunk. Docutils copies the remaining lines at every list and directive."""
    directives.register_directive("list-table", _MarkedListTable)
    for name in set(_PROSE_DIRECTIVE.findall(text)):
        directives.register_directive(name, _ProseDirective)
    settings = frontend.get_default_settings(Parser)
    settings.report_level = settings.halt_level = utils.Reporter.SEVERE_LEVEL + 1
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.syntax_highlight, settings.line_length_limit = "none", len(text) * 8
    inliner = states.Inliner()
    parse_inline = inliner.parse
    title_styles: list[str | tuple[str, str]] = []
    start, prefix = 0, ""

    def parse_within_limit(paragraph: str, lineno: int, memo: SimpleNamespace, parent: nodes.Element) -> object:
        if len(paragraph) > MAX_PARAGRAPH_LENGTH:
            line_number = get_line_number(text, start) - 1 + lineno - prefix.count("\n")
            raise ValueError(f"line {line_number} starts a paragraph of more than {MAX_PARAGRAPH_LENGTH:,} characters")
        title_styles.extend(memo.title_styles[len(title_styles) :])
        return parse_inline(paragraph, lineno, memo, parent)

    inliner.parse = parse_within_limit
    for start, end in _split_chunks(text):
        # One title in each style so far, so that the titles of this chunk have valid levels.
        prefix = "".join(
            f"a\n{style * 4}\n\n" if isinstance(style, str) else f"{style[0] * 4}\na\n{style[1] * 4}\n\n"
            for style in title_styles
        )
        document = utils.new_document("", settings)
        try:
            Parser(inliner=inliner).parse(prefix + text[start:end], document)
        except RecursionError as error:
            raise ValueError("has blocks that are nested too deeply") from error
        yield start, document


def _split_chunks(text: str) -> Iterator[Span]:
    """Split before an unindented block, except in a simple table, which can hold blank lines."""
    table_spans, table_start = [], None
    for border in _TABLE_BORDER.finditer(text):
        if table_start is None:
            table_start = border.end()
        elif border["blank_line"]:
            table_spans.append((table_start, border.end()))
            table_start = None
    tables, start = SpanSet(table_spans), 0
    for separator in _TOP_LEVEL_BLOCK.finditer(text):
        if separator.end() - start >= _MIN_CHUNK_LENGTH and separator.end() not in tables:
            yield start, separator.end()
            start = separator.end()
    yield start, len(text)
