from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from craspell.office import open_office_document
from craspell_io.text_files import InputError
from modeling_craspell.schema import apply_edits
from tests.craspell.office.helpers import (
    RELATIONSHIP_NAMESPACE,
    WORD_NAMESPACE,
    W,
    build_docx,
    build_paragraph,
    build_relationships,
    build_run,
    build_zip,
    check_document,
    describe_content,
    get_locations,
    read_part,
    read_zip,
    resolve_revisions,
)

SENTENCE = build_paragraph("天汽很好")
OTHER_AUTHOR = 'w:id="1" w:author="编辑"'
BEGIN, SEPARATE, END = (f'<w:r><w:fldChar w:fldCharType="{name}"/></w:r>' for name in ("begin", "separate", "end"))


def build_field_code(code):
    return f"{BEGIN}<w:r><w:instrText>{code}</w:instrText></w:r>"


def build_text_box(content, fallback_content):
    return (
        '<mc:AlternateContent><mc:Choice Requires="wp"><w:drawing><wp:anchor>'
        f"<w:txbxContent>{content}</w:txbxContent></wp:anchor></w:drawing></mc:Choice>"
        '<mc:Fallback><w:pict><v:shape style="position:absolute"><v:textbox>'
        f"<w:txbxContent>{fallback_content}</w:txbxContent></v:textbox></v:shape></w:pict></mc:Fallback>"
        "</mc:AlternateContent>"
    )


def create_edit(text, start, end, replacement):
    edit = {"start": start, "end": end, "original": text[start:end], "replacement": replacement}
    return {**edit, "score": 1.0, "kind": "other", "alternatives": []}


def write_edit(body, start, end, replacement):
    document = open_office_document(build_docx(body), "docx", "sample.docx")
    findings = document.prose.locate_edits([create_edit(document.prose.text, start, end, replacement)])
    return document.write_findings(findings)


def extract_text(data):
    return open_office_document(data, "docx", "sample.docx").prose.source


def test_every_story_is_checked_and_corrected():
    separator = '<w:footnote w:type="separator" w:id="0"><w:p/></w:footnote>'
    data = build_docx(
        f"<w:p/><w:tbl><w:tr><w:tc>{SENTENCE}</w:tc></w:tr></w:tbl>"
        f"<w:p><w:r>{build_text_box(SENTENCE, SENTENCE)}</w:r></w:p>",
        header=SENTENCE,
        footer=SENTENCE,
        footnotes=f'{separator}<w:footnote w:id="1">{SENTENCE}</w:footnote>',
        endnotes=f'<w:endnote w:id="1">{SENTENCE}</w:endnote>',
    )
    document, findings = check_document(data, "docx")
    parts = ("body text box 1", "header 1", "footer 1", "footnote 1", "endnote 1")
    assert get_locations(document, findings) == [("body", None, 2, 2), *((part, None, 1, 2) for part in parts)]
    assert extract_text(document.write_findings(findings)) == document.prose.source.replace("汽", "气")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<w:proofErr w:type="spellStart"/><w:bookmarkStart w:id="0" w:name="a"/><!-- note -->', ""),
        ('<w:r><w:lastRenderedPageBreak/><w:footnoteReference w:id="2"/><w:softHyphen/></w:r>', ""),
        (f"<w:del {OTHER_AUTHOR}><w:r><w:delText>删</w:delText><w:tab/></w:r></w:del>", ""),
        (f"<w:moveFrom {OTHER_AUTHOR}>{build_run('移')}</w:moveFrom>", ""),
        (f"<w:moveTo {OTHER_AUTHOR}>{build_run('移')}</w:moveTo>", "移"),
        (build_field_code(' XE "天汽" ') + END, ""),
        (build_field_code("EQ 天汽") + END, "\ufffc"),
        (build_field_code("HYPERLINK 天汽") + SEPARATE + build_run("链接") + END, "链接"),
        (build_field_code("IF") + BEGIN + SEPARATE + build_run("内") + END + SEPARATE + build_run("外") + END, "外"),
        (f'<w:fldSimple w:instr="PAGE">{build_run("3")}</w:fldSimple>', "3"),
        ("<m:oMath><m:r><m:t>天汽</m:t></m:r></m:oMath>", "\ufffc"),
        ("<w:r><w:drawing><wp:inline/></w:drawing></w:r>", "\ufffc"),
        (f"<w:r><w:ruby><w:rt>{build_run('zì')}</w:rt><w:rubyBase>{build_run('字')}</w:rubyBase></w:ruby></w:r>", "字"),
        ("<w:r><w:tab/><w:br/><w:noBreakHyphen/></w:r>", "\t\n-"),
        ("<w:r><w:t>\n 字 </w:t></w:r>", "字"),
        (
            "<w:r><mc:AlternateContent><mc:Choice/><mc:Fallback><w:t>😀</w:t></mc:Fallback></mc:AlternateContent></w:r>",
            "😀",
        ),
        (
            f"</w:p><w:tbl><w:tr><w:trPr><w:del {OTHER_AUTHOR}/></w:trPr><w:tc>{SENTENCE}</w:tc></w:tr></w:tbl><w:p>",
            "\n",
        ),
    ],
)
def test_text_of_inline_markup(markup, expected):
    document, _ = check_document(build_docx(f"<w:p>{build_run('前')}{markup}{build_run('后')}</w:p>"), "docx")
    assert document.prose.text == f"前{expected}后\n"


