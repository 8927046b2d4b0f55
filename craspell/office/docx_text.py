"""Extracts the text of WordprocessingML as it reads with all existing revisions accepted."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from craspell.office.archive import Element, get_local_name
from craspell.office.document import OBJECT_PLACEHOLDER, Role

XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_XML_WHITESPACE = " \t\r\n"
_FALSE_VALUES = ("0", "false", "off")
_INVISIBLE_FIELDS = ("XE", "TC", "TA", "RD", "SET", "PRIVATE", "ADDIN")
_SKIPPED_ELEMENTS = frozenset({"pPr", "rPr", "sdtPr", "sectPr", "tblPr", "tcPr", "trPr", "rt"})  # `rt` is ruby text
_FIXED_TEXTS = {
    **dict.fromkeys(("tab", "ptab"), ("\t", Role.CONTEXT)),
    **dict.fromkeys(("br", "cr"), (" ", Role.LINE_BREAK)),
    **dict.fromkeys(("oMath", "oMathPara", "sym", "object"), (OBJECT_PLACEHOLDER, Role.CONTEXT)),
    "noBreakHyphen": ("-", Role.CONTEXT),
}


class Span(NamedTuple):
    text: str
    role: Role
    element: Element | None = None  # the `w:t` that holds `text`


@dataclass
class Paragraph:
    number: int
    spans: list[Span]
    # The copies in `mc:Fallback`, which applications that do not support the `mc:Choice` display instead.
    fallbacks: list[Paragraph] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


@dataclass
class _Field:
    code: str = ""
    has_result: bool = False


def get_displayed_text(element: Element) -> str:
    """Return the text of a `w:t`. Word ignores whitespace at its ends unless `xml:space` is "preserve"."""
    text = element.text or ""
    stripped_text = text.strip(_XML_WHITESPACE)
    if stripped_text == text:
        return text
    modes = (ancestor.get(XML_SPACE) for ancestor in (element, *element.iterancestors()))
    return text if next(filter(None, modes), None) == "preserve" else stripped_text


class Story:
    """One flow of text: the body, a header, a footer, a note or a text box.

    Attributes:
        paragraphs: Those that have text.
        text_boxes: The stories that are anchored in this one, at any depth.
    """

    def __init__(self, root: Element, role: Role = Role.TEXT) -> None:
        self.paragraphs: list[Paragraph] = []
        self.text_boxes: list[Story] = []
        self._spans: list[Span] = []
        self._fields: list[_Field] = []
        self._open_code_count = self._paragraph_count = 0
        self._read_children(root, role)
        self._end_pending_paragraph()

    @property
    def has_unterminated_field(self) -> bool:
        """Whether a field code has no end, so that the text after it was not read."""
        return self._open_code_count > 0

    def _read_children(self, element: Element, role: Role) -> None:
        for child in element:
            name = get_local_name(child)
            if name in _SKIPPED_ELEMENTS:
                continue
            if name in _FIXED_TEXTS:
                self._add_span(Span(*_FIXED_TEXTS[name]))
                continue
            match name:
                case "r":
                    self._read_children(child, role)
                case "t" if "wordprocessingml" in child.tag:
                    is_in_run = get_local_name(element) == "r"
                    self._add_span(Span(get_displayed_text(child), role if is_in_run else Role.CONTEXT, child))
                case "p":
                    self._read_children(child, role)
                    # A paragraph whose mark is deleted continues in the next one.
                    if not _has_any(child, "{*}pPr/{*}rPr/{*}del", "{*}pPr/{*}rPr/{*}moveFrom"):
                        self._end_paragraph()
                case "del" | "moveFrom":
                    for field_character in child.iterfind("{*}r/{*}fldChar"):
                        self._read_field_character(field_character, is_deleted=True)
                case "fldChar":
                    self._read_field_character(child)
                case "instrText" if self._fields and not self._fields[-1].code.strip():
                    self._fields[-1].code = child.text or ""
                case "tr" if _has_any(child, "{*}trPr/{*}del"):
                    pass
                case "tc":
                    self._end_pending_paragraph()
                    if not _has_any(child, "{*}tcPr/{*}cellDel"):
                        self._read_children(child, role)
                    self._end_pending_paragraph()
                case "sdt":
                    self._read_children(child, _get_content_control_role(child) or role)
                case "rubyBase" if role is Role.TEXT:
                    # A new character can need new ruby text, and LibreOffice drops a ruby that contains a revision.
                    self._read_children(child, Role.READ_ONLY)
                case "txbxContent":
                    text_box = Story(child)
                    self.text_boxes += [text_box, *text_box.text_boxes]
                case "AlternateContent":
                    self._read_alternate_content(child)
                case _:
                    if name == "inline" or (name == "pict" and _is_inline_picture(child)):
                        self._add_span(Span(OBJECT_PLACEHOLDER, Role.CONTEXT))
                    self._read_children(child, role)

    def _read_field_character(self, element: Element, is_deleted: bool = False) -> None:
        character_type = _get_attribute(element, "fldCharType")
        if character_type == "begin":
            self._fields.append(_Field())
            self._open_code_count += 1
        elif self._fields:
            current_field = self._fields.pop() if character_type == "end" else self._fields[-1]
            if current_field.has_result:
                return
            current_field.has_result = True
            self._open_code_count -= 1
            # EQ, SYMBOL and form fields are drawn from their code, and store no result.
            is_visible = not current_field.code.lstrip().upper().startswith(_INVISIBLE_FIELDS)
            if character_type == "end" and is_visible and not is_deleted:
                self._add_span(Span(OBJECT_PLACEHOLDER, Role.CONTEXT))

    def _read_alternate_content(self, element: Element) -> None:
        """Read the first branch, and link each paragraph of its text boxes to its copies in the other branches."""
        branches = list(element.iterchildren("{*}Choice", "{*}Fallback"))
        if not branches:
            return
        first_index, text_position = len(self.text_boxes), (len(self.paragraphs), len(self._spans))
        self._read_children(branches[0], Role.READ_ONLY)
        paragraphs = [paragraph for text_box in self.text_boxes[first_index:] for paragraph in text_box.paragraphs]
        for fallback in map(Story, branches[1:]):
            copies: defaultdict[str, deque[Paragraph]] = defaultdict(deque)
            for text_box in fallback.text_boxes:
                for copy in text_box.paragraphs:
                    copies[copy.text].append(copy)
            for paragraph in paragraphs:
                if matching_copies := copies[paragraph.text]:
                    copy = matching_copies.popleft()
                    paragraph.fallbacks += [copy, *copy.fallbacks]
            if fallback.paragraphs and text_position == (len(self.paragraphs), len(self._spans)):
                self._add_span(Span(fallback.paragraphs[0].text, Role.CONTEXT))  # an emoji is text only in the fallback

    def _add_span(self, span: Span) -> None:
        if span.text and not self._open_code_count:
            self._spans.append(span)

    def _end_paragraph(self) -> None:
        self._paragraph_count += 1
        if self._spans:
            self.paragraphs.append(Paragraph(self._paragraph_count, self._spans))
            self._spans = []

    def _end_pending_paragraph(self) -> None:
        if self._spans:
            self._end_paragraph()


def _has_any(element: Element, *paths: str) -> bool:
    return any(element.find(path) is not None for path in paths)


def _get_attribute(element: Element, local_name: str) -> str | None:
    return next((value for name, value in element.items() if name.rpartition("}")[2] == local_name), None)


def _is_inline_picture(element: Element) -> bool:
    return not any("absolute" in shape.get("style", "") for shape in element.iterchildren("{*}*"))


def _get_content_control_role(element: Element) -> Role | None:
    """Word reloads a bound or list control from its data, and forbids changes to a locked one."""
    properties = {get_local_name(child): _get_attribute(child, "val") for child in element.iterfind("{*}sdtPr/{*}*")}
    if properties.get("showingPlcHdr", "0") not in _FALSE_VALUES:
        return Role.CONTEXT
    is_locked = properties.get("lock") in ("contentLocked", "sdtContentLocked")
    return Role.READ_ONLY if is_locked or "dataBinding" in properties or "dropDownList" in properties else None
