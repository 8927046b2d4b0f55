"""Finds punctuation errors by the rules of GB/T 15834-2011. Each line of a text is one paragraph.

Every pattern matches a bounded length or consumes what it scans, so the time is linear in the length of the text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .schema import HAN, HAN_RANGE, Edit

_HALF_WIDTH_MESSAGE = "中文句子应使用全角标点 / Use a full-width mark in a Chinese sentence"
_PERIOD_MESSAGE = "应为句号“。”或间隔号“·” / Use 。 to end a sentence, or · inside a name"
_REPEATED_MESSAGE = "标点重复 / Repeated mark"
_CONFLICT_MESSAGE = "标点连用，应只保留一个 / Adjacent marks: keep only one"
_ELLIPSIS_MESSAGE = "省略号应为“……” / Write an ellipsis as ……"
_DASH_MESSAGE = "破折号应为“——” / Write a dash as ——"
_TITLE_MESSAGE = "书名号应为“《》” / Write title marks as 《》"
_ENUMERATION_MESSAGE = "“等”前不用顿号 / No enumeration comma before 等"
_DIRECTION_MESSAGE = "引号方向有误 / The quotation mark faces the wrong way"
_UNCLOSED_MESSAGE = "缺少与之配对的后半个标点 / This mark is never closed"
_UNOPENED_MESSAGE = "缺少与之配对的前半个标点 / This mark was never opened"

_FULL_WIDTH_MARKS = str.maketrans(",;:?!()", "，；：？！（）")
_MAX_EMPHASIS_LENGTH = 3  # sections 4.2.3.3 and 4.3.3.3 allow up to three question or exclamation marks
_NUMERALS = "一二三四五六七八九十"

_LINE = re.compile(r"[^\r\n]+")
_CODE_FENCE = re.compile(r" {0,3}(?:```[^`]*$|~~~)")
_HIRAGANA_OR_KATAKANA = re.compile("[ぁ-ゖァ-ヺ]")
_LATIN_WORD = re.compile("[A-Za-z]+")
_CODE_PREFIX = re.compile(r"""[={}]|//|/\*|\w\([frb]?["']|<< |["']\s?:|[a-z:] ["']$""", re.ASCII)
_DATA_LINE = re.compile(r"""\s*+[\[(]?(["'])[^"']*+\1\s?[:,]\s?(?:["'\[{0-9]|$)""")
_MASK = "_"
_LITERAL = re.compile(
    r"""
    (?:https?://|www\.)[^\s<>"'()，。；：！？、“”‘’（）《》【】「」]*[A-Za-z0-9/=]
    | `[^`]{1,200}` | \$[^$\u3400-\u9fff]{1,200}\$
    | (?<!<)</?[A-Za-z][^<>]{0,200}> | <!-- | --> | &\#?\w{1,8};   # HTML
    | !(?=\[) | \]\([^()\s]{1,200}\)                              # Markdown
    | (?<![\w.])[a-z_][\w.]{0,60}\([^()]{0,200}\)                 # a function call
    | \{[^{}]{0,200}\} | \[["'][^\[\]]{0,200}\]                   # a template, an object or a list
    | \([-+\w.∞]{1,9},\ ?[-+\w.∞]{1,9}\] | \[[-+\w.∞]{1,9},\ ?[-+\w.∞]{1,9}\)   # a half-open interval
    | [:;]-?\) | :-?\((?![\w\u3400-\u9fff]) | :[DP](?![\w\u3400-\u9fff])        # an emoticon
    | :: | != | := | (?<=[A-Za-z])['’](?=[A-Za-z])
    """,
    re.ASCII | re.VERBOSE,
)

