"""Excel workbooks, which are checked but not written."""

import re
from collections.abc import Iterator, Mapping
from string import ascii_uppercase

from craspell.office.archive import Archive, Element, get_relationship_id
from craspell.office.document import OfficeDocument
from craspell.office.drawing import extract_graphics, extract_paragraphs
from craspell_io.text_files import InputError
from modeling_craspell.schema import HAN

_CELL_REFERENCE = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_ESCAPED_CHARACTER = re.compile(r"_x(?![Dd][89A-Fa-f])([0-9A-Fa-f]{4})_")  # ST_Xstring, except surrogates


class Workbook(OfficeDocument):
    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(name)
        archive = Archive(data, name)
        main_name, root = archive.read_main_part("workbook", "xlsx")
        shared_strings = {
            str(index): _extract_string(item)
            for part_name in archive.find_related_parts(main_name, "sharedStrings")
            for index, item in enumerate(archive.read_xml(part_name).iterchildren("{*}si"))
        }
        relationships = archive.read_relationships(main_name)
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            title = sheet.get("name", "")
            if (relationship := relationships.get(get_relationship_id(sheet))) is None:
                raise InputError(f"{name}: is damaged: the sheet {title!r} has no part")
            for reference, cell in _iterate_cells(archive.read_xml(relationship.part_name)):
                if text := self._get_cell_text(cell, shared_strings):
                    self._add_paragraphs(re.split(r"\r\n|\r|\n", text), f"{title}!{reference}")
            for drawing_name in archive.find_related_parts(relationship.part_name, "drawing"):
                self._add_paragraphs(extract_paragraphs(archive.read_xml(drawing_name)), f"{title} shapes")
                for label, paragraphs in extract_graphics(archive, drawing_name):
                    self._add_paragraphs(paragraphs, f"{title} {label}")
        self._build_prose()

    def _get_cell_text(self, cell: Element, shared_strings: Mapping[str, str]) -> str:
        """Return "" for a cell that holds a number, a formula or text with no Han character."""
        match cell.get("t"):
            case "s" if index := (cell.findtext("{*}v") or "").strip():
                if index not in shared_strings:
                    raise InputError(f"{self.name}: is damaged: the shared string {index!r} is missing")
                return shared_strings[index]
            case "inlineStr":
                return "".join(map(_extract_string, cell.iterchildren("{*}is")))
            case "str" if cell.find("{*}f") is None:
                return _decode_chinese_text(cell.findtext("{*}v") or "")
        return ""


def _extract_string(item: Element) -> str:
    """Return the text of a plain or rich string, without its phonetic guide."""
    text = "".join(element.text or "" for element in (*item.iterfind("{*}t"), *item.iterfind("{*}r/{*}t")))
    return _decode_chinese_text(text)


def _decode_chinese_text(text: str) -> str:
    """Return `text` with its escapes decoded, or "" if it has no Han character."""
    text = _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
    return text if HAN.search(text) else ""


def _iterate_cells(worksheet: Element) -> Iterator[tuple[str, Element]]:
    """Yield each cell with its A1 reference. A row or a cell without an `r` attribute follows the previous one."""
    row_number = 0
    for row in worksheet.iterfind("{*}sheetData/{*}row"):
        row_reference = _CELL_REFERENCE.fullmatch("A" + row.get("r", ""))
        row_number = int(row_reference[2]) if row_reference else row_number + 1
        column_name = ""
        for cell in row.iterchildren("{*}c"):
            reference = _CELL_REFERENCE.fullmatch(cell.get("r", ""))
            column_name = reference[1] if reference else _get_next_column_name(column_name)
            yield f"{column_name}{row_number}", cell


def _get_next_column_name(name: str) -> str:
    prefix = name.rstrip("Z")
    next_letter = ascii_uppercase[ascii_uppercase.index(prefix[-1]) + 1] if prefix else "A"
    return prefix[:-1] + next_letter + "A" * (len(name) - len(prefix))
