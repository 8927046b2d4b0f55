"""The block parser for Markdown, with the extensions of common site generators."""

import re
from functools import cache, partial

from markdown_it import MarkdownIt
from markdown_it.parser_block import RuleFuncBlockType
from markdown_it.rules_block import StateBlock
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from craspell.formats.html_text import CODE_ELEMENTS
from craspell.formats.markdown_inline import find_jsx_end

MAX_NESTING = 100
# The first line of a block that is not prose, and a template of the regular expression for its end.
_RAW_BLOCKS = [
    (re.compile(opener), closer)
    for opener, closer in {
        r"\A\+\+\+[ \t]*\n": r"(?m)^\+\+\+[ \t]*$",
        r"\\\[[ \t]*\n": r"\\\]",
        r"\{%-?\s*(highlight|codeblock|code|comment|mermaid|math|katex|capture)\b": r"\{%-?\s*end\1\b",
        r"\{\{[<%]\s*(highlight|code|mermaid|math|katex)\b": r"\{\{[<%]\s*/\1\b",
        r"(:{3,20})\s*\{(?:code|code-block|code-cell|math|mermaid|raw|toctree)\}": r"(?m)^[ \t>]*\1",
        rf"<({'|'.join(CODE_ELEMENTS)})(?:\s[^<>\n]*)?>(?![^\n]*</\1>)": r"</\1>",
    }.items()
]
_ESM = re.compile(
    r"""import\s+(?:["'{*]|\w+\s*,|\w+\s+from\b)|export\s+(?:[{*]|(?:const|let|var|default|function|class|async)\b)"""
)
_INDENTED_CONTAINER = re.compile(r'(?:!!!|\?\?\?\+?|===[!+]{0,2}(?= +")) +(?=[^\s])[^"]*(?:"(?P<title>.*)")?')
_FENCED_CONTAINER = re.compile(r":{3,}+[ \t]*+(?:\{[^{}]*\}|[\w-]*+)[ \t]*+(?:\[(?P<title>.*)\]|(?P<rest>[^{]*))")
_INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]
_MAX_LOOKBACK_LINES = 50


def _get_start(state: StateBlock, line: int) -> int:
    return state.bMarks[line] + state.tShift[line]


def _skip_block(state: StateBlock, line: int, end_line: int, end: int, silent: bool) -> bool:
    """Consume the lines through the one that holds the offset `end`. Text after `end` is read as a paragraph."""
    if not silent:
        token = state.push("raw_block", "", 0)
        last_line = line
        while last_line + 1 < end_line and state.eMarks[last_line] < end:
            last_line += 1
        state.line = last_line + 1
        token.map, token.content = [line, state.line], state.src[_get_start(state, line) : end]
        _push_inline(state, last_line, state.src[end : state.eMarks[last_line]])
    return True


def _push_inline(state: StateBlock, line: int, content: str | None) -> None:
    token = state.push("inline", "", 0)
    token.map, token.content = [line, line + 1], (content or "").strip()


def _parse_raw_block(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    start = _get_start(state, line)
    if state.src[start : start + 1] not in "+\\{:<" or state.is_code_block(line):
        return False
    for opener, template in _RAW_BLOCKS:
        if match := opener.match(state.src, start, state.eMarks[line] + 1):
            closer = template.replace(r"\1", match[1]) if match.lastindex else template
            # The last result is reused, so that each unclosed opener does not search the rest of the file.
            searches = state.env.setdefault("searches", {})
            if closer not in searches or (searches[closer] and searches[closer].start() < match.end()):
                searches[closer] = re.compile(closer + r"(?:[^\n%>}]*[%>]?\}\}?)?" * ("{" in closer[:2])).search(
                    state.src, match.end()
                )
            return bool(searches[closer]) and _skip_block(state, line, end_line, searches[closer].end(), silent)
    return False


def _parse_mdx_block(state: StateBlock, line: int, end_line: int, silent: bool, is_mdx: bool) -> bool:
    """Parse an `import` or `export`, which Docusaurus also allows in .md, or a multi-line JSX tag or expression."""
    start, end = _get_start(state, line), None
    if state.level == 0 and state.sCount[line] == 0 and _ESM.match(state.src, start):
        end = find_jsx_end(state.src, start, len(state.src), state.env, is_statement=True)
    elif is_mdx and state.src[start : start + 1] in ("<", "{"):
        end = find_jsx_end(state.src, start, len(state.src), state.env)
        if end is not None and end <= state.eMarks[line]:
            return False
    return end is not None and _skip_block(state, line, end_line, end, silent)


def _parse_container(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Parse an MkDocs admonition or tab, or a `:::` fence. The plugins for these omit tabs and invent titles."""
    start, end = _get_start(state, line), state.eMarks[line]
    match = _INDENTED_CONTAINER.match(state.src, start, end) or _FENCED_CONTAINER.match(state.src, start, end)
    if not match or state.is_code_block(line):
        return False
    if not silent:
        state.push("container_open", "div", 1)
        _push_inline(state, line, match["title"] or match.groupdict().get("rest"))
        state.line = line + 1
        if match.re is _INDENTED_CONTAINER:
            old_indent, state.blkIndent = state.blkIndent, state.sCount[line] + 4
            state.md.block.tokenize(state, line + 1, end_line)
            state.blkIndent = old_indent
        state.push("container_close", "div", -1)
    return True


def _interrupt_at_math(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """End a paragraph at a `$$` line that opens a formula, which `dollarmath` does not do."""
    if not silent or state.src[_get_start(state, line) : state.eMarks[line]].rstrip() != "$$":
        return False
    first_line = max(state.line, line - _MAX_LOOKBACK_LINES)
    return state.src.count("$$", state.bMarks[first_line], state.bMarks[line]) % 2 == 0


def _parse_front_matter(rule: RuleFuncBlockType, state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """As in Pandoc, `---` before a blank line is a thematic break, unless a key follows."""
    is_break = line == 0 and re.match(r"-+[ \t]*\n\s*\n(?![^\n]*:\s|#[^\n]*\s+[\w-]+:\s)", state.src)
    return not is_break and rule(state, line, end_line, silent)


@cache
def create_block_parser(is_mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING, "inline_definitions": True}).enable("table")
    parser.use(front_matter_plugin).use(dollarmath_plugin).use(amsmath_plugin).use(footnote_plugin, move_to_end=False)
    ruler = parser.block.ruler
    rules = dict(zip(ruler.get_active_rules(), ruler.getRules(""), strict=True))
    ruler.at("front_matter", partial(_parse_front_matter, rules["front_matter"]))
    ruler.before("table", "raw_block", _parse_raw_block, {"alt": _INTERRUPTS})
    ruler.before("table", "mdx_block", partial(_parse_mdx_block, is_mdx=is_mdx))
    ruler.before("table", "container", _parse_container, {"alt": _INTERRUPTS})
    ruler.before("table", "math_interrupt", _interrupt_at_math, {"alt": ["paragraph"]})
    return parser.disable(["inline", "text_join", *(["code", "html_block"] if is_mdx else [])])