_CHINESE_BEFORE = re.compile(f"[{HAN_RANGE}）》〉】」』…]|(?<![ -~])[”’]|(?<=[{HAN_RANGE}])[\"')]")
_CHINESE_AFTER = re.compile(f"[{HAN_RANGE}《〈【「『]|[“‘\"'(（][{HAN_RANGE}]")
_MARK_SEQUENCE = re.compile(r"(?<! )( {0,2})([，。、；：？！,;:?!]+)( {0,2})")
_PERIOD = re.compile(r"\.(?![.A-Za-z0-9_*/\\])( {0,2})")
_ELLIPSIS = re.compile(r"\.{2,}|。{3,}|·{3,}|…+")
_DASH = re.compile(f"(?<=[{HAN_RANGE}])-{{2,4}}(?=[{HAN_RANGE}])")
_TITLE = re.compile(r"""(<<|＜＜|《)([^<>＜＞《》\s"'][^<>＜＞《》]{0,100})(>>|＞＞|》)""")
_SINGLE_QUOTATION = re.compile(f"(?:‘|(?<![!-~\u0370-\u03ff])')[{HAN_RANGE}][^'‘’]{{0,100}}['’](?![A-Za-z0-9])")
_LIST_NUMBER = re.compile(
    rf"(?:^|(?<=[\s，。；：、,;:])(?<![0-9][,:]))(?:[{_NUMERALS}]{{1,3}}|[0-9]{{1,3}}|[A-Za-z甲乙丙丁])$"
)
_BRACKET_LIST_NUMBER = re.compile(rf"(?<![A-Za-z0-9])(?:[0-9]{{1,2}}|[A-Za-z]|[ivx]{{2,4}})$|{_LIST_NUMBER.pattern}")
_ALPHANUMERIC_END = re.compile("[A-Za-z0-9\u0370-\u03ff]$")
# 等 as "and so on", not as the verb "wait" nor as the first character of a word such as 等级, 等价 or 等腰.
_COMMA_BEFORE_ETCETERA = re.compile(
    "、(?=等(?!、|[级級次第于於同价價值额額量效式号號分份比差边邊腰角距轴軸高深温溫压壓速长長势勢位]"
    "|[待候到着著了车車]|离子|離子|面积|面積|体积|體積|[一不][下会會及]|[你我他她]))"
)
_ITEM_STARTS_WITH_WAIT = re.compile("等[^、，。；等]{1,4}$")


class _PairType(NamedTuple):
    openers: str
    closers: str
    max_paragraph_count: int  # how many paragraphs after its opener a closer may be


_PARENTHESES = _PairType("（(", "）)", 3)
_DOUBLE_QUOTES = _PairType("“", "”", 30)
_QUOTE_TYPES = (_DOUBLE_QUOTES, _PairType("‘", "’", 30), _PairType("「", "」", 30), _PairType("『", "』", 30))
_BRACKET_TYPES = (_PARENTHESES, *(_PairType(pair[0], pair[1], 3) for pair in ("《》", "〈〉", "【】", "〔〕", "〖〗")))
_PAIR_TYPES = {
    '"': _DOUBLE_QUOTES,
    **{mark: pair for pair in (*_QUOTE_TYPES, *_BRACKET_TYPES) for mark in pair.openers + pair.closers},
}
_PAIRED_MARK = re.compile(f"[{''.join(_PAIR_TYPES)}]")
_DOUBLE_QUOTE = re.compile('[“”"]')


class _Paragraph(NamedTuple):
    offset: int
    text: str  # with URLs, code and other literals masked
    is_chinese: bool

    def create_edit(self, start: int, end: int, replacement: str | None, message: str) -> Edit:
        """Pass `replacement=None` for a finding that has no single fix."""
        original = self.text[start:end]
        return Edit(
            start=self.offset + start,
            end=self.offset + end,
            original=original,
            replacement=original if replacement is None else replacement,
            score=1.0,
            kind="punctuation",
            alternatives=[],
            message=message,
        )

    def follows_chinese(self, index: int) -> bool:
        return index > 0 and bool(_CHINESE_BEFORE.match(self.text, index - 1))

    def precedes_chinese(self, index: int) -> bool:
        return bool(_CHINESE_AFTER.match(self.text, index))

    def has_suffix(self, pattern: re.Pattern[str], index: int) -> bool:
        """Return whether `pattern`, which is short and ends in `$`, matches the text that ends at `index`."""
        return bool(pattern.search(self.text, max(index - 6, 0), index))


