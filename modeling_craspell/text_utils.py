"""Rules on plain text: which script it is in, which replacements that allows, and how it is split into windows."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from .schema import HAN
from .script_tables import JAPANESE, JAPANESE_VARIANTS, SIMPLIFIED, SIMPLIFIED_FORMS, VARIANTS

LINE_ENDS = "\n\r\v\f\x85\u2028\u2029"
SENTENCE_ENDS = "。！？!?"
SENTENCE = re.compile(f"[^{SENTENCE_ENDS}{LINE_ENDS}]+")
_CONTEXT_LENGTH, _CROP_RADIUS = 12, 24
_LINE = re.compile(f"[^{LINE_ENDS}]+")
# In order of preference. Each is greedy, so it finds the last such boundary.
_BOUNDARIES = (re.compile(f".*[{SENTENCE_ENDS}][”’」』）)\"']*"), re.compile(r".*[；;，,：:、\s]"))
# Kana letters and hangul. Chinese text borrows the kana block's middle dot and long dash.
_FOREIGN_LETTER = re.compile("[\u3041-\u3096\u30a1-\u30fa\uff66-\uff6f\uff71-\uff9d\uac00-\ud7a3]")


class Script(Enum):
    SIMPLIFIED = "simplified"
    TRADITIONAL = "traditional"
    FOREIGN = "foreign"


def _filter_unencodable(characters: str, encoding: str) -> frozenset[str]:
    return frozenset(character for character in characters if not character.encode(encoding, errors="ignore"))


_JAPANESE, _JAPANESE_VARIANTS = frozenset(JAPANESE), frozenset(JAPANESE_VARIANTS)
_EXCLUDED_CHARACTERS = {
    Script.SIMPLIFIED: frozenset(VARIANTS) | _JAPANESE,
    Script.TRADITIONAL: frozenset(SIMPLIFIED) | _JAPANESE,
}
# 后 and 乾 are typical of one script but occur in both. Only a character that the other's encoding lacks is evidence.
_ONLY_SIMPLIFIED = _filter_unencodable(SIMPLIFIED, "big5")
_ONLY_TRADITIONAL = _filter_unencodable(VARIANTS, "gb2312") - _JAPANESE
_NEVER_JAPANESE = _filter_unencodable(SIMPLIFIED + VARIANTS, "shift_jis")

_SIMPLIFIED_FORM = dict(zip(VARIANTS, SIMPLIFIED_FORMS, strict=True))
# Distinct characters in simplified text, which Taiwan and Hong Kong use for one another.
_REGIONAL_PAIRS = ({"著", "着"}, {"么", "幺"})
# Only the writer knows a pronoun's referent.
_PRONOUN_CLASS = dict.fromkeys("他她它牠祂", "他") | dict.fromkeys("你妳您", "你")


def get_simplified_form(character: str) -> str:
    return _SIMPLIFIED_FORM.get(character, character)


def is_in_script(character: str, script: Script) -> bool:
    return script is not Script.FOREIGN and character not in _EXCLUDED_CHARACTERS[script]


def get_canonical_form(character: str, keep_pronouns: bool = True) -> str:
    """Two characters with the same canonical form are never errors for each other."""
    return (keep_pronouns and _PRONOUN_CLASS.get(character)) or get_simplified_form(character)


def is_safe_edit(original: str, replacement: str, script: Script, keep_pronouns: bool = True) -> bool:
    """Whether the edit could be a spelling correction, and not a change of script, variant or pronoun."""
    differs = get_canonical_form(original, keep_pronouns) != get_canonical_form(replacement, keep_pronouns)
    if script is Script.TRADITIONAL and {original, replacement} in _REGIONAL_PAIRS:
        return False
    return (
        (differs or original in _JAPANESE_VARIANTS)
        and bool(HAN.fullmatch(replacement))
        and is_in_script(replacement, script)
    )


def detect_text_script(text: str) -> Script:
    """Return the script of a whole text, which applies to the sentences that have no evidence of their own."""
    foreign_count = len(_FOREIGN_LETTER.findall(text))
    if foreign_count and foreign_count * 4 >= len(HAN.findall(text)):
        return Script.FOREIGN
    return _detect_chinese_script(text) or Script.SIMPLIFIED


def detect_sentence_script(sentence: str, text_script: Script) -> Script:
    if _FOREIGN_LETTER.search(sentence):
        return Script.FOREIGN
    may_be_japanese = text_script is Script.FOREIGN or not _JAPANESE.isdisjoint(sentence)
    if may_be_japanese and _NEVER_JAPANESE.isdisjoint(sentence):
        return Script.FOREIGN
    return _detect_chinese_script(sentence) or text_script


def _detect_chinese_script(text: str) -> Script | None:
    margin = sum(map(_ONLY_SIMPLIFIED.__contains__, text)) - sum(map(_ONLY_TRADITIONAL.__contains__, text))
    if margin == 0:
        return None
    return Script.SIMPLIFIED if margin > 0 else Script.TRADITIONAL


class ScriptMap:
    """The script of each sentence of a text, detected on demand."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._scripts: dict[int, Script] = {}

    @cached_property
    def text_script(self) -> Script:
        return detect_text_script(self._text)

    @cached_property
    def _sentences(self) -> list[re.Match[str]]:
        return list(SENTENCE.finditer(self._text))

    def get_script(self, position: int) -> Script:
        index = bisect_right(self._sentences, position, key=re.Match.start) - 1
        if index not in self._scripts:
            self._scripts[index] = detect_sentence_script(self._sentences[index].group(), self.text_script)
        return self._scripts[index]


