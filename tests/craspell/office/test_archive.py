import struct
import subprocess
import sys
from io import BytesIO
from random import Random
from zipfile import ZipFile

import pytest

from craspell.office import open_office_document
from craspell_io.text_files import InputError
from tests.craspell.office.helpers import build_docx, build_paragraph, build_pdf, build_zip, check_document, read_zip
from tests.helpers import REPOSITORY

DOCX = build_docx(build_paragraph("天汽很好"))
COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)


def replace_main_part(content):
    return build_zip({**read_zip(DOCX), "word/document.xml": content})


def patch_directory_entry(data, field_offset, field_format, value):
    """Change one field of the central directory entry of the main part."""
    patched = bytearray(data)
    struct.pack_into(field_format, patched, data.rindex(b"word/document.xml") - 46 + field_offset, value)
    return bytes(patched)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is damaged"),
        (DOCX[: len(DOCX) // 2], "is damaged"),
        (COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        (patch_directory_entry(DOCX, 8, "<H", 1), "is encrypted"),
        (COMPOUND_FILE, "legacy format"),
        (b"{\\rtf1 text}", "legacy format"),
        (build_zip({"a.txt": "text"}), "is not a .docx file"),
        (replace_main_part("<workbook/>"), "is not a .docx file"),
        (replace_main_part("<document>"), "cannot read word/document.xml"),
        (replace_main_part('<!DOCTYPE document [<!ENTITY a "b">]><document>&a;</document>'), "has a DTD"),
        (replace_main_part("<document>" + "<a>" * 1000 + "</a>" * 1000 + "</document>"), "is damaged"),
        (build_zip({"_rels/.rels": read_zip(DOCX)["_rels/.rels"]}), "'word/document.xml' is missing"),
        (patch_directory_entry(DOCX, 24, "<I", 3_000_000_000), "expands to 3,000 MB, and the limit is 2,000 MB"),
        (patch_directory_entry(DOCX, 24, "<I", 150_000_000), "XML expands to 150 MB, and the limit is 100 MB"),
        (replace_main_part("<document>" + "<p/>" * 5_000_000 + "</document>"), "more than 5,000,000 XML elements"),
        (patch_directory_entry(DOCX, 24, "<I", 10), "is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_file_is_refused_with_its_cause(data, message):
    with pytest.raises(InputError, match=f"^sample.docx: .*{message}"):
        open_office_document(data, "docx", "sample.docx")


def test_text_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("craspell.office.document.MAX_CHARACTER_COUNT", 3)
    with pytest.raises(InputError, match="more than 3 characters"):
        open_office_document(DOCX, "docx", "sample.docx")


def test_part_names_ignore_case_and_backslashes():
    parts = {name.replace("word/", "Word\\"): content for name, content in read_zip(DOCX).items()}
    document, findings = check_document(build_zip(parts), "docx")
    assert len(findings) == 1
    assert len(ZipFile(BytesIO(document.write_findings(findings))).namelist()) == len(parts)


@pytest.mark.parametrize(
    ("file_type", "data"), [("docx", DOCX), ("pdf", build_pdf([(50, 500, "天汽很好")]))], ids=["docx", "pdf"]
)
def test_corrupted_bytes_raise_only_input_errors(file_type, data):
    random, refused_count = Random(0), 0
    for _ in range(300):
        corrupted = bytearray(data)
        for _ in range(random.randint(1, 4)):
            corrupted[random.randrange(len(data))] = random.randrange(256)
        try:
            document, findings = check_document(bytes(corrupted), file_type)
            document.write_findings(findings)
        except InputError:
            refused_count += 1
    assert 0 < refused_count < 300


@pytest.mark.parametrize("file_type", ["docx", "pdf"])
def test_missing_library_names_the_extra(file_type):
    script = (
        "import sys; sys.modules.update(lxml=None, pypdfium2=None, torch=None); "
        f"from craspell.office import open_office_document; open_office_document(b'', '{file_type}', 'sample')"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=REPOSITORY)
    assert f"InputError: sample: reading .{file_type} files requires the `office` extra" in result.stderr
