"""Plain text, in which only the layout distinguishes a hard-wrapped sentence from a list of separate lines."""

import re
from itertools import groupby

from craspell.formats.directives import find_comment_lines
from craspell.formats.prose import Prose
from craspell.formats.spans import find_line_spans

_SENTENCE_END = re.compile(r"[。！？!?…：:][”’」』）)\"']*$")
_ITEM_START = re.compile(
    r"\u3000|\s*(?:[-*+•·#]+\s|[(（]?[0-9一二三四五六七八九十]{1,3}(?:[)）、]|\.\D)|第.{1,5}[章节節条條]\s)"
)
_PUNCTUATION = re.compile("[，。；！？,]")
_MAX_WRAP_WIDTH = 170  # columns
_MAX_SHORT_PARAGRAPH_LINES = 3


def read_plain_text(source: str) -> Prose:
    prose = Prose(source)
    for is_blank, group in groupby(find_line_spans(source), key=lambda span: not source[slice(*span)].strip()):
        if is_blank:
            continue
        spans = list(group)
        lines = [source[start:end].rstrip() for start, end in spans]
        is_continuation = False
        for (start, _), line, is_continued in zip(spans, lines, _detect_continued_lines(lines), strict=True):
            indent = len(line) - len(line.lstrip()) if is_continuation else 0
            prose.add_source(start + indent, start + len(line))
            if is_continued:
                prose.join_lines()
            else:
                prose.add_context("\n")
            is_continuation = is_continued
    for span in find_comment_lines(source):
        prose.add_comment(*span)
    return prose


def _detect_continued_lines(lines: list[str]) -> list[bool]:
    """Return, for each line of a block, whether its sentence continues on the next line."""
    widths = [len(line.encode("gb18030", "replace")) for line in lines]  # two columns per Han character
    # A high quantile, since one long URL or table row does not indicate the margin.
    margin = sorted(widths)[len(widths) * 19 // 20]
    is_prose = (
        margin <= _MAX_WRAP_WIDTH and any(map(_SENTENCE_END.search, lines)) and any(map(_PUNCTUATION.search, lines))
    )
    is_full = [width >= 0.85 * margin for width in widths]
    unfinished = [full for line, full in zip(lines[:-1], is_full, strict=False) if not _SENTENCE_END.search(line)]
    is_wrapped = is_prose and 2 * sum(unfinished) >= len(unfinished)
    is_short_paragraph = is_prose and len(lines) <= _MAX_SHORT_PARAGRAPH_LINES and bool(_SENTENCE_END.search(lines[-1]))
    return [
        not (_SENTENCE_END.search(line) or _ITEM_START.match(following))
        and (line.endswith(("，", "、")) or (is_wrapped and full) or is_short_paragraph)
        for line, following, full in zip(lines, lines[1:], is_full, strict=False)
    ] + [False]
