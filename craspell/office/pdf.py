"""PDF files. Their text is never changed: findings are written as highlights with notes."""

import ctypes
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from io import BytesIO
from threading import Lock

import pypdfium2
import pypdfium2.raw as pdfium

from craspell.formats.prose import Finding
from craspell.office.document import AUTHOR, Location, OfficeDocument
from craspell.office.pdf_layout import join_paragraphs
from craspell.office.pdf_text import WIDE_CHARACTER, Box, Line, PageText
from craspell_io.text_files import InputError
from modeling_craspell.schema import Edit

_PDFIUM_LOCK = Lock()  # PDFium is not thread-safe, even across documents
_ANNOTATION_PERMISSION = 1 << 5
_HIGHLIGHT_COLOR = (255, 215, 0, 255)
_MAX_UNREADABLE_FRACTION = 0.2
_MAX_STAMP_LENGTH = 50  # characters of a page number or a watermark on a scanned page


class PdfDocument(OfficeDocument):
    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(name)
        self._data = data
        self._character_indices = array("I")  # the PDFium index of each character of `prose.source`, on its page
        self._character_count = 0
        with self._open_pdf() as pdf:
            lines = [line for number in range(1, len(pdf) + 1) for line in self._read_page(pdf, number)]
        for paragraph in join_paragraphs(lines):
            self._add_lines(paragraph)
        self._build_prose()

    @contextmanager
    def _open_pdf(self) -> Iterator[pypdfium2.PdfDocument]:
        try:
            with _PDFIUM_LOCK, closing(pypdfium2.PdfDocument(self._data)) as pdf:
                yield pdf
        except pypdfium2.PdfiumError as error:
            if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                raise InputError(f"{self.name}: is encrypted; save a copy without the password") from error
            raise InputError(f"{self.name}: is damaged, or is not a PDF file: {error}") from error

    def _read_page(self, pdf: pypdfium2.PdfDocument, number: int) -> list[Line]:
        try:
            with closing(pdf[number - 1]) as page:
                text_page = page.get_textpage()
                self._character_count += text_page.count_chars()
                self._check_character_count(self._character_count)
                page_text = PageText(page, text_page)
                length = len("".join(page_text.text.split()))
                if not length or (length <= _MAX_STAMP_LENGTH and _is_covered_by_image(page)):
                    self.unread_parts.append(f"page {number} has no text layer" + (" for its image" if length else ""))
                elif page_text.unreadable_count > _MAX_UNREADABLE_FRACTION * length:
                    self.unread_parts.append(f"page {number} has text in a font with no Unicode mapping")
                return list(page_text.extract_lines(number))
        except pypdfium2.PdfiumError:
            self.unread_parts.append(f"page {number} is damaged")
            return []

    def _add_lines(self, lines: Sequence[Line]) -> None:
        for index, line in enumerate(lines):
            if index and not WIDE_CHARACTER.search(lines[index - 1].text[-1] + line.text[0]):
                self._add_text(" ")
                self._character_indices.append(self._character_indices[-1])
            self._set_location(Location(f"page {line.page}", line.page, line.number, line.column))
            self._add_text(line.text)
            self._character_indices.extend(line.character_indices)
        self._end_paragraph()
        self._character_indices.append(self._character_indices[-1])

    def write_findings(self, findings: Iterable[Finding], track_changes: bool = True) -> bytes:
        """Return a copy with a highlight and a note for each finding. `track_changes` has no effect."""
        highlights_by_page: defaultdict[int, list[tuple[str, list[int]]]] = defaultdict(list)
        for finding in findings:
            for page_number, indices in self._find_characters(finding).items():
                highlights_by_page[page_number].append((_format_note(finding.edit), indices))
        if not highlights_by_page:
            return self._data
        output = BytesIO()
        with self._open_pdf() as pdf:
            if not pdfium.FPDF_GetDocPermissions(pdf) & _ANNOTATION_PERMISSION:
                raise InputError(f"{self.name}: its permissions forbid annotations; use `check` instead")
            for page_number, highlights in highlights_by_page.items():
                with closing(pdf[page_number - 1]) as page:
                    text_page = page.get_textpage()
                    for note, indices in highlights:
                        _add_highlight(page, [text_page.get_charbox(index, loose=True) for index in indices], note)
            pdf.save(output, flags=pdfium.FPDF_INCREMENTAL if pdfium.FPDF_GetSignatureCount(pdf) > 0 else 0)
        return output.getvalue()

    def _find_characters(self, finding: Finding) -> dict[int, list[int]]:
        """Return the PDFium indices to highlight, by page number. For an insertion they are its two neighbors."""
        start, end, _ = finding.splice
        indices_by_page = defaultdict(list)
        for offset in range(start, end) or range(max(start - 1, 0), start + 1):
            if self.prose.source[offset] != "\n" and (page_number := self.get_location(offset).page):
                indices_by_page[page_number].append(self._character_indices[offset])
        return indices_by_page


def _is_covered_by_image(page: pypdfium2.PdfPage) -> bool:
    width, height = page.get_size()
    boxes = (image.get_bounds() for image in page.get_objects(filter=[pdfium.FPDF_PAGEOBJ_IMAGE]))
    return bool(sum((right - left) * (top - bottom) for left, bottom, right, top in boxes) > 0.8 * width * height)


def _format_note(edit: Edit) -> str:
    original, replacement = edit["original"], edit["replacement"]
    if original == replacement:
        change = ""
    elif original and replacement:
        change = f"{original} → {replacement}"
    else:
        change = f"删除 / Delete: {original}" if original else f"插入 / Insert: {replacement}"
    return "\n".join(filter(None, [change, edit.get("message")]))


def _add_highlight(page: pypdfium2.PdfPage, boxes: Sequence[Box], note: str) -> None:
    annotation = pdfium.FPDFPage_CreateAnnot(page, pdfium.FPDF_ANNOT_HIGHLIGHT)
    if not annotation:
        raise pypdfium2.PdfiumError("Failed to create an annotation.")
    for left, bottom, right, top in boxes:
        points = pdfium.FS_QUADPOINTSF(left, top, right, top, left, bottom, right, bottom)
        pdfium.FPDFAnnot_AppendAttachmentPoints(annotation, points)
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    pdfium.FPDFAnnot_SetRect(annotation, pdfium.FS_RECTF(min(lefts), max(tops), max(rights), min(bottoms)))
    pdfium.FPDFAnnot_SetColor(annotation, pdfium.FPDFANNOT_COLORTYPE_Color, *_HIGHLIGHT_COLOR)
    pdfium.FPDFAnnot_SetFlags(annotation, pdfium.FPDF_ANNOT_FLAG_PRINT)
    for key, value in ((b"T", AUTHOR), (b"Contents", note)):
        buffer = ctypes.create_string_buffer((value + "\0").encode("utf-16-le"))
        pdfium.FPDFAnnot_SetStringValue(annotation, key, ctypes.cast(buffer, pdfium.FPDF_WIDESTRING))
    pdfium.FPDFPage_CloseAnnot(annotation)
