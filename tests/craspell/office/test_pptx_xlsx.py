import pytest

from craspell_io.text_files import InputError
from tests.craspell.office.helpers import NAMESPACES, build_relationships, build_zip, check_document, get_locations

PARAGRAPH = "<a:p><a:r><a:t>天</a:t></a:r><a:r><a:t>汽</a:t></a:r></a:p>"


def build_xlsx(rows):
    return build_zip(
        {
            "_rels/.rels": build_relationships(("officeDocument", "xl/workbook.xml")),
            "xl/workbook.xml": f'<workbook {NAMESPACES}><sheets><sheet name="表" r:id="r0"/></sheets></workbook>',
            "xl/_rels/workbook.xml.rels": build_relationships(("worksheet", "/xl/a.xml"), ("sharedStrings", "b.xml")),
            "xl/a.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
            "xl/b.xml": "<sst><si><r><t>好_x000D_\n天</t></r><r><t>汽</t></r><rPh><t>天汽</t></rPh></si></sst>",
        }
    )


def test_slides_are_checked_in_presentation_order_with_notes_and_charts():
    slide_list = '<sldIdLst><sldId id="256" r:id="r1"/><sldId id="257" r:id="r0"/></sldIdLst>'
    alternate = f"<mc:AlternateContent><mc:Choice>{PARAGRAPH}</mc:Choice><mc:Fallback>{PARAGRAPH}</mc:Fallback>"
    broken_line = "<a:p><a:r><a:t>天</a:t></a:r><a:br/><a:r><a:t>汽</a:t></a:r></a:p>"
    labels = "<strCache><pt><v>天汽</v></pt></strCache>"
    parts = {
        "_rels/.rels": build_relationships(("officeDocument", "ppt/presentation.xml")),
        "ppt/presentation.xml": f"<presentation {NAMESPACES}>{slide_list}</presentation>",
        "ppt/_rels/presentation.xml.rels": build_relationships(("slide", "slides/a.xml"), ("slide", "slides/b.xml")),
        "ppt/slides/a.xml": f"<sld {NAMESPACES}>{alternate}</mc:AlternateContent></sld>",
        "ppt/slides/b.xml": f"<sld {NAMESPACES}>{broken_line}<a:tbl><a:tc>{PARAGRAPH}</a:tc></a:tbl></sld>",
        "ppt/slides/_rels/b.xml.rels": build_relationships(("notesSlide", "../notes.xml"), ("chart", "../chart.xml")),
        "ppt/notes.xml": f"<notes {NAMESPACES}>{PARAGRAPH}</notes>",
        "ppt/chart.xml": f"<chartSpace>{labels}{labels}</chartSpace>",
    }
    assert get_locations(*check_document(build_zip(parts), "pptx")) == [
        ("slide 1", 1, 2, 2),
        ("slide 1 chart 1", 1, 1, 2),
        ("slide 1 notes", 1, 1, 2),
        ("slide 2", 2, 1, 2),
    ]


def test_text_cells_are_checked_and_formulas_are_not():
    rows = (
        '<row r="3"><c r="Z3" t="s"><v>0</v></c><c t="inlineStr"><is><t>天汽</t></is></c></row>'
        '<row><c t="str"><f>"天汽"</f><v>天汽</v></c><c><v>0</v></c><c t="s"><v>0</v></c></row>'
    )
    document, findings = check_document(build_xlsx(rows), "xlsx")
    assert get_locations(document, findings) == [("表!Z3", None, 2, 2), ("表!AA3", None, 1, 2), ("表!C4", None, 2, 2)]
    with pytest.raises(InputError, match="only .docx and .pdf files can be written"):
        document.write_findings(findings)


def test_missing_shared_string_is_reported():
    with pytest.raises(InputError, match="shared string '7' is missing"):
        check_document(build_xlsx('<row><c t="s"><v>7</v></c></row>'), "xlsx")
