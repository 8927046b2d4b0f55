"""PowerPoint presentations, which are checked but not written."""

from craspell.office.archive import Archive, get_relationship_id
from craspell.office.document import OfficeDocument
from craspell.office.drawing import extract_graphics, extract_paragraphs
from craspell_io.text_files import InputError


class Presentation(OfficeDocument):
    def __init__(self, data: bytes, name: str) -> None:
        super().__init__(name)
        archive = Archive(data, name)
        main_name, root = archive.read_main_part("presentation", "pptx")
        relationships = archive.read_relationships(main_name)
        for number, slide in enumerate(root.iterfind("{*}sldIdLst/{*}sldId"), start=1):
            if (relationship := relationships.get(get_relationship_id(slide))) is None:
                raise InputError(f"{name}: is damaged: slide {number} has no part")
            part, slide_name = f"slide {number}", relationship.part_name
            self._add_paragraphs(extract_paragraphs(archive.read_xml(slide_name)), part, number)
            for label, paragraphs in extract_graphics(archive, slide_name):
                self._add_paragraphs(paragraphs, f"{part} {label}", number)
            for notes_name in archive.find_related_parts(slide_name, "notesSlide"):
                self._add_paragraphs(extract_paragraphs(archive.read_xml(notes_name)), f"{part} notes", number)
        self._build_prose()
