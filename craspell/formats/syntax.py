"""Describes how new text can be written into a format without changing its structure."""

import unicodedata
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

_NEUTRAL_PUNCTUATION = ",? "


class Syntax(NamedTuple):
    """The rules for writing text in one context of a format.

    Args:
        escape: Given the new text and the text that it replaces, returns the source to write, or `None` if the change
            cannot be expressed.
        has_markup: Whether ASCII characters that become adjacent can form markup, as `]` and `(` do in Markdown.
        delimiters: Characters whose meaning depends on whether a letter, punctuation or whitespace is adjacent.
    """

    escape: Callable[[str, str], str | None]
    has_markup: bool = False
    delimiters: str = ""

    def preserves_structure(self, left: str, old: str, new: str, right: str) -> bool:
        """Return whether `new` can replace `old` between the characters `left` and `right`."""
        if not self.has_markup:
            return True
        before, after = left + old + right, left + new + right
        for outer, inner in ((0, 1), (-1, -2)):
            if after[inner] == before[inner]:
                continue
            if after[outer] in self.delimiters and _classify(after[inner]) != _classify(before[inner]):
                return False
            pair = after[outer] + after[inner]
            is_neutral = new and not old.isalnum() and all(c.isalpha() or c in _NEUTRAL_PUNCTUATION for c in pair)
            if pair.isspace() or not (is_neutral or any(map(_is_inert, pair))):
                return False
        return True


def _is_inert(character: str) -> bool:
    """No supported format uses a visible non-ASCII character as markup."""
    return not (character.isascii() or character.isspace())


def _classify(character: str) -> str:
    if character.isspace():
        return "whitespace"
    return "punctuation" if unicodedata.category(character)[0] in "PS" else "letter"


def create_escape(escapes: dict[str, str] | None = None, reserved: str = "") -> Callable[[str, str], str | None]:
    """Return a `Syntax.escape` that applies `escapes`, and that neither adds nor removes a `reserved` character."""
    table, reserved_set = str.maketrans(escapes or {}), frozenset(reserved + "\r\n")
    return lambda new, old: new.translate(table) if reserved_set.isdisjoint(new + old) else None


@cache
def compose_syntax(outer: Syntax, inner: Syntax) -> Syntax:
    """Return the syntax of `inner` text that is stored in an `outer` string, such as Markdown in JSON."""

    def escape(new: str, old: str) -> str | None:
        escaped = inner.escape(new, old)
        return None if escaped is None else outer.escape(escaped, old)

    return Syntax(escape, outer.has_markup or inner.has_markup, outer.delimiters + inner.delimiters)


PLAIN = Syntax(create_escape())
