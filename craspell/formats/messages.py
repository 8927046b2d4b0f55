"""The text of one message of a locale file, without its placeholders and tags."""

import re

from craspell.formats.prose import Prose
from craspell.formats.source_map import PLACEHOLDER, SourceMap
from craspell.formats.syntax import Syntax, create_escape
from modeling_craspell.schema import HAN

_SYNTAX = Syntax(create_escape(reserved="{}%$<>&@|#'`*_[]\\"), has_markup=True, delimiters="*_")
_TOKEN = re.compile(
    r"""
    (?P<choice>\{\s*+\w++\s*+,\s*+(?:plural|select|selectordinal)\s*+,)  # ICU MessageFormat
    | (?P<close>\})
    | (?P<separator>\||<br\s*/?>)
    | <(?P<code>code|kbd)>[^<]*+</(?P=code)>
    | (?P<tag></?[A-Za-z0-9][^<>]*+>)
    | \{\{[^{}]*+\}\}\}? | [$%\#]?\{[^{}]*+\}  # i18next, Python, Ruby, Java
    | %(?:\([^()]*+\)|<\w++>|\d++\$)?[-+\#0]?\d*+(?:\.\d++)?[A-Za-z@%] | %\w{1,40}% | %\d  # printf, Symfony, Qt
    | \$t\([^()]*+\) | \$\w{1,40}\$ | @(?:\.[a-z]++)?:(?:\([^()]*+\)|[\w.-]++)  # references to other messages
    | \([&_][A-Za-z0-9]\) | &\#?[A-Za-z0-9]++;  # keyboard accelerators and entities
    | (?::[a-z:]{1,40}:)?`++[^`]*+`++_* | \]\([^()]*+\)  # the code, roles and link targets of translated docs
    | (?<![A-Za-z]):[a-z_]++  # Laravel
    """,
    re.VERBOSE,
)
_BRACE = re.compile(r"[{}]")
_PATH = re.compile(
    r"\.{0,2}/[^\s，。]*|[^\s，。]*\.(?:png|jpe?g|gif|svg|webp|pdf|html?|md|json|txt|mp[34]|docx?|xlsx?)"
)


def add_message(prose: Prose, decoded: SourceMap) -> None:
    """Append the message `decoded.text` to `prose` as a separate line."""
    text = decoded.text
    if not HAN.search(text) or _PATH.fullmatch(text):
        return
    message, offset, choice_depth = SourceMap(text, _SYNTAX), 0, 0
    while token := _TOKEN.search(text, offset):
        message.add_source(offset, token.start())
        offset = token.end()
        if token["choice"] or (token["close"] and choice_depth):
            # A selector follows, and then either the next sub-message or the end of the choice.
            brace = _BRACE.search(text, offset)
            choice_depth += bool(token["choice"]) - (not brace or brace[0] == "}")
            offset = brace.end() if brace else len(text)
            message.end_line()
        elif token["separator"]:
            message.end_line()
        elif not token["tag"]:
            message.add_context(PLACEHOLDER)
    message.add_source(offset, len(text))
    prose.add_nested(decoded, message)
    prose.end_line()
