"""The text of one Markdown paragraph, heading or table cell."""

import re
import string
from functools import cache, partial
from html import unescape
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_inline import StateInline
from markdown_it.utils import EnvType
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from craspell.formats.html_text import (
    CODE_ELEMENTS,
    INLINE_ELEMENTS,
    TEMPLATE_PATTERN,
    add_attributes,
    build_delimited_pattern,
)
from craspell.formats.prose import Prose, build_url_pattern
from craspell.formats.source_map import PLACEHOLDER
from craspell.formats.spans import Span
from craspell.formats.syntax import Syntax, create_escape

_MARKUP_CHARACTERS = "\\`*_[]<>&$|~{}"
_escape_markup = create_escape({character: "\\" + character for character in "`*_<>&$|~{}"}, reserved="\\[]")
_SYNTAX = Syntax(
    lambda new, old: _escape_markup(new, old) if set(old).isdisjoint(_MARKUP_CHARACTERS) else None,
    has_markup=True,
    delimiters="*_~$",
)
# Syntax that CommonMark would read as text.
_EXTENSION = re.compile(
    "|".join(
        [
            r"!?\[\[[^\[\]\n]*\]\]",  # wiki link
            r"\[![A-Za-z]+\][-+]?",  # GitHub alert
            r":[a-z0-9_+-]{1,40}:",  # emoji shortcode
            r"\$ [^$\n\\]*+\\[^$\n]* \$",  # formula with padding
            r"\{%-?\s*highlight\b(?:(?!\{%).)*+\{%-?\s*endhighlight\s*-?%\}",
            TEMPLATE_PATTERN,
            *(rf"(?i:<{tag}(?:\s[^<>]*)?>(?s:(?!</?{tag}\b).)*+</{tag}>)" for tag in CODE_ELEMENTS),
            rf"(?P<ruby>{build_delimited_pattern(('<rt>', '</rt>'), ('<rp>', '</rp>'))})",
            build_url_pattern("*`"),
        ]
    )
)
_ATTRIBUTE_LIST = re.compile(r"\{[ -z][^{}]*+\}")  # also a simple MDX expression in a .md file
_TAG_NAME = re.compile(r"</?([A-Za-z][\w.-]*)")
_JSX_TOKEN = re.compile(
    r"""(?<!\w)(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')|`[^`]*+`"""
    r"""|/\*(?:(?!/\*|\*/).)*+\*/|[{}()\[\]<>]|\n[ \t]*\n""",
    re.DOTALL,
)
_MAX_INLINE_NESTING = 20
_MAX_JSX_RESCAN_COUNT = 20


class _Markup(NamedTuple):
    start: int
    end: int
    kind: str  # the name of the parser rule, or "label_end" for the part of a link after its text


def find_jsx_end(source: str, start: int, end: int, environment: EnvType, is_statement: bool = False) -> int | None:
    """Return the end of the JSX tag, `{expression}` or JavaScript statement at `start`, or `None` if it is unclosed."""
    is_tag = source[start] == "<"
    if is_tag and not (_TAG_NAME.match(source, start) or source.startswith(("<>", "</>"), start)):
        return None
    depth = 0
    for token in _JSX_TOKEN.finditer(source, start + is_tag, end):
        if token[0] in "{([":
            depth += 1
        elif token[0] in "})]":
            depth -= 1
            if depth <= 0 and not (is_tag or is_statement):
                return token.end()
        elif depth <= 0 and is_tag and token[0] in "<>":
            return token.end() if token[0] == ">" else None
        elif depth <= 0 and is_statement and token[0].isspace():
            return token.start()
    if is_statement and depth <= 0:
        return end
    scans = environment["unclosed_jsx"]
    scans.append(start)
    if len(scans) > _MAX_JSX_RESCAN_COUNT:
        raise ValueError(f"has more than {_MAX_JSX_RESCAN_COUNT} unclosed MDX tags, expressions or statements")
    return None


