"""One column of a CSV or TSV table."""

import re
from bisect import bisect_right
from collections import Counter
from itertools import groupby, islice
from typing import NamedTuple

from craspell.formats.directives import find_comment_lines
from craspell.formats.prose import Prose, Splice, apply_splices
from craspell.formats.syntax import PLAIN, Syntax, create_escape
from craspell_io.delimited import Cell, split_rows

_DELIMITERS = ",\t;|，"
_SAMPLE_ROW_COUNT = 50
_DELIMITER_DECLARATION = re.compile(r'"?sep=([,;\t|])"?[\r\n]')  # Excel's convention
_NON_DECIMAL_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_DOUBLED_QUOTE = re.compile('""')
_QUOTED_SYNTAX = Syntax(create_escape({'"': '""'}, reserved="\t"))
_TSV_SYNTAX = Syntax(create_escape(reserved='"\t'), has_markup=True)

type _Sample = list[list[str]]


class _Layout(NamedTuple):
    delimiter: str | None  # `None` if the table has one column, whose commas are text
    first_row_index: int
    column_index: int
    header_width: int | None


class _TableProse(Prose):
    """Quotes a cell when an edit adds a delimiter or a quotation mark to it."""

    def __init__(self, source: str, delimiter: str) -> None:
        super().__init__(source)
        self.cells: list[Cell] = []
        self._delimiter = delimiter

    def _apply_splices(self, splices: list[Splice]) -> str:
        def get_cell(splice: Splice) -> Cell:
            return self.cells[bisect_right(self.cells, splice.start, key=lambda cell: cell.start) - 1]

        cell_splices = []
        for (start, end, is_quoted), group in groupby(sorted(splices, key=lambda splice: splice[:2]), key=get_cell):
            old = self.source[start:end]
            new = apply_splices(old, (Splice(a - start, b - start, replacement) for a, b, replacement in group))
            if not is_quoted and (
                any(new.count(character) > old.count(character) for character in self._delimiter + '"')
                or new.lstrip(" ").startswith('"') > old.lstrip(" ").startswith('"')
            ):
                new = '"' + new.replace('"', '""') + '"'
            cell_splices.append(Splice(start, end, new))
        return apply_splices(self.source, cell_splices)


def read_table(source: str, column: str, default_delimiter: str) -> Prose:
    """`column` is a name in the header, or else a number from 1."""
    layout = _find_layout(source, column, default_delimiter)
    delimiter = layout.delimiter or default_delimiter
    prose = _TableProse(source, delimiter)
    comment_starts = set()
    for start, end in find_comment_lines(source):
        prose.add_comment(start, end)
        comment_starts.add(start)
    for row in islice(split_rows(source, layout.delimiter or "\t"), layout.first_row_index, None):
        if row.cells[0].start in comment_starts:
            continue
        if layout.delimiter not in (None, "\t") and any(cell.has_unclosed_quote(source) for cell in row.cells):
            raise ValueError(f"line {row.line_number} has a quoted cell that does not end at a delimiter")
        if (width := layout.header_width) and any(cell.start < cell.end for cell in row.cells[width:]):
            raise ValueError(f"line {row.line_number} has {len(row.cells)} cells, but the header has {width}")
        if layout.column_index < len(row.cells):
            cell = row.cells[layout.column_index]
            prose.cells.append(cell)
            if cell.is_quoted:
                prose.syntax = _QUOTED_SYNTAX
                prose.add_escaped(cell.start, cell.end, _DOUBLED_QUOTE, lambda _: '"')
            else:
                prose.syntax = _TSV_SYNTAX if "\t" in (delimiter, layout.delimiter) else PLAIN
                prose.add_source(cell.start, cell.end)
            prose.add_context("\n")
    return prose


def _find_layout(source: str, column: str, default_delimiter: str) -> _Layout:
    declaration = _DELIMITER_DECLARATION.match(source)
    samples = {
        delimiter: [
            [value.strip().casefold() for value in row.get_values(source)]
            for row in islice(split_rows(source, delimiter), _SAMPLE_ROW_COUNT)
        ]
        for delimiter in (declaration[1] if declaration else dict.fromkeys(default_delimiter + _DELIMITERS))
    }
    if declaration:
        samples[declaration[1]][0] = [""]
    delimiters = _rank_delimiters(samples)
    if not column.isdecimal() and (layout := _find_header(samples, delimiters, column)):
        return layout
    rows = [row for row in samples[delimiters[0]] if any(row)]
    if not rows:
        return _Layout(delimiters[0], 0, 0, None)
    if not (column.isdecimal() and 1 <= int(column) <= max(map(len, rows))):
        names = ", ".join(repr(cell[:20]) for cell in next((row for row in rows if len(row) > 1), rows[0])[:12])
        if not column.isdecimal() and any(column.strip().casefold() in row for row in rows):
            names += f", and the later row that holds {column} is no wider, so it is read as data"
        raise ValueError(f"has no column {column}; its first row has {names}")
    if len(delimiters) > 1:
        raise ValueError(
            f"could be delimited by {' or '.join(map(repr, delimiters))}; name the column by its header, "
            f"or add a first line such as sep={delimiters[-1]}"
        )
    return _Layout(delimiters[0], 0, int(column) - 1, None)


def _count_regular_rows(sample: _Sample) -> int:
    """Return the largest number of rows that have the same width, of at least two cells."""
    return max(Counter(len(row) for row in sample if len(row) > 1).values(), default=0)


def _rank_delimiters(samples: dict[str, _Sample]) -> list[str]:
    """Return the delimiters that fit the rows best. The full-width comma is too common in text to be a candidate."""
    counts = {delimiter: _count_regular_rows(sample) for delimiter, sample in samples.items() if delimiter != "，"}
    best = [delimiter for delimiter, count in counts.items() if count == max(counts.values())]
    if not counts[best[0]]:
        return best[:1]
    if "\t" in best:  # text does not have the same number of tabs in every row
        return ["\t"]
    if "," in best and len(best) > 1:
        other = next(delimiter for delimiter in best if delimiter != ",")
        if not any(_NON_DECIMAL_COMMA.search(cell) for row in samples[other] for cell in row):
            best.remove(",")
    return best


def _find_header(samples: dict[str, _Sample], best_delimiters: list[str], column: str) -> _Layout | None:
    """Only narrower title rows can precede the header. Otherwise the cell that equals `column` is data."""
    name = column.strip().casefold()
    best_count = _count_regular_rows(samples[best_delimiters[0]])
    candidates = []
    for delimiter, sample in samples.items():
        max_width = 0
        for index, row in enumerate(sample):
            width = sum(map(bool, row)) + (any(row) and not row[0])  # an index column has no name
            if name in row and (
                max_width == 0
                or (width > max_width and _count_regular_rows(sample) >= best_count)
                or (width == max_width == 1 and not best_count > index and not any(sample[index - 1]))
            ):
                candidates.append((width == 1, index, delimiter, row))
            if width > 1 or not row[0].startswith("#"):
                max_width = max(max_width, width)
    if not candidates:
        return None
    # A single cell is a title if a wider row also has the name.
    _, index, delimiter, row = min(candidates, key=lambda candidate: candidate[:2])
    if row.count(name) > 1:
        raise ValueError(f"has {row.count(name)} columns named {column}; choose one by its number")
    return _Layout(delimiter if len(row) > 1 else None, index + 1, row.index(name), len(row))
