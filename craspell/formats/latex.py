"""The running text of LaTeX: not formulas, verbatim text, comments, labels, paths or definitions."""

import re
from dataclasses import dataclass

from pylatexenc.latexwalker import LatexToken, LatexWalker, LatexWalkerEndOfStream
from pylatexenc.macrospec import LatexContextDb

from craspell.formats.prose import Prose
from craspell.formats.source_map import PLACEHOLDER
from craspell.formats.spans import split_span
from craspell.formats.syntax import Syntax, create_escape


def _match_any(names: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{'|'.join(names.split())})\*?")


# The argument of these commands continues the sentence.
_INLINE_COMMANDS = _match_any(
    "text(?:bf|it|sl|sc|sf|rm|md|up|normal|superscript|subscript) emph u+line underline sout uwave mbox fbox alert hl "
    "enquote CJKunder[a-z]+ CJKsout text (?:bf|md)series (?:it|sl|sc|up)shape (?:rm|sf)family bf it em heiti "
    "kaishu songti fangsong lishu youyuan [lL]arge LARGE [hH]uge small tiny (?:normal|footnote|script)size "
    "noindent centering"
)
# The argument of these is a separate paragraph.
_BLOCK_COMMANDS = _match_any(
    "part chapter (?:sub){0,2}section (?:sub)?paragraph (?:sub|bi)?caption (?:sub|frame|framesub)?title footnote "
    "footnotetext marginpar thanks keywords item par newline centerline makecell thead"
)
# These have the given number of arguments before the one that is prose.
_LEADING_ARGUMENT_COUNTS = {
    **dict.fromkeys(("textcolor", "colorbox", "parbox", "captionof", "hyperlink", "hypertarget"), 1),
    **dict.fromkeys(("multicolumn", "multirow"), 2),
}
# The arguments of these are never prose. Those of any other command are prose if they have sentence punctuation.
_NON_PROSE_COMMANDS = _match_any(
    "label bibitem [A-Za-z]*ref [A-Za-z]*[Cc]ite[a-z]* input[a-z]* include[a-z]* subfile import bibliography[a-z]* "
    "addbibresource graphicspath usepackage documentclass index gls[a-z]* texttt code lst[a-z]+ ensuremath tag "
    "[a-z]*(?:set|setup) set[A-Za-z]+ (?:new|renew|provide|New|Renew|Provide|Declare)[A-Za-z]+ directlua tikz"
)
_UNRENDERED_COMMANDS = _match_any("label index [a-z]*cite[a-z]* color zihao [hv]space")
_DEFINITIONS = _match_any("[gex]?def (?:new|renew|provide)command")
_TITLED_ENVIRONMENTS = _match_any(
    "frame (?:alert|example)?block theorem lemma definition example proof corollary remark"
)
_RAW_ENVIRONMENTS = _match_any(
    "[BL]?[Vv]erbatim lstlisting minted comment alltt filecontents luacode pycode asy tikzpicture tikzcd axis forest "
    "[a-z]*code algorithmic equation align(?:at|ed)? flalign gather multline eqnarray (?:display)?math thebibliography"
)
_SPECIAL = re.compile(r"[\\%${}\[\]]")
_ENVIRONMENT_NAME = re.compile(r"\s*\{([^{}\\]*)\}")
_ARGUMENT_START = re.compile(r"\*?[ \t]*+(?:\r\n?|\n)?[ \t]*+(?:<[-+\d,]+>)?([\[{])")
_SENTENCE = re.compile(r"[^{}\[\]，。；！？]*+[，。；！？]")
_VERBATIM_ARGUMENT = re.compile(r"\*?(?:\[[^\[\]\r\n]*\])?(?:\{(?:[^{}]|\{[^{}]*\})*+\}|([^\s{])(?:(?!\1)[^\r\n])*+\1)")
_DEFINITION_HEAD = re.compile(r"\*?\s*\\[^\s\\{\[]+[^\\{\[\r\n]*")
_TEXT_MARKUP = re.compile(r"(?P<break>(?:\r\n?+|\n)[ \t]*+[\r\n]|&)|~|``|''|`|#\d")
_ESCAPED_CHARACTERS = "%&#$_{}"
_SYNTAX = Syntax(
    create_escape({character: "\\" + character for character in _ESCAPED_CHARACTERS}, reserved="\\^~[]"),
    has_markup=True,
)


@dataclass
class _Command:
    """`skipped_count` braced arguments precede the prose. It is `None` for an unknown command."""

    skipped_count: int | None
    is_block: bool = False
    has_prose: bool = True


@dataclass
class _Group:
    closer: str
    is_prose: bool
    command: _Command | None = None  # the command that can take another argument after this group


