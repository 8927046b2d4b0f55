"""The Markdown cells of a Jupyter notebook."""

from collections import defaultdict

from craspell.formats.anchors import map_anchors, update_links
from craspell.formats.directives import resolve_targets
from craspell.formats.json_strings import add_strings, iterate_strings, parse_json
from craspell.formats.markdown import MarkdownProse
from craspell.formats.prose import Prose, Splice, apply_splices
from craspell.formats.source_map import SourceMap
from craspell.formats.spans import Span


class NotebookProse(Prose):
    def __init__(self, source: str, file_name: str = "") -> None:
        super().__init__(source)
        self._file_name = file_name
        self._titles: list[str] = []
        self._linking_cells: list[tuple[SourceMap, list[Span]]] = []
        for spans in _find_markdown_cells(source):
            decoded = SourceMap(source)
            add_strings(decoded, spans)
            cell = MarkdownProse(decoded.text)
            cell.directives = list(resolve_targets(cell.source, cell.directives))
            self.add_nested(decoded, cell)
            self._titles += cell.titles
            if any(cell.source.find("#", *span) >= 0 for span in cell.link_spans):
                self._linking_cells.append((decoded, cell.link_spans))

    def _apply_splices(self, splices: list[Splice]) -> str:
        corrected = apply_splices(self.source, splices)
        if not self._linking_cells:
            return corrected
        new = NotebookProse(corrected)
        anchors, link_splices = map_anchors(self._titles, new._titles), []
        for decoded, link_spans in new._linking_cells:
            for start, end, anchor in update_links(decoded.text, link_spans, anchors, self._file_name):
                first, last = decoded.get_source_span(start), decoded.get_source_span(end - 1)
                if first and last and (escaped := decoded.syntax.escape(anchor, "")):
                    link_splices.append(Splice(first[0], last[1], escaped))
        return apply_splices(corrected, link_splices)


def _find_markdown_cells(source: str) -> list[list[Span]]:
    """Return the strings that make up the source of each Markdown cell."""
    notebook = parse_json(source)
    if not (isinstance(notebook, dict) and isinstance(notebook.get("cells"), list)):
        raise ValueError('has no "cells" list, so it is not a notebook of format version 4')
    strings: dict[str | int, list[Span]] = defaultdict(list)
    markdown_indexes = set()
    for path, span in iterate_strings(source, 0, len(source)):
        match path:
            case ["cells", index, "source"] | ["cells", index, "source", int()]:
                strings[index].append(span)
            case ["cells", index, "cell_type"] if source[slice(*span)] == "markdown":
                markdown_indexes.add(index)
    return [spans for index, spans in strings.items() if index in markdown_indexes]
