"""Changes the text of WordprocessingML runs, directly or as tracked changes."""

from collections.abc import Iterable, Mapping, Sequence, Set
from copy import deepcopy
from datetime import datetime
from itertools import count, groupby

from lxml import etree

from craspell.formats.prose import Splice
from craspell.office.archive import Element, get_local_name
from craspell.office.document import AUTHOR
from craspell.office.docx_text import XML_SPACE, get_displayed_text
from modeling_craspell.schema import apply_edits

# The sorted splices of each `w:t`, with offsets into its displayed text.
type SplicesByElement = Mapping[Element, Sequence[Splice]]


def apply_splices(splices_by_element: SplicesByElement) -> None:
    for element, splices in splices_by_element.items():
        _set_text(element, apply_edits(get_displayed_text(element), (splice._asdict() for splice in splices)))


def _set_text(element: Element, text: str) -> None:
    element.text = text
    element.set(XML_SPACE, "preserve")


class RevisionWriter:
    """Writes splices as `w:del` and `w:ins` elements.

    Args:
        namespace: The document's WordprocessingML namespace, transitional or strict.
        used_ids: The `w:id` values of all parts, since annotation IDs are unique in a document.
    """

    def __init__(self, namespace: str, used_ids: Set[str]) -> None:
        self._prefix = f"{{{namespace}}}"
        self._free_ids = (identifier for identifier in map(str, count(1)) if identifier not in used_ids)
        self._date = datetime.now().strftime("%Y-%m-%dT%H:%M:00Z")  # Word stores and shows local time, despite the Z
        self._insertions: set[Element] = set()

    def write_splices(self, splices_by_element: SplicesByElement) -> None:
        runs = dict.fromkeys(element.getparent() for element in splices_by_element)
        parents = dict.fromkeys(run.getparent() for run in runs)
        for run in runs:
            self._split_run(run, splices_by_element)
        for parent in parents:
            if get_local_name(parent) in ("ins", "moveTo"):
                self._split_existing_insertion(parent)

    def _split_run(self, run: Element, splices_by_element: SplicesByElement) -> None:
        """Replace `run` by a sequence of unchanged, deleted and inserted runs with the same properties."""
        properties = run.find(self._prefix + "rPr")
        contents: list[tuple[str | None, Element]] = []  # each with its revision type
        for child in run:
            if child in splices_by_element:
                contents += self._split_text(child, splices_by_element[child])
            elif child is not properties:
                contents.append((None, child))
        is_first_copy = True
        for revision_type, group in groupby(contents, key=lambda content: content[0]):
            new_run = run.makeelement(run.tag, run.attrib, run.nsmap)
            run.addprevious(new_run)
            if revision_type:
                self._wrap_in_revision(new_run, revision_type)
            if properties is not None:
                new_run.append(new_properties := deepcopy(properties))
                # A tracked format change applies to each piece of the existing text, and not to inserted text.
                if revision_type == "ins":
                    etree.strip_elements(new_properties, self._prefix + "rPrChange")
                elif is_first_copy:
                    is_first_copy = False
                else:
                    self._assign_new_ids(new_properties.iter(etree.Element))
            new_run.extend(element for _, element in group)
        run.getparent().remove(run)

    def _split_text(self, element: Element, splices: Iterable[Splice]) -> list[tuple[str | None, Element]]:
        text, offset = get_displayed_text(element), 0
        pieces: list[tuple[str | None, str]] = []
        for start, end, replacement in splices:
            pieces += [(None, text[offset:start]), ("del", text[start:end]), ("ins", replacement)]
            offset = end
        contents = []
        for revision_type, piece in [*pieces, (None, text[offset:])]:
            if piece:
                new_element = element.makeelement(self._prefix + ("delText" if revision_type == "del" else "t"))
                _set_text(new_element, piece)
                contents.append((revision_type, new_element))
        return contents

    def _wrap_in_revision(self, run: Element, revision_type: str) -> None:
        revision = run.makeelement(self._prefix + revision_type)
        run.addprevious(revision)
        revision.append(run)
        for name, value in (("id", next(self._free_ids)), ("author", AUTHOR), ("date", self._date)):
            revision.set(self._prefix + name, value)
        if revision_type == "ins":
            self._insertions.add(revision)

    def _split_existing_insertion(self, insertion: Element) -> None:
        """Move new insertions out of an existing one, as Word does. New deletions stay nested in it."""
        is_first_piece = True
        for is_new, children in groupby(list(insertion), key=self._insertions.__contains__):
            if is_new:
                for child in children:
                    insertion.addprevious(child)
                continue
            piece = insertion.makeelement(insertion.tag, insertion.attrib, insertion.nsmap)
            insertion.addprevious(piece)
            piece.extend(children)
            if not is_first_piece:
                self._assign_new_ids([piece])
            is_first_piece = False
        insertion.getparent().remove(insertion)

    def _assign_new_ids(self, elements: Iterable[Element]) -> None:
        for element in elements:
            if self._prefix + "id" in element.attrib:
                element.set(self._prefix + "id", next(self._free_ids))
