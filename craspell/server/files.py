"""Reads and writes the files that the page uploads, in memory."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Protocol

from craspell.formats import extract_prose, get_file_type
from craspell.formats.prose import Finding, Prose
from craspell.office import open_office_document
from craspell.server.limits import MAX_DOCUMENT_CHARACTERS, validate_size
from craspell_io.text_files import InputError, decode_text

FILE_SUFFIXES = (".docx", ".txt", ".md", ".markdown")


class UploadedDocument(Protocol):
    prose: Prose
    unread_parts: list[str]

    def write_findings(self, findings: Sequence[Finding], track_changes: bool = True) -> bytes: ...


class _TextDocument:
    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        try:
            self._decoded = decode_text(content, name)
        except InputError as error:
            raise InputError(f"{error}. The page has no encoding option: save the file as UTF-8.") from error
        validate_size([self._decoded.text], MAX_DOCUMENT_CHARACTERS)  # before the parser spends time on it
        path = PurePosixPath(name)
        self.prose = extract_prose(self._decoded.text, get_file_type(path), path=path)
        self.unread_parts: list[str] = []

    def write_findings(self, findings: Sequence[Finding], track_changes: bool = True) -> bytes:
        try:
            return self._decoded.encode(self.prose.apply_findings(findings))
        except UnicodeEncodeError as error:
            characters = error.object[error.start : error.end]
            raise InputError(f"{self._name}: its encoding, {self._decoded.encoding}, has no {characters!r}") from error


def open_document(content: bytes, name: str) -> UploadedDocument:
    """Raise `ValueError` if the file cannot be read."""
    suffix = PurePosixPath(name).suffix.lower()
    if suffix not in FILE_SUFFIXES:
        raise InputError(f"{name}: the suffix must be one of {', '.join(FILE_SUFFIXES)}, but got {suffix!r}")
    if suffix != ".docx":
        return _TextDocument(content, name)
    document = open_office_document(content, "docx", name)
    validate_size([document.prose.source], MAX_DOCUMENT_CHARACTERS)
    return document
