"""Reads Word, PDF, PowerPoint and Excel files as prose, and writes findings into Word and PDF files.

Importing this package does not import the libraries of the `office` extra.
"""

from importlib import import_module

from craspell.office.document import Location, OfficeDocument
from craspell_io.text_files import InputError

__all__ = ["OFFICE_TYPES", "Location", "OfficeDocument", "open_office_document"]

_DOCUMENT_CLASSES = {
    "docx": ("docx", "WordDocument"),
    "pdf": ("pdf", "PdfDocument"),
    "pptx": ("pptx", "Presentation"),
    "xlsx": ("xlsx", "Workbook"),
}
OFFICE_TYPES = tuple(_DOCUMENT_CLASSES)


def open_office_document(data: bytes, file_type: str, name: str) -> OfficeDocument:
    """Read the file content `data`. Raise `InputError`, with a message that starts with `name`, if it is unreadable."""
    if file_type not in OFFICE_TYPES:
        raise ValueError(f"`file_type` must be one of {', '.join(OFFICE_TYPES)}, but got {file_type!r}")
    module_name, class_name = _DOCUMENT_CLASSES[file_type]
    try:
        module = import_module(f"{__name__}.{module_name}")
    except ModuleNotFoundError as error:
        raise InputError(
            f"{name}: reading .{file_type} files requires the `office` extra, but {error.name} is not installed; "
            "run pip install 'craspell[office]'"
        ) from error
    document: OfficeDocument = getattr(module, class_name)(data, name)
    return document