def find_punctuation_edits(text: str) -> list[Edit]:
    """Return sorted, non-overlapping edits. One whose `replacement` equals its `original` has no single fix."""
    edits: list[Edit] = []
    matcher = _PairMatcher(uses_corner_brackets=text.count("「") > text.count("“"))
    for paragraph in _split_paragraphs(text):
        if paragraph.is_chinese:
            for rule in (_check_ellipses, _check_mark_sequences, _check_periods, _check_dashes, _check_enumerations):
                edits += rule(paragraph)
        matcher.read_paragraph(paragraph)
    edits += matcher.collect_edits()
    disjoint_edits: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: edit["start"]):
        if not disjoint_edits or disjoint_edits[-1]["end"] <= edit["start"]:
            disjoint_edits.append(edit)
    return disjoint_edits


def _split_paragraphs(text: str) -> Iterator[_Paragraph]:
    """Yield every paragraph that is not code."""
    is_fenced = False
    for match in _LINE.finditer(text):
        line = match.group()
        if _CODE_FENCE.match(line):
            is_fenced = not is_fenced
        elif not is_fenced and not _is_code(line):
            masked_line = _LITERAL.sub(lambda literal: _MASK * len(literal.group()), line)
            yield _Paragraph(match.start(), masked_line, _is_chinese(masked_line))


def _is_code(line: str) -> bool:
    first_han = HAN.search(line)
    prefix = _LITERAL.sub(_drop_url, line[: first_han.start()] if first_han else line)
    return bool(_CODE_PREFIX.search(prefix) or _DATA_LINE.match(line))


def _drop_url(literal: re.Match[str]) -> str:
    return "" if literal.group().startswith(("http", "www.")) else literal.group()


def _is_chinese(line: str) -> bool:
    han_count = len(HAN.findall(line))
    return han_count > len(_LATIN_WORD.findall(line)) and han_count > 8 * len(_HIRAGANA_OR_KATAKANA.findall(line))


def _check_mark_sequences(paragraph: _Paragraph) -> Iterator[Edit]:
    """Find half-width, repeated and conflicting pause and stop marks."""
    for match in _MARK_SEQUENCE.finditer(paragraph.text):
        marks, (start, end) = match[2], match.span()
        full_width_marks = marks.translate(_FULL_WIDTH_MARKS)
        if marks.isascii() and not paragraph.follows_chinese(start):
            # After Latin text, ? and ! can belong to it, as in "Yahoo!".
            is_pause = start > 0 and marks in (",", ";", ":") and not paragraph.has_suffix(_LIST_NUMBER, start)
            if not (is_pause and paragraph.precedes_chinese(end)):
                continue
        # After a space, a mark is usually the subject of the sentence, or the start of a command such as ":wq".
        is_separator = marks in (",", ":") and (match[3] or paragraph.precedes_chinese(end))
        if match[1] and marks.isascii() and end < len(paragraph.text) and not is_separator:
            continue
        if end == len(paragraph.text) or marks == full_width_marks:
            end = match.end(2)
        if start == 0 or marks == full_width_marks:
            start = match.start(2)
        if not full_width_marks.strip("？！"):
            is_repeated = len(marks) > _MAX_EMPHASIS_LENGTH
            replacement = full_width_marks[:_MAX_EMPHASIS_LENGTH]
        elif len(set(full_width_marks)) == 1:
            is_repeated, replacement = len(marks) > 1, full_width_marks[0]
        else:
            # Half-width marks can end a Latin name, as in "Yahoo!，".
            if len(marks.lstrip("?!:")) > 1 or paragraph.follows_chinese(match.start(2)):
                yield paragraph.create_edit(*match.span(2), None, _CONFLICT_MESSAGE)
            continue
        if replacement != marks:
            yield paragraph.create_edit(
                start, end, replacement, _REPEATED_MESSAGE if is_repeated else _HALF_WIDTH_MESSAGE
            )


