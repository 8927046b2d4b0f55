"""Extracts the printed lines of a PDF page, with their positions."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pypdfium2
import pypdfium2.raw as pdfium

from craspell.office.document import OBJECT_PLACEHOLDER
from modeling_craspell.schema import HAN_RANGE

type Box = tuple[float, float, float, float]  # left, bottom, right, top, in PDF user space

WIDE_CHARACTER = re.compile(f"[{HAN_RANGE}\u3000-\u30ff\uff00-\uffef“”‘’…—\U00020000-\U0003ffff]")
_PRINTED_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_SPACES = re.compile(r"\s+")
_MIN_CELL_GAP = 1.5  # font sizes between two table cells, or two columns, on one baseline
_UNREADABLE_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]")

# A font draws a radical and its ideograph with one glyph, and PDF writers often map that glyph back to the radical.
# The page shows the ideograph, so it is no error. NFKC does not cover the CJK Radicals Supplement block.
_CHARACTER_MAP: dict[int, str | int] = {
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0x2F00, 0x2FD6), *range(0xF900, 0xFADA))},
    **str.maketrans(
        "⺟⺠⻁⻄⻅⻆⻉⻋⻑⻒⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻫⻬⻭⻮⻯⻰⻱⻲⻳⼾",
        "母民虎西见角贝车長镸长门青韦页风飞食马骨鬼鱼鸟卤麦黄斉齐歯齿竜龙龜亀龟户",
    ),
    0x02: "-",  # PDFium's code for a hyphen at the end of a line
}


@dataclass
class Line:
    """Text on one baseline, within one column or table cell. Coordinates are rotated to the writing direction.

    Attributes:
        character_indices: The PDFium character index of each character of `text`.
        start: Its smaller coordinate along the writing direction, and `end` is the larger one.
        depth: The coordinate of its center across the writing direction, which grows from line to line.
        is_in_margin: Whether it is near the top or the bottom of the page, where headers and footers are.
        number: The number of its printed line on the page, and `column` is its position in that line.
    """

    text: str
    character_indices: Sequence[int]
    page: int
    start: float
    end: float
    depth: float
    font_size: float
    is_in_margin: bool
    number: int
    column: int = 1


class PageText:
    """The text layer of one page. `text[i]` is the character with the PDFium index `self._indices[i]`."""

    def __init__(self, page: pypdfium2.PdfPage, text_page: pypdfium2.PdfTextPage) -> None:
        self._page, self._text_page = page, text_page
        characters: list[str] = []
        self._indices = array("I")
        for index in range(text_page.count_chars()):
            code = pdfium.FPDFText_GetUnicode(text_page.raw, index)
            if 0xDC00 <= code <= 0xDFFF and characters and "\ud800" <= characters[-1] <= "\udbff":
                characters[-1] = (characters[-1] + chr(code)).encode("utf-16", "surrogatepass").decode("utf-16")
                continue
            is_mapped = code <= 0x10FFFF and pdfium.FPDFText_HasUnicodeMapError(text_page.raw, index) != 1
            characters.append(chr(code) if is_mapped else "\ufffd")
            self._indices.append(index)
        text = re.sub("[\ud800-\udfff]", "\ufffd", "".join(characters)).translate(_CHARACTER_MAP)
        self.text, self.unreadable_count = _UNREADABLE_CHARACTER.subn(OBJECT_PLACEHOLDER, text)
        self._line_spans = [match.span() for match in _PRINTED_LINE.finditer(self.text)]
        self._direction = self._find_direction()

    def extract_lines(self, page_number: int) -> Iterator[Line]:
        """Yield lines in the order in which the page draws them, which is the reading order of exported documents."""
        _, top, _, bottom = self._rotate(self._page.get_bbox())
        for number, (line_start, line_end) in enumerate(self._merge_line_spans(), start=1):
            column = 1
            for positions in self._split_cells(line_start, line_end):
                first_box, last_box = self._get_box(positions[0]), self._get_box(positions[-1])
                middle_box = self._get_box(positions[len(positions) // 2])
                depth = (middle_box[1] + middle_box[3]) / 2
                yield Line(
                    text="".join(self.text[position] for position in positions),
                    character_indices=array("I", (self._indices[position] for position in positions)),
                    page=page_number,
                    start=first_box[0],
                    end=last_box[2],
                    depth=depth,
                    font_size=max(self._get_font_size(position) for position in positions[:: len(positions) // 4 + 1]),
                    is_in_margin=min(depth - top, bottom - depth) < 0.13 * (bottom - top),
                    number=number,
                    column=column,
                )
                column += len(positions) + 1

    def _merge_line_spans(self) -> list[tuple[int, int]]:
        """Undo the line ends that PDFium generates before and after a superscript or a subscript."""
        spans: list[tuple[int, int]] = []
        for start, end in self._line_spans:
            if spans:
                previous_box, box = self._get_box(spans[-1][1] - 1), self._get_box(start)
                is_overlapping = box[1] < previous_box[3] and previous_box[1] < box[3]
                if is_overlapping and -0.2 <= (box[0] - previous_box[2]) / (self._get_font_size(start) or 1) <= 1:
                    start = spans.pop()[0]
            spans.append((start, end))
        return spans

    def _split_cells(self, start: int, end: int) -> Iterator[list[int]]:
        """Yield the positions in `text` of each cell of a line, without spaces that letter spacing has caused."""
        positions: list[int] = []
        for spaces in _SPACES.finditer(self.text, start, end):
            positions += range(start, spaces.start())
            before, start = spaces.start() - 1, spaces.end()
            gap = self._get_box(start)[0] - self._get_box(before)[2]
            is_generated = pdfium.FPDFText_IsGenerated(self._text_page.raw, self._indices[spaces.start()]) == 1
            if abs(gap) > _MIN_CELL_GAP * self._get_font_size(before):
                yield positions
                positions = []
            elif not is_generated or (
                spaces[0] == " " and not WIDE_CHARACTER.search(self.text[before] + self.text[start])
            ):
                positions.append(spaces.start())
        yield [*positions, *range(start, end)]

    def _find_direction(self) -> tuple[int, int]:
        """Return the unit vector along which most characters advance. Rotated and vertical text is not (1, 0)."""
        character_counts = Counter({(1, 0): 0})
        for start, end in self._line_spans:
            first, last = (self._text_page.get_charbox(self._indices[i], loose=True) for i in (start, end - 1))
            x, y = last[0] - first[0], last[1] - first[1]
            direction = (1 if x >= 0 else -1, 0) if abs(x) >= abs(y) else (0, 1 if y > 0 else -1)
            character_counts[direction] += end - start - 1
        return character_counts.most_common(1)[0][0]

    def _get_box(self, position: int) -> Box:
        return self._rotate(self._text_page.get_charbox(self._indices[position], loose=True))

    def _get_font_size(self, position: int) -> float:
        matrix = pdfium.FS_MATRIX()
        pdfium.FPDFText_GetMatrix(self._text_page.raw, self._indices[position], matrix)
        size = pdfium.FPDFText_GetFontSize(self._text_page.raw, self._indices[position])
        return float(abs(size) * abs(matrix.a * matrix.d - matrix.b * matrix.c) ** 0.5)

    def _rotate(self, box: Box) -> Box:
        """Return the min start, min depth, max start and max depth of `box`."""
        x, y = self._direction
        left, bottom, right, top = box
        starts, depths = (left * x + bottom * y, right * x + top * y), (left * y - bottom * x, right * y - top * x)
        return min(starts), min(depths), max(starts), max(depths)
