"""The characters that are confused with each character, as unweighted sets, from files or from an error model."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pypinyin import lazy_pinyin

from craspell_io.text_files import InputError, read_text

from ..tables.error_table import ErrorTable

# A set is sampled uniformly, so it has only substitutions with a probability above about 0.001.
_MIN_LOG_PROB = -7.0

Sets = dict[str, list[str]]


class ConfusionSets(NamedTuple):
    same_sound: Sets
    near_sound: Sets
    shape: Sets

    @classmethod
    def from_table(cls, table: ErrorTable) -> ConfusionSets:
        syllables = {character: lazy_pinyin(character) for character in table.characters}
        sets = cls(defaultdict(list), defaultdict(list), defaultdict(list))
        for intended, observed, _, kind in table.iterate_confusions(_MIN_LOG_PROB):
            if kind == "shape":
                sets.shape[intended].append(observed)
            elif kind == "sound":
                (sets.same_sound if syllables[intended] == syllables[observed] else sets.near_sound)[intended].append(
                    observed
                )
        return cls(*map(dict, sets))

    @classmethod
    def from_files(cls, paths: Sequence[Path], vocabulary: Container[str]) -> ConfusionSets:
        """A line is a character and then its set, separated by white space, commas or a colon."""
        return cls(*(_read_sets(path, vocabulary) for path in paths))

    def merge_sets(self, *names: str) -> Sets:
        """Return the union of the named sets, or of all."""
        union: dict[str, dict[str, None]] = defaultdict(dict)
        for name in names or self._fields:
            for character, others in getattr(self, name).items():
                union[character] |= dict.fromkeys(others)
        return {character: list(others) for character, others in union.items()}

    def convert_to_ids(self, vocabulary: Mapping[str, int]) -> list[dict[int, list[int]]]:
        """Return the phonetic and the visual sets as token ids, for the noise head."""
        groups = (self.merge_sets("same_sound", "near_sound"), self.shape)
        return [{vocabulary[c]: [vocabulary[o] for o in others] for c, others in sets.items()} for sets in groups]


def _read_sets(path: Path, vocabulary: Container[str]) -> Sets:
    sets: dict[str, dict[str, None]] = defaultdict(dict)
    for line_number, line in enumerate(read_text(path).text.splitlines(), 1):
        cells = line.translate(str.maketrans(",，:：;", " " * 5)).split()
        if not cells or line.startswith("#"):
            continue
        if len(cells[0]) != 1:
            raise InputError(f"{path}:{line_number}: expected one character, and then its set, but got {cells[0]!r}")
        if cells[0] in vocabulary:
            sets[cells[0]] |= {other: None for other in "".join(cells[1:]) if other != cells[0] and other in vocabulary}
    return {character: list(others) for character, others in sets.items() if others}
