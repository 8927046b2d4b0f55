import ctypes

import pypdfium2
import pypdfium2.raw as pdfium
import pytest

from craspell_io.text_files import InputError
from tests.craspell.office.helpers import build_pdf, check_document, get_locations

FULL_LINE = "我们早上出门散步，看见今天的天"
LAST_LINE = "汽很好。"
FULL_PAGE_IMAGE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def extract_paragraphs(*pages):
    return check_document(build_pdf(*pages), "pdf")[0].prose.source.splitlines()


def read_highlights(data):
    """Return the page index, the note and the rectangle of each highlight."""
    highlights = []
    for page_index, page in enumerate(pypdfium2.PdfDocument(data)):
        for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
            annotation = pdfium.FPDFPage_GetAnnot(page, index)
            assert pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_HIGHLIGHT
            buffer, box = (pdfium.FPDF_WCHAR * 100)(), pdfium.FS_RECTF()
            size = pdfium.FPDFAnnot_GetStringValue(annotation, b"Contents", buffer, ctypes.sizeof(buffer))
            pdfium.FPDFAnnot_GetRect(annotation, box)
            pdfium.FPDFPage_CloseAnnot(annotation)
            rectangle = tuple(map(round, (box.left, box.bottom, box.right, box.top)))
            highlights.append((page_index, bytes(buffer)[: size - 2].decode("utf-16-le"), rectangle))
    return highlights


def test_wrapped_lines_are_rejoined_and_located():
    page = [(100, 630, "通知"), (50, 615, FULL_LINE), (50, 600, LAST_LINE), (50, 585, "今天"), (50, 570, "汽车")]
    document, findings = check_document(build_pdf(page), "pdf")
    assert document.prose.source.splitlines() == ["通知", FULL_LINE + LAST_LINE, "今天", "汽车"]
    assert get_locations(document, findings) == [("page 1", 1, 3, 1)]


def test_paragraph_continues_across_a_footer_and_a_header():
    first = [(50, 770, "年度报告"), (290, 30, "- 1 -"), (50, 150, FULL_LINE)]
    second = [(50, 770, "年度报告"), (290, 30, "- 2 -"), (50, 650, LAST_LINE)]
    document, findings = check_document(build_pdf(first, second), "pdf")
    assert get_locations(document, findings) == [("page 2", 2, 2, 1)]
    assert document.prose.source.count("年度报告") == 2


def test_paragraph_continues_in_the_next_column():
    page = [(50, 600, FULL_LINE), (50, 585, FULL_LINE), (300, 600, LAST_LINE)]
    assert extract_paragraphs(page) == [FULL_LINE * 2 + LAST_LINE]


def test_narrow_column_below_wide_lines_is_rejoined():
    wide_lines = [(50, 630, FULL_LINE * 3), (50, 615, "很好。")]
    column = [(50, 600, FULL_LINE), (50, 585, FULL_LINE), (50, 570, FULL_LINE), (50, 555, LAST_LINE)]
    assert extract_paragraphs(wide_lines + column) == [FULL_LINE * 3 + "很好。", FULL_LINE * 3 + LAST_LINE]


def test_table_cells_stay_separate():
    document, findings = check_document(build_pdf([(50, 600, "今天"), (150, 600, "汽车"), (250, 600, "天汽")]), "pdf")
    assert get_locations(document, findings) == [("page 1", 1, 1, 8)]


def test_letter_spacing_adds_no_spaces():
    assert extract_paragraphs([(50 + 17 * index, 600, character) for index, character in enumerate("天汽很好")]) == [
        "天汽很好"
    ]


def test_superscript_stays_in_its_line():
    assert extract_paragraphs([(50, 600, "面积是5m"), (100, 608, "2"), (110, 600, "左右。")]) == ["面积是5m2左右。"]


def test_rotated_text_is_rejoined():
    assert extract_paragraphs(["0 1 -1 0 700 0 cm", (50, 600, FULL_LINE), (50, 585, LAST_LINE)]) == [
        FULL_LINE + LAST_LINE
    ]


def test_radicals_are_read_as_the_ideographs_that_the_page_shows():
    assert extract_paragraphs([(50, 600, "⽅法很⻓")]) == ["方法很长"]


def test_pages_without_a_text_layer_are_unread():
    data = build_pdf(
        [(50, 600, "天汽")], [FULL_PAGE_IMAGE], [FULL_PAGE_IMAGE, (290, 30, "3")], [(50, 600, "\ue000\ue001")]
    )
    assert check_document(data, "pdf")[0].unread_parts == [
        "page 2 has no text layer",
        "page 3 has no text layer for its image",
        "page 4 has text in a font with no Unicode mapping",
    ]


def test_copy_has_a_highlight_and_a_note_on_each_finding():
    document, findings = check_document(build_pdf([(50, 600, "很好。")], [(50, 500, "𠮷的天汽很好。")]), "pdf")
    output = document.write_findings(findings)
    assert read_highlights(output) == [(1, "汽 → 气", (80, 500, 90, 510))]
    assert check_document(output, "pdf")[0].prose.source == document.prose.source == "很好。\n𠮷的天汽很好。\n"


def test_insertion_highlights_both_neighbors():
    document, _ = check_document(build_pdf([(50, 500, "今天很好。")]), "pdf")
    edit = {
        "start": 2,
        "end": 2,
        "original": "",
        "replacement": "(气)",
        "score": 1,
        "kind": "missing",
        "alternatives": [],
    }
    output = document.write_findings(document.prose.locate_edits([edit]))
    assert read_highlights(output) == [(0, "插入 / Insert: (气)", (60, 500, 80, 510))]


def test_encrypted_and_damaged_files_are_refused():
    key = f"<{'ab' * 32}>"
    encrypted = build_pdf(
        [], trailer=f"/ID [<01> <01>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O {key} /U {key} >>"
    )
    with pytest.raises(InputError, match="sample.pdf: is encrypted"):
        check_document(encrypted, "pdf")
    with pytest.raises(InputError, match="sample.pdf: is damaged"):
        check_document(b"%PDF-1.7\n1 0 obj", "pdf")
