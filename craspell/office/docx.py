"""Word documents."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from os.path import commonprefix

from lxml import etree

from craspell.formats.prose import Finding, Splice
from craspell.office.archive import Archive, Element
from craspell.office.document import Location, OfficeDocument, Role
from craspell.office.docx_revisions import RevisionWriter, apply_splices
from craspell.office.docx_text import Paragraph, Span, Story
from craspell.office.drawing import extract_graphics
from craspell_io.text_files import InputError
from modeling_craspell.schema import HAN

_STORY_RELATIONSHIP_TYPES = ("header", "footer", "footnotes", "endnotes")
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class WordDocument(OfficeDocument):
    """Keeps no XML tree: `write_findings` parses the parts again, so it can be called any number of times."""

    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(name)
        self._data = data
        archive = Archive(data, name)
        self._main_name, main_root = archive.read_main_part("document", "docx")
        self._namespace = etree.QName(main_root).namespace or ""
        self._part_labels = {self._main_name: "body"}
        for relationship_type in _STORY_RELATIONSHIP_TYPES:
            for number, part_name in enumerate(archive.find_related_parts(self._main_name, relationship_type), start=1):
                self._part_labels.setdefault(part_name, f"{relationship_type} {number}")
        self._paragraph_offsets: list[int] = []
        for part_name, label in self._part_labels.items():
            root = main_root if part_name == self._main_name else archive.read_xml(part_name)
            for story_label, story in _read_stories(root, label):
                self._add_story(story, story_label)
        for label, paragraphs in extract_graphics(archive, self._main_name):
            self._add_paragraphs(paragraphs, label, role=Role.READ_ONLY)
        for part_name in archive.find_related_parts(self._main_name, "aFChunk"):
            self.unread_parts.append(f"{part_name} is imported content; open and save the document in Word first")
        self._build_prose()

    def _add_story(self, story: Story, label: str) -> None:
        for paragraph in story.paragraphs:
            self._paragraph_offsets.append(self._length)
            self._set_location(Location(label, None, paragraph.number, 1))
            for role, spans in groupby(paragraph.spans, key=lambda span: span.role):
                self._add_text("".join(span.text for span in spans), role)
            self._end_paragraph()
        if story.has_unterminated_field:
            self.unread_parts.append(f"{label} has a field code with no end, so the text after it was not read")

    def write_findings(self, findings: Iterable[Finding], track_changes: bool = True) -> bytes:
        splices_by_paragraph = self._group_by_paragraph(findings)
        if not splices_by_paragraph:
            return self._data
        archive = Archive(self._data, self.name)
        if archive.find_related_parts("", "origin"):
            raise InputError(f"{self.name}: has a digital signature, which a change would invalidate; remove it first")
        roots = {part_name: archive.read_xml(part_name) for part_name in self._part_labels}
        paragraphs = (
            (part_name, paragraph)
            for part_name, root in roots.items()
            for _, story in _read_stories(root, "")
            for paragraph in story.paragraphs
        )
        splices_by_element: defaultdict[Element, list[Splice]] = defaultdict(list)
        changed_roots = {}
        for index, (part_name, paragraph) in enumerate(paragraphs):
            if splices := splices_by_paragraph.get(index):
                changed_roots[part_name] = roots[part_name]
                for copy in (paragraph, *paragraph.fallbacks):
                    for element, splice in _distribute_splices(copy, splices):
                        splices_by_element[element].append(splice)
        if track_changes:
            RevisionWriter(self._namespace, self._find_used_ids(archive, roots.values())).write_splices(
                splices_by_element
            )
        else:
            apply_splices(splices_by_element)
        return archive.replace_parts(changed_roots)

    def _group_by_paragraph(self, findings: Iterable[Finding]) -> dict[int, list[Splice]]:
        """Return the splices that change the text, with offsets into their paragraphs, by paragraph index."""
        splices_by_paragraph = defaultdict(list)
        for start, end, replacement in sorted((finding.splice for finding in findings), key=lambda splice: splice[:2]):
            if replacement == self.prose.source[start:end]:
                continue
            if _INVALID_XML_CHARACTER.search(replacement):
                raise InputError(f"{self.name}: the replacement {replacement!r} has a character that XML cannot store")
            index = bisect_right(self._paragraph_offsets, start) - 1
            offset = self._paragraph_offsets[index]
            splices_by_paragraph[index].append(Splice(start - offset, end - offset, replacement))
        return splices_by_paragraph

    def _find_used_ids(self, archive: Archive, story_roots: Iterable[Element]) -> set[str]:
        other_roots = [
            archive.read_xml(part_name)
            for relationship_type in ("comments", "styles", "numbering")
            for part_name in archive.find_related_parts(self._main_name, relationship_type)
        ]
        find_ids = etree.XPath("//@w:id", namespaces={"w": self._namespace}, smart_strings=False)
        return {identifier for root in (*story_roots, *other_roots) for identifier in find_ids(root)}


def _read_stories(root: Element, label: str) -> Iterator[tuple[str, Story]]:
    """Yield each story of a part with its label. A part of notes has one story per note."""
    notes = list(root.iterchildren("{*}footnote", "{*}endnote"))
    containers = [] if notes else [(label, root)]
    for note in notes:
        name = etree.QName(note)
        if note.get(f"{{{name.namespace}}}type", "normal") == "normal":  # other types are separators
            containers.append((f"{name.localname} {len(containers) + 1}", note))
    for container_label, container in containers:
        story = Story(container)
        yield container_label, story
        for number, text_box in enumerate(story.text_boxes, start=1):
            yield f"{container_label} text box {number}", text_box


def _distribute_splices(paragraph: Paragraph, splices: Sequence[Splice]) -> Iterator[tuple[Element, Splice]]:
    """Split each splice among the `w:t` elements that it covers.

    Each new character takes the formatting of the character that it replaces, and the last one takes any excess.
    """
    text, spans = paragraph.text, paragraph.spans
    offsets = [0, *accumulate(len(span.text) for span in spans)]
    for splice in splices:
        start, end, replacement = _trim_unchanged_text(text, splice)
        if start == end:
            index = _choose_insertion_span(spans, offsets, start)
            yield spans[index].element, Splice(start - offsets[index], start - offsets[index], replacement)
        while start < end:
            index = bisect_right(offsets, start) - 1
            piece_end = min(end, offsets[index + 1])
            length = len(replacement) if piece_end == end else piece_end - start
            if replacement[:length] != text[start:piece_end]:
                piece = Splice(start - offsets[index], piece_end - offsets[index], replacement[:length])
                yield spans[index].element, piece
            start, replacement = piece_end, replacement[length:]


def _trim_unchanged_text(text: str, splice: Splice) -> Splice:
    original, replacement = text[splice.start : splice.end], splice.replacement
    prefix_length = len(commonprefix([original, replacement]))
    original, replacement = original[prefix_length:], replacement[prefix_length:]
    suffix_length = len(commonprefix([original[::-1], replacement[::-1]]))
    return Splice(
        splice.start + prefix_length, splice.end - suffix_length, replacement[: len(replacement) - suffix_length]
    )


def _choose_insertion_span(spans: Sequence[Span], offsets: Sequence[int], position: int) -> int:
    """Return the index of an adjacent editable span, preferring a Han neighbor and then the preceding one."""
    candidates = []
    for neighbor in (position - 1, position):
        index = bisect_right(offsets, neighbor) - 1
        if 0 <= index < len(spans) and spans[index].role is Role.TEXT:
            candidates.append((not HAN.match(spans[index].text, neighbor - offsets[index]), index))
    return min(candidates)[1]