def test_paragraph_with_a_deleted_mark_continues():
    first = f"<w:p><w:pPr><w:rPr><w:del {OTHER_AUTHOR}/></w:rPr></w:pPr>{build_run('天')}</w:p>"
    document, findings = check_document(build_docx(first + build_paragraph("汽")), "docx")
    assert extract_text(document.write_findings(findings)) == "天气\n"


def test_unread_content_is_reported():
    data = build_docx(f"<w:p>{build_field_code('PAGE')}</w:p>{SENTENCE}", aFChunk="")
    field_message, chunk_message = check_document(data, "docx")[0].unread_parts
    assert "field code with no end" in field_message and "imported content" in chunk_message


def test_tracked_change_has_the_formatting_of_its_run():
    output = write_edit(f"<w:p>{build_run('天', '<w:i/>')}{build_run('汽 好', '<w:b/>')}</w:p>", 1, 2, "气")
    _, deletion, insertion, remainder = read_part(output).find(f".//{W}p")
    assert (deletion.tag, deletion.findtext(f"{W}r/{W}delText")) == (f"{W}del", "汽")
    assert (insertion.tag, insertion.findtext(f"{W}r/{W}t")) == (f"{W}ins", "气")
    assert insertion.get(f"{W}author") == deletion.get(f"{W}author") == "CRASpell"
    assert all(element.find(f".//{W}b") is not None for element in (deletion, insertion, remainder))
    assert extract_text(output) == "天气 好\n"


def test_existing_insertion_is_split_around_a_new_one():
    output = write_edit(f"<w:p><w:ins {OTHER_AUTHOR}>{build_run('天汽好')}</w:ins></w:p>", 1, 2, "气")
    paragraph = read_part(output).find(f".//{W}p")
    pieces = [(child.get(f"{W}author"), "".join(child.itertext())) for child in paragraph]
    assert pieces == [("编辑", "天汽"), ("CRASpell", "气"), ("编辑", "好")]
    assert paragraph[0].get(f"{W}id") == "1"
    assert paragraph[0].find(f"{W}del").get(f"{W}author") == "CRASpell"