class InlineReader:
    """Reads `content` into `prose`. `environment` holds the link definitions that the block parser found."""

    def __init__(self, content: str, environment: EnvType, is_mdx: bool) -> None:
        self.prose = Prose(content, _SYNTAX)
        self.link_spans: list[Span] = []
        self._title_parts: list[str] = []
        markups: list[_Markup] = []
        parser = _create_inline_parser(is_mdx)
        parser.inline.parse(content, parser, {**environment, "markups": markups}, [])
        offset = 0
        for markup in sorted(markups):
            is_line_break = markup.kind == "newline"
            self._add_text(offset, offset + len(content[offset : markup.start].rstrip(" \t" * is_line_break)))
            self._add_markup(*markup)
            offset = markup.end
        self._add_text(offset, len(content))

    @property
    def title(self) -> str:
        """The rendered text, from which the anchor of a heading is derived."""
        return "".join(self._title_parts)

    def _add_text(self, start: int, end: int) -> None:
        self.prose.add_source(start, end)
        self._title_parts.append(self.prose.source[start:end])

    def _add_markup(self, start: int, end: int, kind: str) -> None:
        prose, text = self.prose, self.prose.source[start:end]
        if kind == "newline" and not prose.source.endswith("  ", 0, start):
            prose.join_lines()
        elif kind in ("newline", "image") or (kind == "escape" and text.startswith("\\\n")):
            prose.end_line()
        elif kind in ("escape", "entity"):
            character = unescape(text) if kind == "entity" else text[1]
            prose.add_escape(character, start, end)
            self._title_parts.append(character)
        elif kind == "label_end":
            self.link_spans.append((start, end))
        elif text.startswith(("<!--", "{/*", "{#", "{% #")) and (kind != "extension" or "craspell:" in text):
            prose.add_comment(start, end)
        elif kind in ("html_inline", "jsx") and (tag := _TAG_NAME.match(text)):
            self.link_spans.append((start, end))
            if tag[1].lower() not in INLINE_ELEMENTS:
                prose.end_line()
            if "{" not in text:
                add_attributes(prose, prose.source, start, end, ("alt",))
        elif kind not in ("delimiter", "ruby", "footnote_ref"):
            prose.add_context(PLACEHOLDER)
            if text.startswith("[[#"):
                self.link_spans.append((start, end))
            self._title_parts.append(text.strip("`") if kind == "backticks" else re.sub("<[^<>]*>", "", text))


# The parser's tokens have no offsets, so its rules are wrapped to record the spans that they consume.


def _record_markup(name: str, rule: RuleFuncInlineType, state: StateInline, silent: bool) -> bool:
    start = state.pos
    if not rule(state, silent):
        return False
    if silent:
        return True
    source, end = state.src, state.pos
    if name in ("emphasis", "strikethrough"):
        before, after = source[start - 1 : start], source[end : end + 1]
        if source[start] == "_" and (before.isalnum() or before == "/") and after.isalnum():
            return True
        name = "delimiter"
    elif name == "escape" and source[start + 1 : end][:1] not in tuple(string.punctuation + "\n"):
        return True  # a literal backslash
    state.env["markups"].append(_Markup(start, end, name))
    return True


def _record_link(rule: RuleFuncInlineType, state: StateInline, silent: bool) -> bool:
    """Wrap the rule for links or for images."""
    start, markups = state.pos, state.env["markups"]
    markup_count, is_image = len(markups), state.src[start] == "!"
    if state.src[start] not in "![" or not rule(state, silent):
        return False
    if silent:
        return True
    end, label_start = state.pos, start + 1 + is_image
    label_end = state.md.helpers.parseLinkLabel(state, label_start - 1, not is_image)
    if is_image:  # the description is parsed as a separate string
        markups[markup_count:] = [_Markup(a + label_start, b + label_start, c) for a, b, c in markups[markup_count:]]
    if state.src[label_end:end] in ("]", "][]"):  # the text is also the name of the link definition
        markups[markup_count:] = [_Markup(start, end, "reference")]
    else:
        markups += _Markup(start, label_start, "delimiter"), _Markup(label_end, end, "label_end")
        if is_image:
            markups += _Markup(start, start, "image"), _Markup(end, end, "image")
    return True


def _parse_extension(is_mdx: bool, state: StateInline, silent: bool) -> bool:
    if is_mdx and state.src.startswith("{{", state.pos):
        return False
    match = _EXTENSION.match(state.src, state.pos, state.posMax)
    if not match or (match[0].startswith("\\[") and not re.search(r"[\\=^_]", match[0][2:-2])):  # escaped brackets
        return False
    if not silent:
        state.env["markups"].append(_Markup(*match.span(), "ruby" if match["ruby"] else "extension"))
    state.pos = match.end()
    return True


def _parse_attributes(state: StateInline, silent: bool) -> bool:
    if match := _ATTRIBUTE_LIST.match(state.src, state.pos, state.posMax):
        state.pos = match.end()
    return bool(match)


def _parse_jsx(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "<{" or not (end := find_jsx_end(state.src, state.pos, state.posMax, state.env)):
        return False
    state.pos = end
    return True


@cache
def _create_inline_parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_INLINE_NESTING}).enable("strikethrough")
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    ruler = parser.inline.ruler
    ruler.before("html_inline", "jsx", _parse_jsx if is_mdx else _parse_attributes)
    for name, rule in zip(ruler.get_active_rules(), ruler.getRules(""), strict=True):
        if name in ("link", "image"):
            ruler.at(name, partial(_record_link, rule))
        elif name != "text":
            ruler.at(name, partial(_record_markup, name, rule))
    ruler.after("text", "extension", partial(_parse_extension, is_mdx))
    return parser