class Window(NamedTuple):
    """The model encodes text[start:end] and may edit text[core_start:core_end]. Cores never overlap."""

    start: int
    core_start: int
    core_end: int
    end: int

    def contains_any(self, positions: Sequence[int]) -> bool:
        """Whether one of the sorted `positions` is in the core."""
        return bisect_left(positions, self.core_start) < bisect_left(positions, self.core_end)

    def crop_around(self, positions: Sequence[int]) -> Window:
        """Return the part that covers those of the sorted `positions` that are in the core, with context."""
        first = positions[bisect_left(positions, self.core_start)]
        end = positions[bisect_left(positions, self.core_end) - 1] + 1
        core = max(self.core_start, first - _CONTEXT_LENGTH), min(self.core_end, end + _CONTEXT_LENGTH)
        return Window(max(self.start, first - _CROP_RADIUS), *core, min(self.end, end + _CROP_RADIUS))


def split_into_windows(text: str, max_length: int) -> Iterator[Window]:
    """Yield windows of at most `max_length` characters whose cores cover every Han character.

    A window never spans lines, which may be unrelated queries or list items. A long line is split at sentence ends
    where it has them, and each part gets context from both sides.
    """
    context_length = min(_CONTEXT_LENGTH, max_length // 4)
    for line in _LINE.finditer(text):
        line_start, line_end = line.span()
        core_start = line_start
        while core_start < line_end:
            start, core_end = max(line_start, core_start - context_length), line_end
            if line_end - start > max_length:
                core_end = _find_boundary(text, core_start, start + max_length - context_length)
            if HAN.search(text, core_start, core_end):
                yield Window(start, core_start, core_end, min(line_end, core_end + context_length))
            core_start = core_end


def split_into_batches[Row](
    rows: Sequence[Row], lengths: Sequence[int], max_tokens: int, max_rows: int | None = None
) -> Iterator[Sequence[Row]]:
    """Split `rows`, whose `lengths` in characters are in descending order, into batches of about `max_tokens`."""
    start = 0
    while start < len(rows):
        size = max(1, min(max_tokens // (lengths[start] + 2), max_rows or max_tokens))
        yield rows[start : start + size]
        start += size


def _find_boundary(text: str, start: int, limit: int) -> int:
    earliest = start + (limit - start) // 4  # a shorter core would be mostly context
    for pattern in _BOUNDARIES:
        if match := pattern.match(text, earliest, limit):
            return match.end()
    return limit