def _check_periods(paragraph: _Paragraph) -> Iterator[Edit]:
    text = paragraph.text.rstrip()
    ends_in_period = text.endswith(".") and paragraph.follows_chinese(len(text) - 1)
    for match in _PERIOD.finditer(text):
        start, end = match.span()
        if not paragraph.follows_chinese(start) or paragraph.has_suffix(_LIST_NUMBER, start):
            continue
        if text[start - 1] in "）)" and paragraph.has_suffix(_BRACKET_LIST_NUMBER, start - 1):
            continue
        if text[end : end + 1] in set("，。、；：？！,;:?!"):
            continue
        is_between_han = HAN.match(text, start - 1) and HAN.match(text, start + 1)
        if is_between_han and not ends_in_period:
            yield paragraph.create_edit(start, end, None, _PERIOD_MESSAGE)
        else:
            yield paragraph.create_edit(start, end, "。", _HALF_WIDTH_MESSAGE)


def _check_ellipses(paragraph: _Paragraph) -> Iterator[Edit]:
    text = paragraph.text
    for match in _ELLIPSIS.finditer(text):
        marks, (start, end) = match.group(), match.span()
        following = text[end : end + 3].lstrip()[:1]
        is_leader_or_range = following.isascii() and (following.isalnum() or following in ("/", "\\", _MASK))
        if marks.startswith("……") or (is_leader_or_range and marks[0] != "。"):
            continue
        is_after_latin = start > 0 and text[start - 1].isascii() and text[start - 1].isalnum()
        if paragraph.follows_chinese(start) or (paragraph.precedes_chinese(end) and not is_after_latin):
            yield paragraph.create_edit(start, end, None if marks == ".." else "……", _ELLIPSIS_MESSAGE)
        elif marks[0] == "。":
            yield paragraph.create_edit(start, end, "……", _ELLIPSIS_MESSAGE)


def _check_dashes(paragraph: _Paragraph) -> Iterator[Edit]:
    for match in _DASH.finditer(paragraph.text):
        yield paragraph.create_edit(*match.span(), "——", _DASH_MESSAGE)


def _check_enumerations(paragraph: _Paragraph) -> Iterator[Edit]:
    for match in _COMMA_BEFORE_ETCETERA.finditer(paragraph.text):
        if not any(paragraph.has_suffix(item, match.start()) for item in (_LIST_NUMBER, _ITEM_STARTS_WITH_WAIT)):
            yield paragraph.create_edit(*match.span(), "", _ENUMERATION_MESSAGE)


class _Mark(NamedTuple):
    paragraph: _Paragraph
    paragraph_number: int
    position: int
    han_count: int  # Han characters before it in the text

    @property
    def character(self) -> str:
        return self.paragraph.text[self.position]


