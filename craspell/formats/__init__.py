"""Finds the prose in each type of file. Nothing here imports torch, and each parser is imported on first use."""

import re
from importlib import import_module
from pathlib import PurePath

from craspell.formats.file_types import FILE_TYPES, TYPES_WITH_COLUMNS, get_file_type, get_language, has_reader
from craspell.formats.prose import Prose

__all__ = ["FILE_TYPES", "TYPES_WITH_COLUMNS", "Prose", "extract_prose", "get_file_type", "has_reader"]

# In characters. The parsers of these types are slow, or build a tree that is much larger than the source.
MAX_SOURCE_LENGTHS = {
    **dict.fromkeys(("markdown", "mdx", "latex", "yaml"), 10_000_000),
    **dict.fromkeys(("rst", "code"), 3_000_000),
}
_READERS = {
    "text": ("plain", "read_plain_text"),
    "html": ("html_text", "read_html"),
    "latex": ("latex", "read_latex"),
    "rst": ("restructured_text", "read_restructured_text"),
    "subtitles": ("subtitles", "read_subtitles"),
    "po": ("gettext_catalogs", "read_po"),
    "json": ("json_locales", "read_json"),
    "yaml": ("yaml_locales", "read_yaml"),
    "properties": ("properties", "read_properties"),
}
_SHEBANG = re.compile(r"#! ?/(?:\S*/)?(?:env +(?:-\S+ +)*)?([a-z]+)")
_LANGUAGE_BY_INTERPRETER = {"node": "javascript", **{name: name for name in ("python", "perl", "ruby", "php", "lua")}}


def extract_prose(source: str, file_type: str, column: str | None = None, path: PurePath | None = None) -> Prose:
    """Read `source` as one of `FILE_TYPES`. Raise `ValueError`, naming the line, if it is not of that type.

    Args:
        column: The column of a table, or the field of JSON Lines.
        path: Determines the language of source code, and identifies links that point into the same file.
    """
    if file_type not in FILE_TYPES:
        raise ValueError(f"`file_type` must be one of {', '.join(FILE_TYPES)}, but got {file_type!r}")
    if len(source) > (limit := MAX_SOURCE_LENGTHS.get(file_type, len(source))):
        raise ValueError(f"has {len(source):,} characters, but the limit for {file_type} is {limit:,}; split it")
    shebang = _SHEBANG.match(source)
    if file_type == "code" or (file_type == "text" and shebang and path and path.suffix.lower() != ".txt"):
        from craspell.formats.source_code import read_comments

        language = (path and get_language(path)) or (shebang and _LANGUAGE_BY_INTERPRETER.get(shebang[1], "bash"))
        if not language:
            raise ValueError("is read as code, but neither its file name nor a #! line identifies the language")
        return read_comments(source, language)
    if file_type in ("markdown", "mdx"):
        from craspell.formats.markdown import MarkdownProse

        return MarkdownProse(source, file_type == "mdx", path.name if path else "")
    if file_type == "notebook":
        from craspell.formats.notebooks import NotebookProse

        return NotebookProse(source, path.name if path else "")
    if file_type in _READERS:
        module_name, function_name = _READERS[file_type]
        return getattr(import_module(f"{__name__}.{module_name}"), function_name)(source)
    if column is None:
        raise ValueError(f"is read as {file_type}: choose a column with --column, or read it all with --type text")
    if file_type == "jsonl":
        from craspell.formats.json_lines import read_json_lines

        return read_json_lines(source, column)
    from craspell.formats.tables import read_table

    return read_table(source, column, "\t" if file_type == "tsv" else ",")
