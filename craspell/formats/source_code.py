"""The comments and docstrings of source code."""

import io
import re
import tokenize
from collections.abc import Iterable, Iterator
from itertools import accumulate

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String

from craspell.formats.prose import Prose
from craspell.formats.source_map import PLACEHOLDER, SourceMap
from craspell.formats.spans import Span, get_line_number, split_span
from craspell.formats.syntax import Syntax, create_escape
from modeling_craspell.schema import HAN

_LINE_ENDING = re.compile(r"\r\n?")
_LINE = re.compile(r"[^\n]+")
_COMMENT_MARKER = re.compile(r"""\A(?:["']|<!--|[({<][*#-])?[\s#/*!;%-]*""")
# Lines that tools execute or compare: doctests, Go example output, and pragmas such as `//go:embed`.
_EXECUTED_LINES = re.compile(r"[\s#/*!]*+(?:>>>|iex>|(?:Unordered o|O)utput:|@example\b|@code\b)")
_PRAGMA = re.compile(r"//[a-z]+:\S|///\s*<reference|//\s*#|/\*!\d|#\s*type:|<!--\s*(?:#|ko\b|\[if)")
_FENCE = re.compile(r"[\s#/*!]*+(?:```|~~~)")
_CODE = re.compile(
    r"""`++[^`]*+`++ | "[^"]*+" | (?<![A-Za-z])'[^']*+' | \{[^{}]*+\} | %\([^()]*+\) | </?[A-Za-z][^<>]*+>
    | \\N\{[^{}]*+\} | \\. | [@:](?:param|arg|type|raises|throws)\ ++(?:\{[^{}]*+\}\ *+)?[^\s:]++:?""",
    re.VERBOSE,
)
# A new ASCII punctuation character could close the comment or the docstring.
_SYNTAX = Syntax(create_escape(reserved="\\\"'`*/#%{}[]<>=|@$&-\x85\u2028\u2029"), has_markup=True)
# Appended to the source, so that the lexer does not search the rest of it again at each unclosed comment.
_TERMINATORS = "\n\n*/ --> ]] -} *) #>\n"
_LINE_COMMENT_LANGUAGES = ("docker", "ini", "desktop", "systemd")  # a marker after a value belongs to the value


def read_comments(source: str, language: str) -> Prose:
    """`language` is a Pygments lexer alias."""
    prose = Prose(source)
    if not HAN.search(source):
        return prose
    normalized = SourceMap(source)
    normalized.add_escaped(0, len(source), _LINE_ENDING, lambda _: "\n")
    text = normalized.text
    comments = SourceMap(text, _SYNTAX)
    _add_comments(comments, _find_python_comments(text) if language == "python" else _find_comments(text, language))
    prose.add_nested(normalized, comments)
    return prose


def _find_python_comments(text: str) -> Iterator[Span]:
    """Pygments takes any triple-quoted string that starts a line for a docstring, so this uses Python's tokenizer."""
    line_starts = [0, *accumulate(map(len, io.StringIO(text)))]
    previous_type, pending = tokenize.NEWLINE, list[Span]()  # a string that starts a statement, and later comments
    try:
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            start = line_starts[min(token.start[0], len(line_starts)) - 1] + token.start[1]
            if token.type == tokenize.COMMENT:
                pending.append((start, start + len(token.string)))
            elif token.type != tokenize.NL:
                is_docstring = previous_type == tokenize.STRING and token.type == tokenize.NEWLINE
                yield from (span for span in pending if is_docstring or text[span[0]] == "#")
                pending.clear()
                if token.type == tokenize.STRING and previous_type in (
                    tokenize.NEWLINE,
                    tokenize.INDENT,
                    tokenize.DEDENT,
                ):
                    prefix_length = len(token.string) - len(token.string.lstrip("rRuUbB"))
                    quote_length = 3 if token.string[prefix_length:].startswith(('"""', "'''")) else 1
                    # The span starts at a quote, which distinguishes it from a comment.
                    pending.append((start + prefix_length + quote_length - 1, start + len(token.string) - quote_length))
                previous_type = token.type
    except (tokenize.TokenError, SyntaxError) as error:
        raise ValueError(f"is not valid Python: {error.args[0]}, at line {_get_error_line(error)}") from error


def _get_error_line(error: tokenize.TokenError | SyntaxError) -> int | None:
    return error.lineno if isinstance(error, SyntaxError) else error.args[1][0]


def _find_comments(text: str, language: str) -> Iterator[Span]:
    """Some lexers report wrong indexes for embedded languages, so the offsets come from the token lengths."""
    offset, start = 0, None
    for _, token_type, value in get_lexer_by_name(language).get_tokens_unprocessed(text + _TERMINATORS):
        if offset >= len(text):
            break
        is_comment = token_type in Comment and token_type not in (
            Comment.Preproc,
            Comment.PreprocFile,
            Comment.Hashbang,
        )
        is_comment |= token_type in String.Doc and language == "rust"
        if is_comment and offset + len(value) > len(text) + 2:
            raise ValueError(f"line {get_line_number(text, offset)} has a comment that is not closed")
        if is_comment and start is None:
            is_trailing = language in _LINE_COMMENT_LANGUAGES and text[text.rfind("\n", 0, offset) + 1 : offset].strip()
            is_url = value.startswith("//") and text[offset - 1 : offset] == ":"
            if text.startswith(value.rstrip("\n"), offset) and not (is_trailing or is_url):
                start = offset
        elif not is_comment and start is not None and value:
            yield start, min(offset, len(text))
            start = None
        offset += len(value)
    if start is not None:
        yield start, len(text)


def _add_comments(comments: SourceMap, spans: Iterable[Span]) -> None:
    """Append each line separately, because comments are as often lists or fragments as wrapped sentences."""
    text, previous_end = comments.source, 0
    is_fenced = is_executed = False
    for span in spans:
        comments.add_comment(*span)
        if text[previous_end : span[0]].strip():  # code separates this comment from the previous one
            is_fenced = is_executed = False
        previous_end = span[1]
        for line in _LINE.finditer(text, *span):
            content = _COMMENT_MARKER.sub("", line[0]) if line.start() == span[0] else line[0].lstrip(" \t#/*!;%-")
            if not content or text.endswith("\n\n", 0, line.start()) or content.startswith("@"):
                is_executed = False
            is_executed |= bool(_EXECUTED_LINES.match(line[0].lstrip("\"'")))
            is_fenced ^= bool(_FENCE.match(line[0]))
            if not (is_fenced or is_executed or _PRAGMA.match(line[0].lstrip())) and HAN.search(content):
                # Trailing ASCII punctuation can be the delimiter that closes the comment.
                start = line.end() - len(content)
                end = start + len(content.rstrip(" \t*/->}#=]|"))
                for part_start, part_end, code in split_span(_CODE, text, start, end):
                    if code:
                        comments.add_context(PLACEHOLDER)
                    else:
                        comments.add_source(part_start, part_end)
                comments.end_line()
