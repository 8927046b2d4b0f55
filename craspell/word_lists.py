"""Reads the user's lists of protected terms and of confusions (always-wrong forms with their replacements)."""

import re
from collections.abc import Iterator
from pathlib import Path

from craspell.confusion_rows import parse_confusions
from craspell_io.columns import is_number
from craspell_io.text_files import InputError, decode_text, read_bytes, split_lines
from modeling_craspell.schema import HAN

MAX_LIST_BYTES = 20_000_000
_MIN_DETECTABLE_HAN_COUNT = 6  # with fewer, detection can confuse GBK and Big5

_IGNORED_LINE = re.compile(r"""[\s"]*+(?:[#＃]|//|```|sep=.[\s",;]*$)|(?=.*---)[\s|:-]*$""")
_INLINE_COMMENT = re.compile(rf"(?<=\s)(?:[#＃]|//)(?=\s*\S)|(?<={HAN.pattern})[#＃](?=\s*{HAN.pattern})")
_LIST_MARKER = re.compile(r"^(?:[-*+•·]\s+(?=\S*\w)|\d+[.)）]\s+|\d+[.)）、](?=[^\x00-\x7f])|[(（]\d+[)）]\s*)")
_INVISIBLE = re.compile("[\u200b\u2060\ufeff]")

_TERM_DELIMITER = re.compile(rf"[\t,;|，；、]|\s{{2,}}|(?<={HAN.pattern})/(?={HAN.pattern})")
_PADDED_NAME = re.compile(rf"({HAN.pattern})[ \u3000]+({HAN.pattern})")
_ANNOTATED_TERM = re.compile(rf"(.{{0,40}}?{HAN.pattern})(?:\s?[:：]|\s[-—]+\s|\s?[(（][^()（）]*[)）]$)")
_QUOTES = "\"'`“”‘’「」『』[]"
# The part-of-speech tags of jieba, ICTCLAS and HanLP.
_TAG = "(?:n(?:r[ft12j]?|rfg|s[f]?|t[a-z]{0,2}|[ghlnxz])?|[av][dgn]?|v[iq]|[b-fi-mo-ux-z]|eng|mq|[dmrtz]g|u[dgjlvz])"
_TERM_METADATA = re.compile(rf"\s\d+(?:\s[a-z]+)?$|(?<={HAN.pattern})[\s/]{_TAG}(?:\s\d+)?$")
_SPACE_BETWEEN_HAN = re.compile(rf"(?<={HAN.pattern})\s(?={HAN.pattern})")


def read_terms(path: Path | str, encoding: str | None = None) -> list[str]:
    """Read terms, one per line or cell. Counts and part-of-speech tags, as in jieba's dictionaries, are ignored."""
    terms = []
    for line_number, line in _read_lines(Path(path), encoding):
        if match := _PADDED_NAME.fullmatch(line):
            line = match[1] + match[2]
        cells = [cell for part in _TERM_DELIMITER.split(line) if (cell := part.strip().strip(_QUOTES).strip())]
        has_word = not all(map(is_number, cells))
        for index, cell in enumerate(cells):
            is_tag = index > 0 and not cells[0].isascii() and re.fullmatch(_TAG, cell)
            if not (is_tag or (has_word and is_number(cell))):
                if match := _ANNOTATED_TERM.match(cell):  # the rest is a note, or else part of a longer term
                    terms += _split_words(match[1], f"{path}:{line_number}")
                terms += _split_words(_TERM_METADATA.sub("", cell), f"{path}:{line_number}")
    return terms


def read_confusions(path: Path | str, encoding: str | None = None) -> dict[str, str]:
    """Read pycorrector's `wrong right [frequency]`, or the same columns as a spreadsheet saves them."""
    return parse_confusions(str(path), _read_lines(Path(path), encoding))


def _split_words(cell: str, location: str) -> list[str]:
    """Chinese terms contain no spaces, so a space between two separates them, except in a padded name: `张 三`."""
    words = _SPACE_BETWEEN_HAN.split(cell.removesuffix("。"))
    if len(words) == 2 and len(words[0]) == len(words[1]) == 1:
        return ["".join(words)]
    if any(len(first) == len(second) == 1 for first, second in zip(words, words[1:], strict=False)):
        raise InputError(f"{location}: {cell[:40]!r} has spaces between single characters; write one term per line")
    return [word for word in words if word]


def _read_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Yield the non-blank lines with their numbers, without comments and list markers."""
    for line_number, line in split_lines(_INVISIBLE.sub("", _decode_list(path, encoding))):
        if not _IGNORED_LINE.match(line):
            line = _INLINE_COMMENT.split(line, maxsplit=1)[0].rstrip().lstrip(" \u3000")  # a leading tab is a cell
            if line := _LIST_MARKER.sub("", line):
                yield line_number, line


def _decode_list(path: Path, encoding: str | None) -> str:
    """A list need not share the `encoding` of the documents, so that applies only where detection is unreliable."""
    raw = read_bytes(path, MAX_LIST_BYTES)
    try:
        text, detected_encoding, _ = decode_text(raw, str(path))
    except InputError:
        if encoding is None:
            raise
        return decode_text(raw, str(path), encoding).text
    han_count = HAN.subn("", text, _MIN_DETECTABLE_HAN_COUNT)[1]
    is_reliable = text.isascii() or han_count >= (
        1 if detected_encoding.startswith("utf") else _MIN_DETECTABLE_HAN_COUNT
    )
    if encoding and not is_reliable:
        return decode_text(raw, str(path), encoding).text
    # The bytes of a short GBK list can be valid UTF-8, of two-byte characters.
    if not han_count and (match := re.search("[\x80-\u07ff]{2}", text)) and not re.search("[A-Za-z]", text):
        raise InputError(f"{path}: decodes as {match[0]!r}, with no Chinese; pass --encoding")
    return text
