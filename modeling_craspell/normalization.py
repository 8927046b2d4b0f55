"""Undoes what PDF extraction and OCR do to text, so that the model sees ordinary characters."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from .decoding import Candidate
from .schema import HAN, HAN_RANGE, Edit
from .text_utils import Script, ScriptMap, get_simplified_form

_COMPATIBILITY_RANGE = "\u2e80-\u2ef3\u2f00-\u2fd5\uf900-\ufad9\U0002f800-\U0002fa1d"
_COMPATIBILITY_CHARACTER = re.compile(f"[{_COMPATIBILITY_RANGE}]")
_IDEOGRAPH = f"[{HAN_RANGE}{_COMPATIBILITY_RANGE}]"
# A radical that has no ideograph beside it, or that is named as a radical, is a mention and not an error.
_NEIGHBOR = re.compile(f"{_IDEOGRAPH} ?{_IDEOGRAPH}")
_RADICAL_TERM = re.compile("部首|偏旁|字旁|字[头頭底]")
_RADICAL_TERM_RADIUS = 4
# The supplementary radicals that are whole characters. Unicode gives them no decomposition. It gives ⾭ a rare variant.
_STANDARD_FORMS = dict(
    zip(
        "⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻬⻮⻰⻱⾭",
        "民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾齐齿龙龜青",
        strict=True,
    )
)
# Five or more single characters with spaces between them. Segmented text has longer words, and stays as it is.
_SPACED_RUN = re.compile(r"(?<!\S)(?:(?:[^\s!-~]|[!-~]+)[ \u3000]){4,}(?:[^\s!-~]|[!-~]+)(?!\S)")
_SPACED_PAIR = re.compile(f"{_IDEOGRAPH}[ \u3000]{_IDEOGRAPH}[ \u3000]{_IDEOGRAPH}")
_SPACE = re.compile(r"(?<![!-~])[ \u3000]|[ \u3000](?![!-~])")


def find_compatibility_edits(text: str) -> list[Edit]:
    """Replace the Kangxi radicals and compatibility ideographs that stand for ordinary characters."""
    scripts, edits = ScriptMap(text), []
    for match in _COMPATIBILITY_CHARACTER.finditer(text):
        position, character = match.start(), match.group()
        replacement = _STANDARD_FORMS.get(character) or unicodedata.normalize("NFKC", character)
        context = text[max(position - _RADICAL_TERM_RADIUS, 0) : position + _RADICAL_TERM_RADIUS]
        has_neighbor = _NEIGHBOR.match(text, position) or _NEIGHBOR.match(
            text[max(position - 2, 0) : position + 1][::-1]
        )
        script = scripts.get_script(position)
        if (
            HAN.match(replacement)
            and has_neighbor
            and script is not Script.FOREIGN
            and not _RADICAL_TERM.search(context)
        ):
            replacement = get_simplified_form(replacement) if script is Script.SIMPLIFIED else replacement
            edits.append(Candidate(position, replacement, 1.0, "shape").to_edit(text))
    return edits


class CompactText(NamedTuple):
    """A text without the spaces that stand between all of its characters."""

    text: str
    offsets: Sequence[int]  # each character's index in the original, then the original's length

    def restore_offsets(self, edits: list[Edit]) -> list[Edit]:
        """Return `edits` with the original's offsets, without the length edits that would have to move a space."""
        if isinstance(self.offsets, range):
            return edits
        restored = []
        for edit in edits:
            start, end = edit["start"], edit["end"]
            first, last = max(start - 1, 0), min(end + 1, len(self.text))
            is_substitution = len(edit["original"]) == len(edit["replacement"]) == 1
            if is_substitution or self.offsets[last] - self.offsets[first] == last - first:
                restored.append(edit | {"start": self.offsets[start], "end": self.offsets[start] + end - start})
        return restored


def remove_character_spacing(text: str) -> CompactText:
    runs = _SPACED_RUN.finditer(text) if _SPACED_PAIR.search(text) else ()
    spaces = {space.start() for run in runs for space in _SPACE.finditer(text, *run.span())}
    if not spaces:
        return CompactText(text, range(len(text) + 1))
    offsets = [index for index in range(len(text)) if index not in spaces]
    return CompactText("".join(map(text.__getitem__, offsets)), [*offsets, len(text)])
