"""Splits CSV and TSV text into rows of cells with their offsets, which the `csv` module does not report."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE_BREAK = re.compile(r"\r\n|\r|\n")


class Cell(NamedTuple):
    """`text[start:end]` is the cell's content, without enclosing quotes and with `""` still escaped."""

    start: int
    end: int
    is_quoted: bool

    def get_value(self, text: str) -> str:
        content = text[self.start : self.end]
        return content.replace('""', '"') if self.is_quoted else content

    def has_unclosed_quote(self, text: str) -> bool:
        """Whether the cell opens with a quote that does not close at a delimiter: an error in CSV, but text in TSV."""
        return not self.is_quoted and text[self.start : self.end].lstrip(" ").startswith('"')


class Row(NamedTuple):
    line_number: int  # of the row's first line, from 1
    cells: list[Cell]

    def get_values(self, text: str) -> list[str]:
        return [cell.get_value(text) for cell in self.cells]


def split_rows(text: str, delimiters: str) -> Iterator[Row]:
    """Yield every row, lazily and in linear time. Each character of `delimiters` separates cells.

    A blank line is a row with one empty cell. A cell with an unclosed quote is unquoted, so it never merges rows.
    """
    escaped = re.escape(delimiters)
    # TSV corpora do not quote, so a quotation mark that opens a sentence must not consume the next cell.
    quoted_character = '[^"\t]' if delimiters == "\t" else '[^"]'
    pattern = re.compile(
        rf'(?: *+"(?P<quoted>(?:{quoted_character}++|"")*+)" *+|(?P<unquoted>[^{escaped}\r\n]*+))'
        rf"(?:(?P<delimiter>[{escaped}])|\r\n|\r|\n|\Z)"
    )
    cells: list[Cell] = []
    offset, line_number, line_count = 0, 1, 1
    while (offset < len(text) or cells) and (match := pattern.match(text, offset)):
        is_quoted = match["quoted"] is not None
        cells.append(Cell(*match.span("quoted" if is_quoted else "unquoted"), is_quoted))
        if is_quoted:
            line_count += len(_LINE_BREAK.findall(match["quoted"]))
        offset = match.end()
        if match["delimiter"] is None:
            yield Row(line_number, cells)
            cells, line_number, line_count = [], line_number + line_count, 1