class _PairMatcher:
    """Matches quotation marks and brackets, with one stack for each type. A pair can span paragraphs."""

    def __init__(self, uses_corner_brackets: bool) -> None:
        self._double_quotes, self._single_quotes = ("「」", "『』") if uses_corner_brackets else ("“”", "‘’")
        self._stacks: defaultdict[_PairType, list[_Mark]] = defaultdict(list)
        self._edits: list[Edit] = []
        self._paragraph_number = 0
        self._han_count = 0

    def read_paragraph(self, paragraph: _Paragraph) -> None:
        self._paragraph_number += 1
        corrected_positions = self._correct_simple_pairs(paragraph) if paragraph.is_chinese else set()
        first_position = len(paragraph.text) - len(paragraph.text.lstrip())
        previous_position = 0
        for match in _PAIRED_MARK.finditer(paragraph.text):
            self._han_count += len(HAN.findall(paragraph.text, previous_position, match.start()))
            previous_position = position = match.start()
            if position not in corrected_positions:
                mark = _Mark(paragraph, self._paragraph_number, position, self._han_count)
                self._read_mark(mark, starts_paragraph=position == first_position)
        self._han_count += len(HAN.findall(paragraph.text, previous_position))

    def _read_mark(self, mark: _Mark, starts_paragraph: bool) -> None:
        paragraph, position = mark.paragraph, mark.position
        pair_type = _PAIR_TYPES[mark.character]
        stack = self._stacks[pair_type]
        distance = mark.paragraph_number - stack[-1].paragraph_number if stack else 0
        if distance > pair_type.max_paragraph_count:
            self._report_unclosed(stack)
        is_opener = mark.character in pair_type.openers
        if mark.character == '"':
            next_quote = _DOUBLE_QUOTE.search(paragraph.text, position + 1)
            if not stack or starts_paragraph:
                is_opener = next_quote is not None or not paragraph.has_suffix(_ALPHANUMERIC_END, position)
            elif next_quote:  # it opens a new pair, or a nested one, if that pair has a closer
                is_opener = distance > 0 or (stack[-1].character != '"' and next_quote.group() == '"')
        if is_opener:
            # Section 4.8.3.5: each paragraph of a long quotation opens it again, and only the last one closes it.
            if starts_paragraph and distance == 1 and pair_type in _QUOTE_TYPES:
                opener = stack.pop()
                self._correct_width(opener, self._double_quotes[0] if opener.character == '"' else opener.character)
            stack.append(mark)
        elif stack:
            self._correct_pair_width(stack.pop(), mark)
        else:
            # A lone closer is correct after a list number, as in "1)", and as an apostrophe or an inch mark.
            exception = _BRACKET_LIST_NUMBER if pair_type is _PARENTHESES else _ALPHANUMERIC_END
            if paragraph.is_chinese and not (mark.character in ')）’”"' and paragraph.has_suffix(exception, position)):
                self._edits.append(paragraph.create_edit(position, position + 1, None, _UNOPENED_MESSAGE))

    def collect_edits(self) -> list[Edit]:
        for stack in self._stacks.values():
            self._report_unclosed(stack)
        return self._edits

    def _correct_simple_pairs(self, paragraph: _Paragraph) -> set[int]:
        """Correct the pairs that need no stack, and return the positions of their marks."""
        corrections: list[tuple[int, int, str, str]] = []
        for title in _TITLE.finditer(paragraph.text):
            if HAN.search(title[2]) or paragraph.follows_chinese(title.start()):
                corrections += [(*title.span(1), "《", _TITLE_MESSAGE), (*title.span(3), "》", _TITLE_MESSAGE)]
        for quotation in _SINGLE_QUOTATION.finditer(paragraph.text):
            replacements = self._single_quotes if quotation[0][0] == quotation[0][-1] else "‘’"
            for position, mark in zip((quotation.start(), quotation.end() - 1), replacements, strict=True):
                corrections.append((position, position + 1, mark, _HALF_WIDTH_MESSAGE))
        quotes = list(_DOUBLE_QUOTE.finditer(paragraph.text))
        marks = "".join(quote.group() for quote in quotes)
        is_reversed = marks == "““" or (marks in ("””", "”“") and not self._stacks[_DOUBLE_QUOTES])
        if is_reversed and paragraph.text[quotes[1].start() - 1] not in "：:":  # a colon introduces a new quotation
            corrections += [(*quote.span(), mark, _DIRECTION_MESSAGE) for quote, mark in zip(quotes, "“”", strict=True)]
        for start, end, replacement, message in corrections:
            if paragraph.text[start:end] != replacement:
                self._edits.append(paragraph.create_edit(start, end, replacement, message))
        return {start for start, *_ in corrections}

    def _correct_pair_width(self, opener: _Mark, closer: _Mark) -> None:
        """Make a pair full-width if it encloses Chinese text, or if one of its marks is full-width."""
        marks = opener.character + closer.character
        if not marks.isascii() or closer.han_count > opener.han_count:
            replacements = self._double_quotes if marks == '""' else "“”" if '"' in marks else marks
            for mark, replacement in zip((opener, closer), replacements.translate(_FULL_WIDTH_MARKS), strict=True):
                self._correct_width(mark, replacement)

    def _correct_width(self, mark: _Mark, replacement: str) -> None:
        paragraph, _, position, _ = mark
        if paragraph.is_chinese and mark.character != replacement:
            self._edits.append(paragraph.create_edit(position, position + 1, replacement, _HALF_WIDTH_MESSAGE))

    def _report_unclosed(self, stack: list[_Mark]) -> None:
        for paragraph, _, position, _ in stack:
            if paragraph.is_chinese:
                self._edits.append(paragraph.create_edit(position, position + 1, None, _UNCLOSED_MESSAGE))
        stack.clear()
