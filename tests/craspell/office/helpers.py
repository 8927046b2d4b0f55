"""Builds office files, and reads the results, without the code under test."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree

from craspell.office import open_office_document
from tests.helpers import stub_pipeline

WORD_NAMESPACE = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
RELATIONSHIP_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="{WORD_NAMESPACE}" xmlns:r="{RELATIONSHIP_NAMESPACE}" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006" '
    'xmlns:wp="http://schemas.openxmlformats.org/drawingml/2006/wordprocessingDrawing" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)
W = f"{{{WORD_NAMESPACE}}}"


def build_zip(parts):
    output = BytesIO()
    with ZipFile(output, "w", ZIP_DEFLATED) as zip_file:
        for name, content in parts.items():
            zip_file.writestr(name, content)
    return output.getvalue()


def read_zip(data):
    with ZipFile(BytesIO(data)) as zip_file:
        return {name: zip_file.read(name) for name in zip_file.namelist()}


def build_relationships(*targets):
    """Each target is a relationship type and a part name. IDs start at "r0"."""
    items = "".join(
        f'<Relationship Id="r{index}" Type="{RELATIONSHIP_NAMESPACE}/{relationship_type}" Target="{target}"/>'
        for index, (relationship_type, target) in enumerate(targets)
    )
    return (
        f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{items}</Relationships>'
    )


def build_docx(body, **related_parts):
    """Each keyword is a relationship type, and its value is the content of the part's root element."""
    return build_zip(
        {
            "_rels/.rels": build_relationships(("officeDocument", "word/document.xml")),
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": build_relationships(*((name, f"{name}.xml") for name in related_parts)),
            **{f"word/{name}.xml": f"<w:{name} {NAMESPACES}>{xml}</w:{name}>" for name, xml in related_parts.items()},
        }
    )


def build_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def build_paragraph(text):
    return f"<w:p>{build_run(text)}</w:p>"


def read_part(data, name="document"):
    return etree.fromstring(read_zip(data)[f"word/{name}.xml"])


def resolve_revisions(root, accept):
    """Accept or reject the revisions of CRASpell, in place."""
    for revision in root.xpath("//w:*[@w:author='CRASpell']", namespaces={"w": WORD_NAMESPACE}):
        if (revision.tag == f"{W}ins") == accept:
            for text in revision.iter(f"{W}delText"):
                text.tag = f"{W}t"
            for child in list(revision):
                revision.addprevious(child)
        revision.getparent().remove(revision)
    return root


def describe_content(root):
    """List each character and other leaf with its run properties and ancestors, however the runs are split."""

    def describe(element):
        return element.tag, sorted(item for item in element.items() if item[0] != f"{W}id")

    content = []
    for leaf in root.xpath("//*[not(*) and not(ancestor-or-self::w:rPr)]", namespaces={"w": WORD_NAMESPACE}):
        ancestors = list(leaf.iterancestors())
        properties = [describe(item) for ancestor in ancestors for item in ancestor.iterfind(f"{W}rPr//*")]
        values = (leaf.text or "") if leaf.tag == f"{W}t" else [(describe(leaf), leaf.text)]
        content += [(value, properties, list(map(describe, ancestors))) for value in values]
    return content


def check_document(data, file_type):
    """Return the document and the findings of the stub pipeline."""
    document = open_office_document(data, file_type, f"sample.{file_type}")
    [result] = stub_pipeline([document.prose.text])
    return document, list(document.prose.locate_edits(result["edits"]))


def get_locations(document, findings):
    return [tuple(document.get_location(finding.splice.start)) for finding in findings]


def build_pdf(*pages, trailer=""):
    """Each page is a list of `(x, y, text)` or of content stream operators. Every glyph is a 10-point square."""
    characters = sorted(
        {character for page in pages for item in page if isinstance(item, tuple) for character in item[2]}
    )
    codes = {character: f"{code:02x}" for code, character in enumerate(characters, start=33)}
    mappings = "".join(f"<{code}> <{character.encode('utf-16-be').hex()}>\n" for character, code in codes.items())

    def build_stream(content):
        return f"<< /Length {len(content)} >>\nstream\n{content}\nendstream"

    def draw_text(x, y, text):
        return f"BT /F 10 Tf {x} {y} Td <{''.join(map(codes.get, text))}> Tj ET"

    page_references = " ".join(f"{6 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{page_references}] /MediaBox [0 0 600 800] >>",
        "<< /Type /Font /Subtype /Type3 /FontBBox [0 0 1000 1000] /FontMatrix [.001 0 0 .001 0 0] /ToUnicode 4 0 R "
        f"/CharProcs << /g 5 0 R >> /Encoding << /Differences [33 {'/g ' * len(codes)}] >> "
        f"/FirstChar 33 /LastChar {32 + len(codes)} /Widths [{'1000 ' * len(codes)}] >>",
        build_stream(
            f"1 begincodespacerange <00> <ff> endcodespacerange {len(codes)} beginbfchar\n{mappings}endbfchar"
        ),
        build_stream("1000 0 0 0 1000 1000 d1 0 0 1000 1000 re f"),
    ]
    for page in pages:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F 3 0 R >> >> /Contents {len(objects) + 2} 0 R >>",
            build_stream("\n".join(draw_text(*item) if isinstance(item, tuple) else item for item in page)),
        ]
    body, table = "%PDF-1.7\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode("ascii")
