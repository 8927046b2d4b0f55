"""Rejoins the printed lines of a PDF into paragraphs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from craspell.office.pdf_text import Line

# Distances are multiples of the font size.
_MAX_LINE_PITCH = 3.2
_MAX_END_GAP = 2.2  # a closing mark cannot start a line, so it takes the preceding character to the next one
_LATIN_CHARACTER_WIDTH = 0.6
_MIN_COLUMN_WIDTH = 12
_MIN_UNPUNCTUATED_WIDTH = 20

_NEIGHBOR_RADIUS = 4  # lines
_MIN_ALIGNED_LINE_COUNT = 3

_SENTENCE_MARK = re.compile("[，。；！？、]")
_SENTENCE_END = re.compile(r"[。！？!?：:；][”’」』）)]*$")
_LIST_MARKER = re.compile(
    r"[•●■◆▪\ufffc]\s|[•●■◆▪]|[(（][0-9一二三四五六七八九十]{1,3}[)）]|[0-9]{1,3}[.．]\D|第.{1,7}[章节節条條]\s"
)
_PAGE_NUMBER = re.compile(r"[\s\-–—/第页頁共，,]*(?:\d[\d\s\-–—/第页頁共，,]*)")
_LEADING_WORD = re.compile(r"[“‘（《「]?[!-~]*")


def join_paragraphs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Yield the lines of each paragraph. A header or a footer that interrupts a paragraph follows that paragraph."""
    is_running = _find_running_lines(lines)
    _renumber_lines(lines, is_running)
    body = [line for line, running in zip(lines, is_running, strict=True) if not running]
    continuations = iter(_find_continuations(body))
    paragraph: list[Line] = []
    deferred_paragraphs: list[list[Line]] = []
    for line, running in zip(lines, is_running, strict=True):
        if running:
            deferred_paragraphs.append([line])
        elif next(continuations):
            paragraph.append(line)
        else:
            yield from filter(None, [paragraph, *deferred_paragraphs])
            paragraph, deferred_paragraphs = [line], []
    yield from filter(None, [paragraph, *deferred_paragraphs])


def _find_running_lines(lines: Sequence[Line]) -> list[bool]:
    """Mark page numbers, and margin text that recurs at the same position on another page."""
    keys = [(re.sub(r"\d+", "0", line.text), round(line.depth)) for line in lines]
    pages_by_key = defaultdict(set)
    for key, line in zip(keys, lines, strict=True):
        pages_by_key[key].add(line.page)
    return [
        line.is_in_margin and (len(pages_by_key[key]) > 1 or bool(_PAGE_NUMBER.fullmatch(line.text)))
        for key, line in zip(keys, lines, strict=True)
    ]


def _renumber_lines(lines: Sequence[Line], is_running: Sequence[bool]) -> None:
    """Count headers first and footers last, although word processors draw both before or after the body."""
    for _, group in groupby(zip(lines, is_running, strict=True), key=lambda item: item[0].page):
        page = list(group)
        body_depth = next((line.depth for line, running in page if not running), 0)
        ranks = {line.number: (1 if line.depth > body_depth else -1) if running else 0 for line, running in page}
        numbers = {old: new for new, old in enumerate(sorted(ranks, key=ranks.__getitem__), start=1)}
        for line, _ in page:
            line.number = numbers[line.number]


def _find_continuations(lines: Sequence[Line]) -> Iterator[bool]:
    """Yield, for each line, whether it continues the paragraph of the preceding line."""
    blocks = _group_blocks(lines)
    page_ends: dict[int, float] = {}
    for line in lines:
        page_ends[line.page] = max(line.end, page_ends.get(line.page, line.end))
    is_interrupted = False
    for block, next_block in zip(blocks, [*blocks[1:], None], strict=False):
        yield is_interrupted
        right_margins = _find_right_margins(block)
        is_punctuated = any(_SENTENCE_MARK.search(line.text) for line in block)
        for line, next_line, right_margin in zip(block, block[1:], right_margins, strict=False):
            is_prose = is_punctuated or _get_width(line) >= _MIN_UNPUNCTUATED_WIDTH
            is_indented = next_line.start > line.start + line.font_size and not _LIST_MARKER.match(line.text)
            is_finished = _SENTENCE_END.search(line.text) and (is_indented or _LIST_MARKER.match(next_line.text))
            yield is_prose and not is_finished and _is_wrapped(line, next_line, right_margin)
        line = block[-1]
        is_interrupted = (
            next_block is not None
            and (next_block[0].page == line.page + 1 or _starts_next_column(line, next_block[0]))
            and is_punctuated
            and _get_width(line) >= _MIN_COLUMN_WIDTH
            and not _SENTENCE_END.search(line.text)
            and _is_wrapped(line, next_block[0], right_margins[-1] if len(block) > 1 else page_ends[line.page])
        )


def _find_right_margins(block: Sequence[Line]) -> list[float]:
    """Return the right margin of each line. It changes within a block beside a picture, or where columns begin."""
    # A high quantile, since hanging punctuation and long URLs extend past the margin.
    block_margin = sorted(line.end for line in block)[len(block) * 9 // 10]
    margins = []
    for index, line in enumerate(block):
        neighbors = block[max(index - _NEIGHBOR_RADIUS, 0) : index + _NEIGHBOR_RADIUS + 1]
        aligned_count = sum(
            abs(other.end - line.end) <= line.font_size and not _SENTENCE_END.search(other.text) for other in neighbors
        )
        is_aligned = aligned_count >= _MIN_ALIGNED_LINE_COUNT and _get_width(line) >= _MIN_COLUMN_WIDTH
        margins.append(line.end if is_aligned else block_margin)
    return margins


def _group_blocks(lines: Sequence[Line]) -> list[list[Line]]:
    """Group consecutive lines that are stacked in one column or table cell."""
    blocks: list[list[Line]] = []
    for line in lines:
        if blocks and _is_directly_below(blocks[-1][-1], line):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _is_directly_below(line: Line, next_line: Line) -> bool:
    return (
        line.page == next_line.page
        and 0.5 * line.font_size < next_line.depth - line.depth <= _MAX_LINE_PITCH * line.font_size
        and next_line.start < line.end + 3 * line.font_size  # a short last line can end before the next indent
        and line.start < next_line.end + 3 * line.font_size
        and _have_same_font_size(line, next_line)
    )


def _starts_next_column(line: Line, next_line: Line) -> bool:
    return line.page == next_line.page and next_line.start > line.end and next_line.depth < line.depth - line.font_size


def _is_wrapped(line: Line, next_line: Line, right_margin: float) -> bool:
    """Return whether the start of `next_line` would not have fitted on `line`."""
    word = _LEADING_WORD.match(next_line.text)
    max_gap = _MAX_END_GAP + _LATIN_CHARACTER_WIDTH * (word.end() if word else 0)
    return right_margin - line.end <= max_gap * line.font_size and _have_same_font_size(line, next_line)


def _have_same_font_size(line: Line, other_line: Line) -> bool:
    return abs(line.font_size - other_line.font_size) <= 0.08 * line.font_size


def _get_width(line: Line) -> float:
    return (line.end - line.start) / line.font_size if line.font_size else 0
