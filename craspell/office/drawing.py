"""Extracts DrawingML text: slides, SmartArt, charts and the shapes of worksheets."""

from collections.abc import Iterator

from craspell.office.archive import Archive, Element, get_local_name
from craspell.office.document import OBJECT_PLACEHOLDER

_GRAPHIC_LABELS = {"diagramData": "diagram", "chart": "chart", "chartEx": "extended chart"}


def extract_paragraphs(element: Element) -> Iterator[str]:
    """Yield the text of each paragraph under `element`, and each cached label of a chart."""
    for child in element:
        name = get_local_name(child)
        if name == "p":
            yield "".join(map(_extract_run_text, child))
        elif name == "strCache":
            yield from (value.text or "" for value in child.iter("{*}v"))
        elif name != "Fallback":  # it repeats the text of its `mc:Choice` sibling
            yield from extract_paragraphs(child)


def _extract_run_text(element: Element) -> str:
    match get_local_name(element):
        case "r" | "fld":
            return (element.findtext("{*}t") or "").replace("_x000B_", "\n")
        case "br":
            return "\n"
        case "m" | "AlternateContent":  # an equation
            return OBJECT_PLACEHOLDER
    return ""


def extract_graphics(archive: Archive, part_name: str) -> Iterator[tuple[str, list[str]]]:
    """Yield a label, such as "chart 1", and the paragraphs of each SmartArt diagram and chart of `part_name`."""
    for relationship_type, label in _GRAPHIC_LABELS.items():
        for number, graphic_name in enumerate(archive.find_related_parts(part_name, relationship_type), start=1):
            paragraphs = extract_paragraphs(archive.read_xml(graphic_name))
            yield f"{label} {number}", list(dict.fromkeys(filter(None, paragraphs)))  # each series repeats the labels
