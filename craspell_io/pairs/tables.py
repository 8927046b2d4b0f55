"""Reads pairs from TSV and CSV."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from modeling_craspell.schema import HAN

from ..columns import HEADER_SEARCH_ROWS, compute_similarity, find_columns, is_count_row, is_number, is_partial_header
from ..delimited import Row, split_rows
from ..text_files import InputError
from .pair import Pair

_DELIMITERS = "\t,;"
_SAMPLE_CHARACTERS = 100_000
_MIN_PAIR_SIMILARITY = 0.5
_SPACED_HAN = re.compile(f"{HAN.pattern} {HAN.pattern}")
_ADJACENT_HAN = re.compile(HAN.pattern * 2)


class _Row(NamedTuple):
    line_number: int
    values: list[str]


class _Layout(NamedTuple):
    columns: tuple[int, int]  # the indices of the source and the target
    width: int


def parse_table(path: Path, text: str) -> list[Pair]:
    """Parse source then target, after a column of numbers if there is one, or any table whose header names the two."""
    delimiter = max(_DELIMITERS, key=lambda delimiter: _score_delimiter(text[:_SAMPLE_CHARACTERS], delimiter))
    rows = _parse_rows(path, text, delimiter)
    head = _drop_title_rows(list(islice(rows, HEADER_SEARCH_ROWS)))
    if not head:
        return []
    layout, pairs = _infer_layout(path, head[0]), []
    for row in chain(head, rows):
        if columns := find_columns(row.values):  # concatenated files repeat the header
            layout = _Layout(columns, len(row.values))
        else:
            pairs.append(_extract_pair(path, row, layout))
    sentences = list(chain.from_iterable(pairs))
    if not any(map(_ADJACENT_HAN.search, sentences)) and any(map(_SPACED_HAN.search, sentences)):
        return [Pair(*(sentence.replace(" ", "") for sentence in pair)) for pair in pairs]  # one token per character
    return pairs


def _score_delimiter(sample: str, delimiter: str) -> tuple[bool, float, int]:
    widths = [
        1 if _has_quoting_error(sample, row, delimiter) else len(row.cells)
        for row in split_rows(sample, delimiter)
        if row.cells[-1].end > row.cells[0].start
    ]
    split_fraction = sum(width > 1 for width in widths) / max(len(widths), 1)
    # Sentences often contain commas, but seldom tabs.
    return delimiter == "\t" and split_fraction >= 0.5, split_fraction, widths.count(2)


def _has_quoting_error(text: str, row: Row, delimiter: str) -> bool:
    return delimiter != "\t" and any(cell.has_unclosed_quote(text) for cell in row.cells)


def _parse_rows(path: Path, text: str, delimiter: str) -> Iterator[_Row]:
    """Yield the rows that are not blank."""
    for row in split_rows(text, delimiter):
        if _has_quoting_error(text, row, delimiter):
            raise InputError(f"{path}:{row.line_number}: has a quoted cell that does not close at a {delimiter!r}")
        values = [value.strip() for value in row.get_values(text)]
        if any(values):
            yield _Row(row.line_number, values)


def _drop_title_rows(head: list[_Row]) -> list[_Row]:
    """Remove the rows above the first header, unless one of them is a pair."""
    for index, row in enumerate(head):
        if find_columns(row.values):
            return head[index:]
        filled = [value for value in row.values if value]
        if len(filled) > 1 and compute_similarity(*filled[-2:]) >= _MIN_PAIR_SIMILARITY:
            break
    return head


def _infer_layout(path: Path, first_row: _Row) -> _Layout:
    if columns := find_columns(first_row.values):
        return _Layout(columns, len(first_row.values))
    filled = [value for value in first_row.values if value]
    if len(filled) > 1:
        is_ascii_header = "".join(filled).isascii() and len({value.lower() for value in filled}) > 1
        if is_ascii_header or (filled[-2] != filled[-1] and is_partial_header(*filled[-2:])):
            raise InputError(
                f"{path}:{first_row.line_number}: {filled!s:.200} looks like a header; "
                "name the columns 'source' and 'target'"
            )
    if len(filled) == 3 and is_number(first_row.values[0]):  # ECSpell's error count, or CSCD-NS's label
        return _Layout((1, 2), 3)
    return _Layout((0, 1), 2)


def _extract_pair(path: Path, row: _Row, layout: _Layout) -> Pair:
    location, values = f"{path}:{row.line_number}", row.values
    pair = Pair(*(values[index] if index < len(values) else "" for index in layout.columns))
    if not all(pair) or any(values[layout.width :]):
        raise InputError(
            f"{location}: expected a source and a target sentence in {layout.width} columns, separated by a tab, "
            f"a comma or a semicolon, but found {sum(map(bool, values))} non-empty"
        )
    if pair.source.count("\n") != pair.target.count("\n"):
        raise InputError(f"{location}: only one sentence of the pair spans lines, so a quote is probably not closed")
    if is_count_row(*pair):
        raise InputError(f"{location}: expected a target sentence, but got the number {pair.target}")
    return pair
