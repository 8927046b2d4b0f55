"""Parses the lines of a confusion list, whose delimiters may vary by line and may also occur inside a form."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from craspell_io.columns import (
    HEADER_SEARCH_ROWS,
    compute_similarity,
    find_columns,
    is_count_row,
    is_number,
    is_partial_header,
)
from craspell_io.delimited import split_rows
from craspell_io.text_files import InputError

MAX_LINE_LENGTH = 1000

_WHITESPACE = " "  # as a delimiter, stands for any run of whitespace
_PUNCTUATION = ",;，；、|:：=→"
_DELIMITER_SETS = ("\t", _PUNCTUATION, ",", ";", "|", "→", _WHITESPACE)
_ANY_DELIMITER = re.compile(rf"[\s{_PUNCTUATION}]")
_ARROW = re.compile("(?:--?|=)>")
_WHITESPACE_CELL = re.compile(r'"((?:[^"]|"")*+)"(?!\S)|(\S+)')
# A split that leaves a delimiter inside a form is accepted only if its two forms clearly resemble each other.
_MIN_SIMILARITY, _MIN_SIMILARITY_MARGIN = 0.5, 0.15


class _Value(NamedTuple):
    text: str
    is_quoted: bool


class _Header(NamedTuple):
    columns: tuple[int, int]  # the indices of the wrong form and its replacement
    width: int
    delimiters: str


class _Candidate(NamedTuple):
    """One way to split a line."""

    source: str
    target: str
    delimiters: str
    has_inner_space: bool  # in a form that is not quoted
    has_inner_punctuation: bool

    @property
    def similarity(self) -> float:
        return compute_similarity(self.source, self.target)


def parse_confusions(name: str, lines: Iterator[tuple[int, str]]) -> dict[str, str]:
    """Map each wrong form to its replacement. `lines` have their numbers, and error messages start with `name`."""
    confusions: dict[str, str] = {}
    header = None
    for line_number, line in chain(_drop_title_lines(list(islice(lines, HEADER_SEARCH_ROWS))), lines):
        try:
            splits = _split_line(line)
            if new_header := _find_header(splits):
                header = new_header
            elif splits:
                source, target = _parse_row(splits, header)
                if not (header or confusions) and source != target and is_partial_header(source, target):
                    raise ValueError("looks like a header; name the columns 'wrong' and 'right'")
                if confusions.setdefault(source, target) != target:
                    raise ValueError(f"conflicts with the earlier replacement {confusions[source]!r}")
        except ValueError as error:
            raise InputError(f"{name}:{line_number}: {line[:60]!r} {error}") from None
    return confusions


def _drop_title_lines(head: list[tuple[int, str]]) -> Iterable[tuple[int, str]]:
    """Remove the lines above the first header, except Chinese ones whose forms resemble each other."""
    data_lines: list[tuple[int, str]] = []
    for index, (line_number, line) in enumerate(head):
        try:
            splits = _split_line(line)
            if _find_header(splits):
                return data_lines + head[index:]
            source, target = _parse_row(splits, None)
        except ValueError:
            continue
        is_similar = len(source) == len(target) == 1 or compute_similarity(source, target) >= _MIN_SIMILARITY
        if is_similar and not line.isascii():
            data_lines.append((line_number, line))
    return head


def _split_line(line: str) -> dict[str, list[_Value]]:
    """Return the cells for each delimiter set that occurs in `line`. A blank spreadsheet row gives no entries."""
    if len(line) > MAX_LINE_LENGTH:
        raise ValueError(f"is longer than {MAX_LINE_LENGTH} characters")
    if re.fullmatch(r'(?:"")?(?:[,;](?:"")?)+', line):
        return {}
    if match := re.fullmatch(r'"([^"]*)",*', line):  # a spreadsheet had the whole line in one cell
        line = match[1]
    line = _ARROW.sub("→", line) if len(_ARROW.findall(line)) == 1 and "\t" not in line and '"' not in line else line
    splits = {}
    for delimiters in _DELIMITER_SETS:
        if delimiters == _WHITESPACE:
            cells = _WHITESPACE_CELL.findall(line)
            splits[delimiters] = [_Value(bare or quoted.replace('""', '"'), not bare) for quoted, bare in cells]
        elif any(delimiter in line for delimiter in delimiters):
            [row] = split_rows(line, delimiters)
            splits[delimiters] = [_Value(cell.get_value(line).strip(), cell.is_quoted) for cell in row.cells]
    return splits


def _find_header(splits: dict[str, list[_Value]]) -> _Header | None:
    for delimiters in (*"\t,;|", _PUNCTUATION, _WHITESPACE):
        values = splits.get(delimiters, [])
        if len(values) > 1 and (columns := find_columns(value.text for value in values)):
            return _Header(columns, len(values), delimiters)
    return None


def _parse_row(splits: dict[str, list[_Value]], header: _Header | None) -> tuple[str, str]:
    is_table_row = False
    if header and header.width > 2 and header.delimiters != _WHITESPACE and header.delimiters in splits:
        is_table_row = True
        splits = {header.delimiters: splits[header.delimiters]}
    candidates = [
        candidate
        for delimiters, values in splits.items()
        if (candidate := _build_candidate(values, delimiters, header))
    ]
    if not candidates:
        raise ValueError("must have a wrong form, its replacement, and at most a count")
    source, target, *_ = candidates[0] if is_table_row else _choose_candidate(candidates)
    if all(re.fullmatch("“.+”|‘.+’|「.+」|'.+'|`.+`", form) for form in (source, target)) and source[0] == target[0]:
        return source[1:-1], target[1:-1]
    return source, target


def _build_candidate(values: list[_Value], delimiters: str, header: _Header | None) -> _Candidate | None:
    """Return `None` if `values` are not a valid row."""
    if header and header.width > 2 and delimiters == header.delimiters:
        if len(values) <= max(header.columns) or any(value.text for value in values[header.width :]):
            return None
        source, target = (values[index] for index in header.columns)
    elif header and header.width > 2 and max(header.columns) > 1:
        return None
    else:
        filled = [value for value in values if value.text]
        if len(filled) == 3 and is_number(filled[2].text):
            del filled[2]  # a count
        elif len(filled) == 3 and is_number(filled[0].text):
            del filled[0]  # a row number
        elif len(filled) == 2 and values[:2] != filled and (is_number(filled[1].text) or header and header.width > 2):
            return None  # a form is empty, and a count or a note follows
        if len(filled) != 2:
            return None
        source, target = filled[::-1] if header and header.columns[0] > header.columns[1] else filled
    if not (source.text and target.text) or (is_count_row(source.text, target.text) and not target.is_quoted):
        return None
    unquoted = [value.text for value in (source, target) if not value.is_quoted]
    if delimiters != "\t" and any(text.startswith('"') and text.count('"') % 2 for text in unquoted):
        return None  # an unclosed quote
    inner_delimiters = _ANY_DELIMITER.findall("".join(unquoted))
    has_inner_space = any(delimiter.isspace() for delimiter in inner_delimiters)
    has_inner_punctuation = any(not delimiter.isspace() for delimiter in inner_delimiters)
    return _Candidate(source.text, target.text, delimiters, has_inner_space, has_inner_punctuation)


def _choose_candidate(candidates: list[_Candidate]) -> _Candidate:
    first, last = candidates[0], candidates[-1]
    if len(candidates) > 1 and last.delimiters == _WHITESPACE and last.has_inner_punctuation and last.similarity == 1:
        return last  # only the punctuation changes, as in `好吗， 好吗？`
    for candidate in candidates:
        if not (candidate.has_inner_space or candidate.has_inner_punctuation):
            return candidate
    if first.delimiters == "\t" and not re.search(".[,;]", first.target):
        return first
    best, *others = sorted({candidate[:2]: candidate for candidate in candidates}.values(), key=lambda c: -c.similarity)
    if not others and not best.has_inner_punctuation:
        return best
    margin = best.similarity - (others[0].similarity if others else 0)
    has_stray_delimiter = best.target[-1] in ",;，；、" and not best.source.endswith(tuple(_PUNCTUATION))
    has_stray_delimiter &= best.target[:-1] != best.source
    if best.similarity >= _MIN_SIMILARITY and margin >= _MIN_SIMILARITY_MARGIN and not has_stray_delimiter:
        return best
    raise ValueError("has a delimiter inside a form, so it is ambiguous; enclose each form in double quotes")
