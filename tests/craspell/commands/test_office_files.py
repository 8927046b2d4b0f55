"""Word, PDF and Excel files in `check`, `correct` and the readers of `adapt`."""

import io
import json
import sys
from argparse import Namespace
from pathlib import Path

import pytest

from craspell.cli import main
from craspell.proofreading.documents import find_sources, read_document
from craspell.terminal import Messages
from tests.craspell.commands.helpers import get_findings, is_fixed, write_file
from tests.craspell.office.helpers import W, build_docx, build_paragraph, build_pdf, read_part, resolve_revisions
from tests.craspell.office.test_pptx_xlsx import build_xlsx

pytestmark = pytest.mark.usefixtures("project_directory")


@pytest.fixture(autouse=True)
def original_files(project_directory):
    files = {
        "a.docx": build_docx(build_paragraph("标题") + build_paragraph("今天天汽好，明天天汽差。")),
        "b.PDF": build_pdf([(50, 700, "标题")], [(50, 700, "今天天汽很好。")]),
        "c.xlsx": build_xlsx('<row r="2"><c r="B2" t="inlineStr"><is><t>天汽</t></is></c></row>'),
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    return files


def get_changed_names(original_files):
    return [name for name, data in original_files.items() if Path(name).read_bytes() != data]


def read_docx_text(name, accept):
    return "".join(resolve_revisions(read_part(Path(name).read_bytes()), accept).itertext(f"{W}t"))


def test_check_locates_findings_in_a_directory(capsys):
    assert [(f["path"], f["part"], f.get("page"), f["line"], f["column"]) for f in get_findings(capsys, ".")] == [
        ("a.docx", "body", None, 2, 4),
        ("a.docx", "body", None, 2, 10),
        ("b.PDF", "page 2", 2, 1, 4),
        ("c.xlsx", "表!B2", None, 1, 2),
    ]
    assert {finding["path"] for finding in get_findings(capsys, ".", "--type", "pdf")} == {"b.PDF"}


@pytest.mark.parametrize(
    ("report_format", "expected"),
    [
        ("text", "b.PDF: page 2, line 1, column 4: 汽 -> 气 (0.90)\n  今天天汽很好。\n"),
        ("github", "::error file=b.PDF,title=craspell (sound)::b.PDF: page 2, line 1, column 4: 汽 -> 气"),
        ("sarif", '"text": "page 2, line 1, column 4: 汽 -> 气 (0.90)"'),
        ("html", "第 2 页，第 1 行"),
    ],
)
def test_every_format_gives_the_page(capsys, report_format, expected):
    assert main(["check", "b.PDF", "--format", report_format]) == 1
    assert expected in capsys.readouterr().out


def test_page_without_a_text_layer_is_an_error_also_when_cached(capsys):
    Path("scan.pdf").write_bytes(build_pdf([(50, 700, "今天天汽很好。")], ["0 0 600 800 re f"]))
    for _ in range(2):
        assert main(["check", "scan.pdf", "--format", "json"]) == 2
        output = capsys.readouterr()
        assert len(json.loads(output.out)) == 1 and "scan.pdf: page 2 has no text layer" in output.err


@pytest.mark.parametrize(("flags", "rejected_text"), [([], "今天天汽好，明天天汽差。"), (["--no-track-changes"], None)])
def test_write_changes_word_documents_and_skips_read_only_types(capsys, original_files, flags, rejected_text):
    assert main(["correct", "--write", ".", *flags]) == 0
    assert get_changed_names(original_files) == ["a.docx"]
    assert read_docx_text("a.docx", accept=True) == "标题今天天气好，明天天气差。"
    assert read_docx_text("a.docx", accept=False) == "标题" + (rejected_text or "今天天气好，明天天气差。")
    assert capsys.readouterr().err.endswith("1 file read, 2 skipped (not writable: 2)\n")


def test_interactive_review_writes_a_copy(monkeypatch, original_files):
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n1\n"))
    assert main(["correct", "--interactive", "a.docx", "--output", "copy.docx"]) == 0
    assert read_docx_text("copy.docx", accept=True) == "标题今天天汽好，明天天器差。"
    assert get_changed_names(original_files) == []


def test_output_annotates_a_copy_of_a_pdf(original_files):
    assert main(["correct", "b.PDF", "--output", "copy.pdf"]) == 0
    assert Path("copy.pdf").read_bytes().count(b"/Highlight") == 1
    assert get_changed_names(original_files) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.docx", "use --write or --output"),
        ("a.docx --diff --write", "use --write or --output"),
        ("a.docx --output a.pdf", "does not convert"),
        ("b.PDF --write", "read-only"),
        ("c.xlsx --output d.xlsx", "read-only"),
    ],
)
def test_unsupported_destination_is_refused(capsys, original_files, arguments, message):
    assert main(["correct", *arguments.split()]) == 2
    output = capsys.readouterr()
    assert message in output.err and output.out == ""
    assert get_changed_names(original_files) == [] and len(list(Path().iterdir())) == 3


def test_damaged_document_does_not_stop_the_run(capsys):
    write_file("a.docx", "not an archive"), write_file("d.txt")
    assert main(["correct", "--write", "a.docx", "d.txt"]) == 2
    assert "a.docx: " in capsys.readouterr().err and is_fixed("d.txt")


def test_missing_office_extra_is_named(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "craspell.office.pdf", raising=False)
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    assert main(["check", "."]) == 2
    assert "b.PDF: reading .pdf files requires the `office` extra" in capsys.readouterr().err


def test_read_document_extracts_training_text():
    arguments = Namespace(paths=["a.docx"], text=None, type=None, encoding=None)
    [source] = find_sources(arguments, Messages(), obeys_exclusions=False)
    assert read_document(source, arguments).prose.text.split() == ["标题", "今天天汽好，明天天汽差。"]
