"""The ZIP container of .docx, .pptx and .xlsx files (Open Packaging Conventions, ECMA-376 part 2)."""

import posixpath
import shutil
from collections.abc import Iterator, Mapping
from compression import zlib
from contextlib import contextmanager
from io import BytesIO
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from lxml import etree

from craspell_io.text_files import InputError

MAX_EXPANDED_BYTES = 2_000_000_000
# These two limits apply to the sum of all reads, since a file can refer to one part many times.
MAX_XML_BYTES = 100_000_000
MAX_ELEMENT_COUNT = 5_000_000

type Element = etree._Element

_COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_ENCRYPTED_STREAM_NAME = "EncryptedPackage".encode("utf-16-le")
_ENCRYPTED_MESSAGE = "is encrypted; save a copy without the password"
_ZIP_ENCRYPTION_FLAG = 1


class Relationship(NamedTuple):
    type: str  # the last segment of the URI, which is the same in transitional and strict files
    part_name: str


def get_local_name(element: Element) -> str:
    """Return the tag without its namespace, or "" for a comment or a processing instruction."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def get_relationship_id(element: Element) -> str:
    """Return the `r:id` attribute, whose namespace differs between transitional and strict files."""
    return next((value for name, value in element.items() if name.endswith("relationships}id")), "")


class Archive:
    """Every method raises `InputError` if the file is damaged, encrypted or over a size limit."""

    def __init__(self, data: bytes, name: str) -> None:
        self._name = name
        self._xml_byte_count = self._element_count = 0
        if data.startswith(_COMPOUND_FILE_SIGNATURE) and _ENCRYPTED_STREAM_NAME in data:
            raise InputError(f"{name}: {_ENCRYPTED_MESSAGE}")
        if data.startswith((_COMPOUND_FILE_SIGNATURE, b"{\\rtf")):
            raise InputError(
                f"{name}: is in an unsupported legacy format (.doc, .ppt, .xls, .wps or .rtf), whatever its suffix; "
                "save it as .docx, .pptx or .xlsx"
            )
        with self._report_damage("the ZIP archive"):
            self._zip_file = ZipFile(BytesIO(data))
        members = self._zip_file.infolist()
        # Part names are case-insensitive, and some writers use backslashes.
        self._members = {_normalize_name(member.filename): member for member in members}
        if len(self._members) < len(members):
            raise InputError(f"{name}: is damaged: the ZIP archive has two entries with the same name")
        if any(member.flag_bits & _ZIP_ENCRYPTION_FLAG for member in members):
            raise InputError(f"{name}: {_ENCRYPTED_MESSAGE}")
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
            raise InputError(f"{name}: is damaged: the ZIP archive uses a compression method other than DEFLATE")
        # `zipfile` stops reading at `file_size`, so a false size cannot bypass the limit.
        self._check_size("its content", sum(member.file_size for member in members), MAX_EXPANDED_BYTES)

    def read_main_part(self, root_name: str, file_type: str) -> tuple[str, Element]:
        """Return the name and the root element of the main part, whose local name must be `root_name`."""
        for part_name in self.find_related_parts("", "officeDocument"):
            if get_local_name(root := self.read_xml(part_name)) == root_name:
                return part_name, root
        raise InputError(f"{self._name}: is not a .{file_type} file: it has no main part with a <{root_name}> element")

    def read_relationships(self, part_name: str) -> dict[str, Relationship]:
        """Return the internal relationships of `part_name`, or of the package if it is "", by their IDs."""
        directory, file_name = posixpath.split(part_name)
        relationships_name = posixpath.join(directory, "_rels", f"{file_name}.rels")
        if relationships_name not in self._members:
            return {}
        return {
            element.get("Id", ""): Relationship(
                element.get("Type", "").rpartition("/")[2], _normalize_name(element.get("Target", ""), directory)
            )
            for element in self.read_xml(relationships_name).iterchildren("{*}Relationship")
            if element.get("TargetMode") != "External"
        }

    def find_related_parts(self, part_name: str, relationship_type: str) -> list[str]:
        """Return distinct part names, with "header2.xml" before "header10.xml"."""
        relationships = self.read_relationships(part_name).values()
        names = {relationship.part_name for relationship in relationships if relationship.type == relationship_type}
        return sorted(names, key=lambda name: (len(name), name))

    def read_xml(self, part_name: str) -> Element:
        if (member := self._members.get(part_name)) is None:
            raise InputError(f"{self._name}: is damaged: the part {part_name!r} is missing")
        self._xml_byte_count += member.file_size
        self._check_size("its XML", self._xml_byte_count, MAX_XML_BYTES)
        with self._report_damage(part_name), self._zip_file.open(member) as file:
            xml = file.read(member.file_size + 1)
        self._element_count += xml.count(b"<") - xml.count(b"</")
        if self._element_count > MAX_ELEMENT_COUNT:
            raise InputError(f"{self._name}: has more than {MAX_ELEMENT_COUNT:,} XML elements; split it")
        with self._report_damage(part_name):
            tree = etree.parse(BytesIO(xml), etree.XMLParser(resolve_entities=False))
        if tree.docinfo.doctype:
            raise InputError(f"{self._name}: is damaged: {part_name} has a DTD, which Office files must not have")
        return tree.getroot()

    def replace_parts(self, roots: Mapping[str, Element]) -> bytes:
        """Return a new archive with the parts named in `roots` replaced. Other entries keep their bytes and order."""
        output = BytesIO()
        with ZipFile(output, "w") as zip_file:
            for part_name, member in self._members.items():
                entry = ZipInfo(member.filename, member.date_time)
                entry.compress_type, entry.external_attr = member.compress_type, member.external_attr
                entry.create_system = member.create_system
                with self._report_damage(part_name), zip_file.open(entry, "w") as destination:
                    if part_name in roots:
                        tree = roots[part_name].getroottree()
                        tree.write(destination, encoding="UTF-8", xml_declaration=True, standalone=True)
                    else:
                        with self._zip_file.open(member) as file:
                            shutil.copyfileobj(file, destination)
        return output.getvalue()

    def _check_size(self, subject: str, byte_count: int, max_bytes: int) -> None:
        if byte_count > max_bytes:
            raise InputError(
                f"{self._name}: {subject} expands to {byte_count / 1e6:,.0f} MB, "
                f"and the limit is {max_bytes / 1e6:,.0f} MB; split it"
            )

    @contextmanager
    def _report_damage(self, subject: str) -> Iterator[None]:
        try:
            yield
        except (BadZipFile, EOFError, NotImplementedError, OSError, ValueError, etree.LxmlError, zlib.error) as error:
            raise InputError(f"{self._name}: is damaged: cannot read {subject}: {error}") from error


def _normalize_name(name: str, directory: str = "") -> str:
    path = posixpath.join("/", directory, unquote(name).replace("\\", "/"))
    return posixpath.normpath(path).lstrip("/").lower()
