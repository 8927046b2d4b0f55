"""The interface that every office document type implements."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from craspell.formats.prose import Finding, Prose, Splice
from craspell_io.text_files import InputError
from modeling_craspell.schema import Edit

AUTHOR = "CRASpell"
MAX_CHARACTER_COUNT = 20_000_000
OBJECT_PLACEHOLDER = "\ufffc"  # stands for an equation, a picture or a symbol inside a sentence
_LINE_ENDS_TO_SPACES = str.maketrans("\r\n", "  ")


class Location(NamedTuple):
    """A position as the user finds it in the document. All numbers start at 1.

    Args:
        part: Such as "body", "header 1", "footnotes", "page 3", "slide 2" or "Sheet1!B2".
        page: The page of a PDF, the slide of a presentation, or `None`.
        line: The printed line of a PDF page, or else the paragraph of `part`.
    """

    part: str
    page: int | None
    line: int
    column: int


class Role(Enum):
    """How a span of extracted text is proofread."""

    TEXT = auto()
    READ_ONLY = auto()  # findings are reported, but cannot be written
    CONTEXT = auto()  # the model reads it, but findings in it are dropped
    LINE_BREAK = auto()  # a space in `Prose.source`, and a line end in `Prose.text`


class _OfficeProse(Prose):
    """Turns each edit of a read-only span into a finding that is reported and never written."""

    def __init__(self, source: str) -> None:
        super().__init__(source)
        self.read_only_spans: list[tuple[int, int]] = []

    def locate_edits(self, edits: Iterable[Edit]) -> Iterator[Finding]:
        for finding in super().locate_edits(edits):
            edit, (start, end, _) = finding.edit, finding.splice
            if edit["replacement"] == edit["original"] or not self._is_read_only(start, end):
                yield finding
                continue
            change = f"“{edit['original']}” → “{edit['replacement']}”"
            edit = edit.copy()
            edit["replacement"], edit["alternatives"] = edit["original"], []
            edit["message"] = f"{change}：此处无法自动修改，请手动修改 / This text must be changed manually"
            yield Finding(edit, Splice(start, end, self.source[start:end]))

    def _is_read_only(self, start: int, end: int) -> bool:
        if start == end:  # an insertion belongs to either adjacent character
            start, end = start - 1, end + 1
        index = bisect_left(self.read_only_spans, end, key=lambda span: span[0]) - 1
        return index >= 0 and self.read_only_spans[index][1] > start


class OfficeDocument:
    """Subclasses call `_add_text` and `_end_paragraph` in reading order, and then `_build_prose`.

    Attributes:
        prose: Its `source` is the extracted text, with one paragraph per line.
        unread_parts: One message for each part whose text could not be extracted.
    """

    prose: Prose

    def __init__(self, name: str) -> None:
        self.name = name
        self.unread_parts: list[str] = []
        self._spans: list[tuple[str, Role]] = []
        self._length = 0
        self._location_offsets: list[int] = []
        self._locations: list[Location] = []

    def get_location(self, offset: int) -> Location:
        """Return the location of `prose.source[offset]`."""
        index = bisect_right(self._location_offsets, offset) - 1
        location = self._locations[index]
        return location._replace(column=location.column + offset - self._location_offsets[index])

    def write_findings(self, findings: Iterable[Finding], track_changes: bool = True) -> bytes:
        """Return the content of a new file with `findings`, which come from `prose.locate_edits`."""
        raise InputError(f"{self.name}: this file type can be checked, but only .docx and .pdf files can be written")

    def _set_location(self, location: Location) -> None:
        """Set the location of the next character that is added."""
        self._location_offsets.append(self._length)
        self._locations.append(location)

    def _add_text(self, text: str, role: Role = Role.TEXT) -> None:
        self._spans.append((text.translate(_LINE_ENDS_TO_SPACES), role))
        self._length += len(text)
        self._check_character_count(self._length)

    def _check_character_count(self, character_count: int) -> None:
        if character_count > MAX_CHARACTER_COUNT:
            raise InputError(f"{self.name}: has more than {MAX_CHARACTER_COUNT:,} characters of text; split it")

    def _end_paragraph(self) -> None:
        self._spans.append(("\n", Role.CONTEXT))
        self._length += 1

    def _add_paragraphs(
        self, paragraphs: Iterable[str], part: str, page: int | None = None, role: Role = Role.TEXT
    ) -> None:
        for number, paragraph in enumerate(paragraphs, start=1):
            if not paragraph:
                continue
            self._set_location(Location(part, page, number, 1))
            for index, line in enumerate(paragraph.split("\n")):
                if index:
                    self._add_text(" ", Role.LINE_BREAK)
                self._add_text(line, role)
            self._end_paragraph()

    def _build_prose(self) -> None:
        prose = _OfficeProse("".join(text for text, _ in self._spans))
        start = 0
        for role, spans in groupby(self._spans, key=lambda span: span[1]):
            end = start + sum(len(text) for text, _ in spans)
            if role is Role.LINE_BREAK:
                prose.add_context("\n")
            elif role is Role.CONTEXT:
                prose.add_context(prose.source[start:end])
            else:
                prose.add_source(start, end)
            if role is Role.READ_ONLY:
                prose.read_only_spans.append((start, end))
            start = end
        self.prose = prose
        self._spans.clear()
