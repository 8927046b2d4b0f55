"""Compares the cost of correcting a 300-page .docx with that of correcting its plain text. Unix only.

python -m benchmarks.office --data_dir DATA [--model MODEL] [--without_model]
"""

import argparse
import re
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from craspell.formats import extract_prose
from craspell.office import open_office_document
from craspell_io.text_files import read_text
from modeling_craspell.schema import HAN, Edit

from .timing import measure_process

_CHARACTERS_PER_PAGE = 1000
_CHARACTERS_PER_EDIT = 300
_MAX_RUN_LENGTH = 12  # text typed in Word with an input method has a run for every few characters
_OPENXML = "http://schemas.openxmlformats.org"
_RUN = (
    '<w:r w:rsidR="{:08X}"><w:rPr><w:rFonts w:ascii="宋体" w:hAnsi="宋体" w:hint="eastAsia"/><w:sz w:val="24"/>'
    '<w:szCs w:val="24"/></w:rPr><w:t xml:space="preserve">{}</w:t></w:r>'
)
_PACKAGE_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_OPENXML}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Override PartName="/word/document.xml" '
    'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_OPENXML}/package/2006/relationships"><Relationship Id="rId1" '
    f'Type="{_OPENXML}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/></Relationships>',
}


def _write_docx(path: Path, text: str) -> None:
    random = Random(0)
    paragraphs = []
    for line in text.splitlines():
        runs, start = [], 0
        while start < len(line):
            end = start + random.randint(1, _MAX_RUN_LENGTH)
            runs.append(_RUN.format(random.randrange(256), escape(line[start:end])))
            start = end
        paragraphs.append(f"<w:p>{''.join(runs)}</w:p>")
    body = f"<w:body>{''.join(paragraphs)}</w:body>"
    with ZipFile(path, "w", ZIP_DEFLATED) as zip_file:
        for name, content in _PACKAGE_PARTS.items():
            zip_file.writestr(name, content)
        zip_file.writestr(
            "word/document.xml", f'<w:document xmlns:w="{_OPENXML}/wordprocessingml/2006/main">{body}</w:document>'
        )


def _create_edits(text: str) -> list[Edit]:
    return [
        Edit(start=start, end=start + 1, original=text[start], replacement="錯", score=1, kind="other", alternatives=[])
        for start in range(0, len(text), _CHARACTERS_PER_EDIT)
        if HAN.match(text, start)
    ]


def _measure_without_model(text_path: Path, docx_path: Path) -> None:
    start = time.process_time()
    prose = extract_prose(read_text(text_path).text, "text")
    prose.apply_findings(prose.locate_edits(_create_edits(prose.text)))
    text_end = time.process_time()
    document = open_office_document(docx_path.read_bytes(), "docx", docx_path.name)
    read_end = time.process_time()
    edits = _create_edits(document.prose.text)
    document.write_findings(document.prose.locate_edits(edits))
    print(f"plain text, read and write {text_end - start:6.2f} CPU s")
    print(f".docx, read                {read_end - text_end:6.2f} CPU s")
    print(f".docx, write               {time.process_time() - read_end:6.2f} CPU s for {len(edits)} tracked changes")


def _measure_command(text_path: Path, docx_path: Path, model: str | None) -> None:
    command = [sys.executable, "-m", "craspell", "correct", "--no-cache", *(["--model", model] if model else [])]
    measure_process([*command, "--text", "你好"])  # warms the page cache for both runs
    costs = []
    for path in (text_path, docx_path):
        costs.append(measure_process([*command, "--output", path.with_stem("corrected"), path]))
        print(f"craspell correct {path.name:14}{costs[-1]}")
    text, docx = costs
    print(f"ratio {docx.seconds / text.seconds:.2f}, in CPU time {docx.cpu_seconds / text.cpu_seconds:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data_dir", type=Path, required=True, help="has text/tech_articles.txt.xz")
    parser.add_argument("--model")
    parser.add_argument("--page_count", type=int, default=300)
    parser.add_argument("--without_model", action="store_true", help="measure only reading and writing")
    arguments = parser.parse_args()
    corpus = read_text(arguments.data_dir / "text/tech_articles.txt.xz", "utf-8").text
    text = re.sub(r"[\x00-\x09\x0b-\x1f]", " ", corpus[: arguments.page_count * _CHARACTERS_PER_PAGE])
    with TemporaryDirectory() as directory:
        text_path, docx_path = Path(directory, "document.txt"), Path(directory, "document.docx")
        text_path.write_text(text.replace("\n", "\n\n"), "utf-8")
        _write_docx(docx_path, text)
        if not arguments.without_model:
            _measure_command(text_path, docx_path, arguments.model)
        _measure_without_model(text_path, docx_path)


if __name__ == "__main__":
    main()