@pytest.mark.parametrize("track_changes", [True, False])
def test_fallback_of_a_text_box_gets_the_same_change(track_changes):
    text_box = build_text_box(SENTENCE, f"<w:p>{build_run('天')}{build_run('汽很好')}</w:p>")
    document, findings = check_document(
        build_docx(f"<w:p><w:r><w:t>天</w:t>{text_box}<w:t>汽</w:t></w:r></w:p>"), "docx"
    )
    assert len(findings) == 2
    root = resolve_revisions(read_part(document.write_findings(findings, track_changes)), accept=True)
    assert "".join(root.itertext()) == "天天气很好天气很好气"


def test_other_parts_keep_their_bytes_and_comment_ids_are_not_reused():
    data = build_docx(SENTENCE, header=build_paragraph("页眉"), comments=f'<w:comment w:id="1">{SENTENCE}</w:comment>')
    document, findings = check_document(data, "docx")
    output = document.write_findings(findings)
    before, after = read_zip(data), read_zip(output)
    assert list(before) == list(after)
    assert [name for name in before if before[name] != after[name]] == ["word/document.xml"]
    assert read_part(output).xpath("//@*[local-name()='id']") == ["2", "3"]
    assert document.write_findings([]) == data


@pytest.mark.parametrize("setting", ['<w:dataBinding w:xpath="/title"/>', '<w:lock w:val="sdtContentLocked"/>'])
def test_read_only_content_control_is_reported_and_not_written(setting):
    data = build_docx(f"<w:sdt><w:sdtPr>{setting}</w:sdtPr><w:sdtContent>{SENTENCE}</w:sdtContent></w:sdt>")
    document, [finding] = check_document(data, "docx")
    assert finding.edit["replacement"] == "汽" and "“汽” → “气”" in finding.edit["message"]
    assert document.write_findings([finding]) == data


def test_ruby_base_is_reported_and_not_written():
    ruby = f"<w:r><w:ruby><w:rt>{build_run('qì')}</w:rt><w:rubyBase>{build_run('汽')}</w:rubyBase></w:ruby></w:r>"
    data = build_docx(f"<w:p>{build_run('天')}{ruby}</w:p>")
    document, [finding] = check_document(data, "docx")
    assert document.write_findings([finding]) == data


