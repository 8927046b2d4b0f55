"""Selects and reads a command's input files."""

import argparse
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from craspell.formats import TYPES_WITH_COLUMNS, Prose, extract_prose, get_file_type, has_reader
from craspell.office import OFFICE_TYPES, OfficeDocument, open_office_document
from craspell.proofreading.directory_walk import FileEntry, walk_directory
from craspell.settings import Settings, SettingsFinder
from craspell.terminal import Messages
from craspell_io.text_files import DecodedText, InputError, decode_text, read_bytes

MAX_TEXT_BYTES = 50_000_000
MAX_OFFICE_BYTES = 500_000_000  # mostly images
STANDARD_INPUT = "-"
# In a directory, `--type` selects these types. It never reads them as another type, or another type as them.
_SELECTED_TYPES = ("code", *OFFICE_TYPES)
_CONVERSION_BY_UNSUPPORTED_SUFFIX = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".wps"), ".docx"),
    ".ppt": ".pptx",
    ".xls": ".xlsx",
}
# These formats can be pure ASCII, so they would decode as text without Chinese characters.
_ERROR_BY_SIGNATURE = {
    b"%PDF-": "is a PDF file; pass --type pdf",
    b"{\\rtf": "is an RTF file, which is unsupported; save it as .docx",
}


class Source(NamedTuple):
    """One input. `path` is `None` for standard input and `--text`; `top` is the directory argument that contains it."""

    name: str
    path: Path | None
    settings: Settings
    file_type: str
    size: int = 0
    top: Path | None = None


@dataclass
class Document:
    """A source's content. It is parsed on first use, so a cached result needs no parsing."""

    source: Source
    data: bytes
    encoding: str | None
    reader_path: Path | None = None  # lets the reader identify a script or its language

    @property
    def is_office_document(self) -> bool:
        return self.source.file_type in OFFICE_TYPES

    @cached_property
    def office_document(self) -> OfficeDocument:
        return open_office_document(self.data, self.source.file_type, self.source.name)

    @cached_property
    def decoded_text(self) -> DecodedText:
        return decode_text(self.data, self.source.name, self.encoding)

    @cached_property
    def prose(self) -> Prose:
        if self.is_office_document:
            return self.office_document.prose
        source = self.source
        return extract_prose(self.decoded_text.text, source.file_type, source.settings.column, self.reader_path)


def find_sources(arguments: argparse.Namespace, messages: Messages, obeys_exclusions: bool = True) -> list[Source]:
    """Return the named files, the readable files in the named directories, and standard input, each once.

    Without `obeys_exclusions`, named files are never excluded and .gitignore files are not read.
    """
    find_settings = SettingsFinder(arguments)
    if arguments.text is not None:
        if arguments.paths:
            raise InputError("pass `--text` or paths, not both")
        return [Source("--text", None, find_settings(), arguments.type or "text")]
    sources: dict[Path | None, Source] = {}
    uses_gitignore = obeys_exclusions and getattr(arguments, "gitignore", True)
    for name in arguments.paths or [STANDARD_INPUT]:
        path = Path(name)
        if name == STANDARD_INPUT:
            sources[None] = Source("standard input", None, find_settings(), arguments.type or "text")
            continue
        top = path if path.is_dir() else None
        if top:
            entries: Iterator[FileEntry] = walk_directory(top, find_settings, messages, uses_gitignore)
        else:
            entries = iter([FileEntry(path, path.resolve(), find_settings(path.parent))])
        for path, resolved_path, settings in entries:
            if resolved_path in sources:
                continue
            if not top and obeys_exclusions and settings.is_excluded(resolved_path):
                messages.skip_file("excluded")
                continue
            with messages.reporting_failure(str(path), "unreadable"):
                size = path.stat().st_size
                if top:
                    file_type = _select_type_in_directory(path, arguments.type, settings, messages)
                else:
                    file_type = arguments.type or _select_type_of_named_file(path, settings)
                if file_type:
                    sources[resolved_path] = Source(str(path), path, settings, file_type, size, top)
    return list(sources.values())


def _detect_type(path: Path) -> str:
    suffix = path.suffix.lower()
    if conversion := _CONVERSION_BY_UNSUPPORTED_SUFFIX.get(suffix):
        raise InputError(f"{path}: {suffix} files are unsupported; save it as {conversion}, or exclude it")
    return suffix[1:] if suffix[1:] in OFFICE_TYPES else get_file_type(path)


def _select_type_of_named_file(path: Path, settings: Settings) -> str:
    file_type = _detect_type(path)
    if file_type == "code" and not settings.comments:
        raise InputError(f"{path}: is source code; pass --comments to read its comments, or --type text to read it all")
    return file_type


def _select_type_in_directory(path: Path, type_flag: str | None, settings: Settings, messages: Messages) -> str | None:
    """Return `None` if the file is skipped."""
    file_type = _detect_type(path)
    if not (file_type in OFFICE_TYPES or has_reader(path, settings.comments or type_flag == "code")):
        messages.skip_file("source code" if file_type == "code" else "no reader")
        return None
    if type_flag in _SELECTED_TYPES and type_flag != file_type:
        messages.skip_file("another type")
        return None
    if type_flag and file_type not in _SELECTED_TYPES:
        file_type = type_flag
    if file_type in TYPES_WITH_COLUMNS and not settings.column:
        messages.note(f"{path}: skipped, because --column is not set")
        messages.skip_file("no --column")
        return None
    return file_type


def read_document(source: Source, arguments: argparse.Namespace) -> Document:
    if arguments.text is not None:
        return Document(source, os.fsencode(arguments.text + "\n"), sys.getfilesystemencoding())
    max_bytes = MAX_OFFICE_BYTES if source.file_type in OFFICE_TYPES else MAX_TEXT_BYTES
    data = read_bytes(source.path, max_bytes) if source.path else sys.stdin.buffer.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise InputError(f"{source.name}: is larger than {max_bytes // 10**6} MB; split it")
    if source.file_type == "text" and not arguments.type and (error := _ERROR_BY_SIGNATURE.get(data[:5])):
        raise InputError(f"{source.name}: {error}")
    reads_all_text = arguments.type == source.file_type == "text"
    return Document(source, data, arguments.encoding, None if reads_all_text else source.path)
