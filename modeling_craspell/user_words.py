"""The user's word lists: terms that must not change, and forms that are always wrong."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from .decoding import Candidate
from .schema import Edit


class TermMatcher:
    """Finds any of many terms in a text, in a time that does not grow with their number."""

    def __init__(self, terms: Iterable[str] = ()) -> None:
        self._terms = frozenset(terms)
        lengths = defaultdict(set)
        for term in self._terms:
            if not isinstance(term, str):
                raise TypeError(f"A term must be a string, but got {term!r}.")
            lengths[term[:1]].add(len(term))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def find_spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end of the longest term at each position that has one."""
        for start, character in enumerate(text if self._terms else ""):
            for length in self._lengths.get(character, ()):
                if start + length <= len(text) and text[start : start + length] in self._terms:
                    yield start, start + length
                    break

    def find_positions(self, text: str) -> set[int]:
        return {position for span in self.find_spans(text) for position in range(*span)}


class ConfusionList:
    """Wrong forms with their replacements. A form that is its own replacement is protected."""

    def __init__(self, replacements: Iterable[tuple[str, str]] | Mapping[str, str] = ()) -> None:
        self._replacements = dict(replacements)
        self._matcher = TermMatcher(self._replacements)

    def find_edits(self, text: str, protected: set[int]) -> tuple[list[Edit], set[int]]:
        """Return the edits, leftmost and longest first, and the matched positions, which the model must not edit."""
        edits: list[Edit] = []
        matched: set[int] = set()
        for start, end in self._matcher.find_spans(text):
            if start in matched or not protected.isdisjoint(range(start, end)):
                continue
            matched.update(range(start, end))
            replacement = self._replacements[text[start:end]]
            # A replacement that contains its wrong form, as 哈密瓜 contains 哈密, must not be applied twice.
            offset = replacement.find(text[start:end])
            if not (0 <= offset <= start and text.startswith(replacement, start - offset)):
                edits.append(Candidate(start, replacement, 1.0, "other", span=end - start).to_edit(text))
        return edits, matched