class _LatexReader:
    """Uses the tokenizer of pylatexenc. Its tree parser is recursive, and copies the source at every environment."""

    def __init__(self, source: str) -> None:
        self.prose = Prose(source, _SYNTAX)
        self._source, self._offset = source, 0
        self._groups = [_Group("", is_prose=True)]
        walker = LatexWalker(source, latex_context=LatexContextDb())
        state = walker.make_parsing_state()
        while special := _SPECIAL.search(source, self._offset):
            self._add_text(self._offset, special.start())
            try:
                token = walker.get_token(special.start(), environments=False, parsing_state=state)
            except LatexWalkerEndOfStream:
                return
            self._offset = token.pos + token.len
            self._add_token(token)
        self._add_text(self._offset, len(source))

    def _add_context(self, context: str) -> None:
        if self._groups[-1].is_prose and context == "\n":
            self.prose.end_line()
        elif self._groups[-1].is_prose:
            self.prose.add_context(context)

    def _add_text(self, start: int, end: int) -> None:
        if self._groups[-1].is_prose:
            for part_start, part_end, markup in split_span(_TEXT_MARKUP, self._source, start, end):
                if markup is None:
                    self.prose.add_wrapped(part_start, part_end)
                else:
                    self._add_context("\n" if markup["break"] else {"``": "“", "''": "”"}.get(markup[0], " "))

    def _add_token(self, token: LatexToken) -> None:
        group = self._groups[-1]
        if token.tok == "comment":
            self._offset = token.pos + 1 + len(token.arg)
            self.prose.add_comment(token.pos, self._offset)
        elif token.tok == "macro":
            self._offset -= len(token.post_space)
            self._add_command(token.arg, token.pos)
        elif token.arg == "$$" and group.closer == "$":
            self._offset -= 1
            self._groups.pop()
        elif token.arg == group.closer:
            self._groups.pop()
            if group.command:
                self._open_argument(group.command)
        elif token.arg == "}":  # an unclosed formula or optional argument ends with the group that holds it
            while len(self._groups) > 1 and self._groups.pop().closer != "}":
                pass
        elif token.arg == "{":
            self._groups.append(_Group("}", group.is_prose))
        elif not group.is_prose:  # `$` in a definition or a column specification need not be balanced
            return
        elif token.arg in ("$", "$$", "\\(", "\\["):
            self._add_context(PLACEHOLDER)
            self._groups.append(_Group({"\\(": "\\)", "\\[": "\\]"}.get(token.arg, token.arg), is_prose=False))
        elif token.arg in "[]":
            self._add_context(token.arg)

    def _add_command(self, name: str, start: int) -> None:
        source = self._source
        command = _Command(None)
        if name in ("verb", "lstinline", "url", "path", "nolinkurl", "href", "mintinline", "mint"):
            for _ in range(1 + name.startswith("mint")):
                if argument := _VERBATIM_ARGUMENT.match(source, self._offset):
                    self._offset = argument.end()
            if name != "href":
                self._add_context(PLACEHOLDER)
            return
        if name in ("begin", "end") and (environment := _ENVIRONMENT_NAME.match(source, self._offset)):
            self._offset = environment.end()
            self._add_context("\n")
            if name == "end":
                return
            if self._groups[-1].is_prose and _RAW_ENVIRONMENTS.fullmatch(environment[1]):
                end = source.find(f"\\end{{{environment[1]}}}", self._offset)
                self._offset = end if end >= 0 else len(source)
                return
            command = _Command(0 if _TITLED_ENVIRONMENTS.fullmatch(environment[1]) else None, is_block=True)
        elif name in _ESCAPED_CHARACTERS and len(name) == 1:
            if self._groups[-1].is_prose:
                self.prose.add_escape(name, start, self._offset)
            return
        elif name == "\\" or _BLOCK_COMMANDS.fullmatch(name):
            self._add_context("\n")
            command = _Command(0, is_block=True)
        elif not name.isalpha():
            return
        elif name in _LEADING_ARGUMENT_COUNTS or _INLINE_COMMANDS.fullmatch(name):
            command = _Command(_LEADING_ARGUMENT_COUNTS.get(name, 0))
        else:
            is_definition = _DEFINITIONS.fullmatch(name)
            if is_definition and (head := _DEFINITION_HEAD.match(source, self._offset)):
                self._offset = head.end()
            is_unrendered = _UNRENDERED_COMMANDS.fullmatch(name)
            command.has_prose = not (is_definition or is_unrendered or _NON_PROSE_COMMANDS.fullmatch(name))
            self._add_context("" if is_unrendered else PLACEHOLDER)
        if not self._open_argument(command, is_first=True) and name.isalpha() and name != "begin":
            # The character that terminates the command name must remain.
            is_space = source[self._offset : self._offset + 1] in (" ", "\t")
            if is_space or not _SPECIAL.match(source, self._offset) and source[self._offset : self._offset + 1].strip():
                self._add_context("" if is_space else source[self._offset])
                self._offset += 1

    def _open_argument(self, command: _Command, is_first: bool = False) -> bool:
        if command.is_block:
            self._add_context("\n")
        argument = _ARGUMENT_START.match(self._source, self._offset)
        if not argument or (not is_first and command.skipped_count == -1):
            return False
        self._offset, is_optional = argument.end(), argument[1] == "["
        if command.skipped_count is None:
            is_prose = command.has_prose and not is_optional and bool(_SENTENCE.match(self._source, self._offset))
            self._add_context("\n" if is_prose else "")
        else:
            is_prose = command.skipped_count == 0 and (command.is_block or not is_optional)
            command.skipped_count -= not is_optional
        self._groups.append(_Group("]" if is_optional else "}", is_prose and self._groups[-1].is_prose, command))
        return True


def read_latex(source: str) -> Prose:
    return _LatexReader(source).prose