def test_placeholder_of_a_content_control_is_not_checked():
    data = build_docx(f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{SENTENCE}</w:sdtContent></w:sdt>")
    assert check_document(data, "docx")[1] == []


def test_smart_art_is_reported_and_not_written():
    data = build_docx(SENTENCE, diagramData="<a:p><a:r><a:t>天汽</a:t></a:r></a:p>")
    document, findings = check_document(data, "docx")
    assert get_locations(document, findings) == [("body", None, 1, 2), ("diagram 1", None, 1, 2)]
    assert extract_text(document.write_findings(findings)) == "天气很好\n天汽\n"


def test_strict_document_is_written_in_its_namespace():
    strict_namespace = "http://purl.oclc.org/ooxml/wordprocessingml/main"
    parts = {
        name: content.decode()
        .replace(WORD_NAMESPACE, strict_namespace)
        .replace(RELATIONSHIP_NAMESPACE, "http://purl.oclc.org/ooxml/officeDocument/relationships")
        for name, content in read_zip(build_docx(SENTENCE)).items()
    }
    document, findings = check_document(build_zip(parts), "docx")
    assert (
        "".join(read_part(document.write_findings(findings)).find(f".//{{{strict_namespace}}}ins").itertext()) == "气"
    )


def test_replacement_stays_text():
    markup = "</w:t><w:tab/>&amp;]]>"
    assert extract_text(write_edit(SENTENCE, 1, 2, markup)) == f"天{markup}很好\n"
    with pytest.raises(InputError, match="XML cannot store"):
        write_edit(SENTENCE, 1, 2, "\x01")


def test_signed_document_is_not_written():
    relationships = build_relationships(
        ("officeDocument", "word/document.xml"), ("origin", "_xmlsignatures/origin.sigs")
    )
    document, findings = check_document(
        build_zip({**read_zip(build_docx(SENTENCE)), "_rels/.rels": relationships}), "docx"
    )
    with pytest.raises(InputError, match="digital signature"):
        document.write_findings(findings)


RUN_PROPERTIES = (
    "",
    "<w:b/>",
    '<w:i/><w:sz w:val="28"/>',
    '<w:b/><w:rPrChange w:id="ID" w:author="编辑"><w:rPr/></w:rPrChange>',
)
RUN_WRAPPERS = (
    "{}",
    "{}",
    '<w:hyperlink w:anchor="a">{}</w:hyperlink>',
    '<w:smartTag w:element="place">{}</w:smartTag>',
    "<w:sdt><w:sdtPr/><w:sdtContent>{}</w:sdtContent></w:sdt>",
    '<w:ins w:id="ID" w:author="编辑">{}</w:ins>',
    '<w:moveTo w:id="ID" w:author="编辑">{}</w:moveTo>',
    '<w:del w:id="ID" w:author="编辑"><w:r><w:delText>旧</w:delText></w:r></w:del>{}',
    '<w:commentRangeStart w:id="ID"/>{}',
    build_field_code("HYPERLINK 天汽") + SEPARATE + "{}" + END,
)
run_contents = st.lists(
    st.text("天汽很好，𠮷 <&", min_size=1, max_size=5).map(
        lambda text: f'<w:t xml:space="preserve">{escape(text)}</w:t>'
    )
    | st.sampled_from(("<w:t>天汽</w:t>", "<w:tab/>", "<w:br/>", "<w:lastRenderedPageBreak/>")),
    min_size=1,
    max_size=3,
).map("".join)
runs = st.builds("<w:r><w:rPr>{}</w:rPr>{}</w:r>".format, st.sampled_from(RUN_PROPERTIES), run_contents)
wrapped_runs = st.builds(str.format, st.sampled_from(RUN_WRAPPERS), st.lists(runs, min_size=1, max_size=3).map("".join))
paragraphs = st.lists(wrapped_runs, min_size=1, max_size=4).map(lambda items: f"<w:p>{''.join(items)}</w:p>")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(paragraphs, min_size=1, max_size=3), st.randoms(use_true_random=True))
def test_rejecting_restores_the_document_and_accepting_gives_the_correction(body, random):
    first, *rest = (SENTENCE + "".join(body)).split('"ID"')
    data = build_docx(first + "".join(f'"{number}"{piece}' for number, piece in enumerate(rest, start=1)))
    document = open_office_document(data, "docx", "sample.docx")
    text, start = document.prose.text, 3
    edits = [create_edit(text, 1, 2, "气")]
    while (start := start + random.randint(1, 4)) < len(text) - 3:
        end = start + random.randint(0, 3)
        edits.append(create_edit(text, start, end, "".join(random.choices("天气好& ", k=random.randint(0, 3)))))
        start = end
    findings = list(document.prose.locate_edits(edits))
    expected = apply_edits(document.prose.source, (finding.splice._asdict() for finding in findings))

    tracked, untracked = document.write_findings(findings), document.write_findings(findings, track_changes=False)

    rejected = resolve_revisions(read_part(tracked), accept=False)
    assert describe_content(rejected) == describe_content(read_part(data))
    accepted = resolve_revisions(read_part(tracked), accept=True)
    assert extract_text(tracked) == extract_text(untracked) == expected != document.prose.source
    assert describe_formatting(accepted) == describe_formatting(read_part(untracked))
    identifiers = read_part(tracked).xpath("//@w:id", namespaces={"w": WORD_NAMESPACE})
    assert len(identifiers) == len(set(identifiers))


def describe_formatting(root):
    return [
        (character, [element.tag for element in text.getparent().find(f"{W}rPr") if element.tag != f"{W}rPrChange"])
        for text in root.iter(f"{W}t")
        for character in text.text or ""
    ]
