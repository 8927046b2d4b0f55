"""Selects edits among a text's candidates, in rounds: an error hides its neighbors until it is corrected."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .schema import HAN, LENGTH_KINDS, Alternative, Edit, Kind, apply_edits
from .text_utils import LINE_ENDS, Script, ScriptMap, is_in_script, is_safe_edit

_MAX_INDENT = 80
_LINE_EDGE = re.compile(rf"\s{{0,{_MAX_INDENT}}}(?:[{LINE_ENDS}]|\Z)")
_NUMBER = re.compile("[零〇幺一二两兩三四五六七八九十百千万萬亿億壹贰貳叁參肆伍陆陸柒捌玖拾佰仟]{2,}")


class Candidate(NamedTuple):
    position: int
    replacement: str
    score: float
    kind: Kind
    is_accepted: bool = True  # whether the score is high enough for an edit
    span: int = 1  # the number of characters that it replaces

    @property
    def end(self) -> int:
        return self.position + self.span

    def is_repeat_in(self, text: str) -> bool:
        """Whether this deletes one of two adjacent copies."""
        original = text[self.position : self.end]
        return self.kind == "extra" and (
            text.endswith(original, 0, self.position) or text.startswith(original, self.end)
        )

    def to_edit(self, text: str) -> Edit:
        return Edit(
            start=self.position,
            end=self.end,
            original=text[self.position : self.end],
            replacement=self.replacement,
            score=self.score,
            kind=self.kind,
            alternatives=[],
        )


def get_affected_positions(start: int, end: int, radius: int = 0) -> range:
    """Return the positions within `radius` of an edit. An insertion affects the character on either side."""
    radius += start == end
    return range(start - radius, end + radius)


def select_edits(
    text: str, candidates: Sequence[Candidate], keep_pronouns: bool = True, scripts: ScriptMap | None = None
) -> list[Edit]:
    """Make an edit of the best safe candidate for each error, if it is accepted. The others are its alternatives."""
    scripts = scripts or ScriptMap(text)
    positions = {candidate.position for candidate in candidates if candidate.is_accepted}
    relevant = (candidate for candidate in candidates if candidate.position in positions)
    safe = [c for c in relevant if _is_safe(text, c, scripts.get_script(c.position), keep_pronouns)]
    edits: dict[tuple[int, bool], Edit] = {}
    for candidate in sorted(safe, key=lambda candidate: -candidate.score):
        if (key := (candidate.position, candidate.kind in LENGTH_KINDS)) in edits:
            edits[key]["alternatives"].append(Alternative(replacement=candidate.replacement, score=candidate.score))
        elif candidate.is_accepted:
            edits[key] = candidate.to_edit(text)
    return [edits[key] for key in sorted(edits)]


class DecodingState:
    """A text with the edits of the rounds so far. An edited or `frozen` position takes no further edit.

    `text` has only the substitutions, so that its positions stay those of `original`.
    """

    def __init__(self, original: str, frozen: Iterable[int] = (), keep_pronouns: bool = True) -> None:
        self.original = self.text = original
        self.edits: list[Edit] = []
        self.scripts = ScriptMap(original)
        self._frozen = set(frozen)
        self._keep_pronouns = keep_pronouns

    def apply_round(self, candidates: Sequence[Candidate], radius: int, is_last_round: bool) -> list[int]:
        """Take one round's edits, and return the sorted positions to encode again.

        Args:
            radius: An edit is deferred if a better one is this near, and candidates this near an edit are encoded
                again. With 0, every edit is made at once and its own window is encoded again.
        """
        unfrozen = [c for c in candidates if self._frozen.isdisjoint(get_affected_positions(c.position, c.end))]
        proposed = sorted(
            select_edits(self.original, unfrozen, self._keep_pronouns, self.scripts), key=lambda edit: -edit["score"]
        )
        better_edits: dict[int, list[Edit]] = defaultdict(list)
        for edit in proposed:
            span = edit["start"], edit["end"]
            conflicts = [other for i in get_affected_positions(*span, radius) for other in better_edits.get(i, ())]
            if not conflicts or (is_last_round and all(map(_is_substitution, [edit, *conflicts]))):
                self.edits.append(edit)
                # A length error stays in `text`, so later predictions for its neighbors are unreliable.
                self._frozen.update(get_affected_positions(*span, 0 if _is_substitution(edit) else radius))
            for position in get_affected_positions(*span):
                better_edits[position].append(edit)
        self.edits.sort(key=lambda edit: edit["start"])
        self.text = apply_edits(self.original, [edit for edit in self.edits if _is_substitution(edit)])

        replaced = {edit["start"] for edit in proposed if _is_substitution(edit)}
        if not radius:
            return sorted(replaced)
        neighbors = {i for start in replaced for i in get_affected_positions(start, start + 1, radius) if i != start}
        return sorted({i for c in candidates for i in get_affected_positions(c.position, c.end)} & neighbors)


def _is_substitution(edit: Edit) -> bool:
    return edit["kind"] not in LENGTH_KINDS


def _is_safe(text: str, candidate: Candidate, script: Script, keep_pronouns: bool) -> bool:
    original, replacement = text[candidate.position : candidate.end], candidate.replacement
    if candidate.kind not in LENGTH_KINDS:
        return is_safe_edit(original, replacement, script, keep_pronouns)
    if script is Script.FOREIGN or replacement == original or _is_number_changed(text, candidate):
        return False
    if candidate.kind == "missing":
        is_valid = all(HAN.fullmatch(character) and is_in_script(character, script) for character in replacement)
        return is_valid and not _is_at_line_edge(text, candidate)
    return candidate.kind == "order" or candidate.is_repeat_in(text) or not _is_at_line_edge(text, candidate)


def _is_at_line_edge(text: str, candidate: Candidate) -> bool:
    """An incomplete word there is no error, since the line may be wrapped or truncated."""
    start, end = candidate.position, candidate.end
    return bool(_LINE_EDGE.match(text, end) or _LINE_EDGE.match(text[max(start - _MAX_INDENT, 0) : start][::-1]))


def _is_number_changed(text: str, candidate: Candidate) -> bool:
    """Only the writer knows a number's digits and their order."""
    start, end = candidate.position, candidate.end
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    return _NUMBER.findall(before + text[start:end] + after) != _NUMBER.findall(before + candidate.replacement + after)
