"""The features of an (intended, observed) pair of characters: sound, shape, shared words and frequency."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations
from pathlib import Path

import torch
from pypinyin import Style, pinyin
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from torch import Tensor

from modeling_craspell.text_utils import get_simplified_form

from . import lexicon

# A component of more characters than this, such as 氵 or 口, says little about their similarity.
_MAX_COMPONENT_USES = 40


class PairFeatures:
    """Computes named (intended, observed) matrices for a chunk of intended characters against all characters."""

    def __init__(self, characters: str, frequencies: Counter[str], data_dir: Path) -> None:
        self.characters = characters
        self.index = {character: i for i, character in enumerate(characters)}
        # Traditional characters use the statistics of their simplified forms.
        self.simplified = torch.tensor([self.index.get(get_simplified_form(c), i) for i, c in enumerate(characters)])
        self.log_frequency = torch.tensor([math.log1p(frequencies[c]) for c in characters])[self.simplified]

        toned = [pinyin(c, Style.TONE3, heteronym=True)[0] for c in characters]
        readings = [[reading.rstrip("12345") for reading in row] for row in toned]
        self.syllables = [row[0] for row in readings]
        strokes = lexicon.read_strokes(data_dir)
        self.strokes = [strokes.get(c, c) for c in characters]
        components = lexicon.read_components(data_dir)
        parts = [components.get(c, {c}) for c in characters]
        uses = Counter(part for row in parts for part in row)

        self.properties = {
            "same_pinyin": _encode_multi_hot([s] for s in self.syllables),
            "same_reading": _encode_multi_hot(readings),
            "same_tone": _encode_multi_hot(row[:1] for row in toned),
            "fuzzy_pinyin": _encode_multi_hot(map(_merge_fuzzy_sounds, row) for row in readings),
            "same_initial": _encode_multi_hot([s[0]] for s in self.syllables),
            "shared_component": _encode_multi_hot(
                [p for p in row if 1 < uses[p] <= _MAX_COMPONENT_USES] for row in parts
            ),
        }
        listed = self.build_matrix(Counter(lexicon.read_look_alikes(data_dir)))
        self.look_alike = (listed + listed.T) > 0
        self.word_swaps = self.build_matrix(_count_word_swaps(lexicon.read_homophone_groups(data_dir))).log1p()

    def build_matrix(self, counts: Counter[tuple[str, str]]) -> Tensor:
        """Convert counts of (intended, observed) to a square matrix."""
        matrix = torch.zeros(len(self.characters), len(self.characters))
        for (intended, observed), count in counts.items():
            if intended in self.index and observed in self.index:
                matrix[self.index[intended], self.index[observed]] = count
        return matrix

    def __call__(self, intended: Tensor) -> dict[str, Tensor]:
        features = {name: (table[intended] @ table.T).clamp(max=1) for name, table in self.properties.items()}
        for name, sequences in (("pinyin_similarity", self.syllables), ("stroke_similarity", self.strokes)):
            queries = [sequences[i] for i in intended.tolist()]
            features[name] = torch.from_numpy(cdist(queries, sequences, scorer=Levenshtein.normalized_similarity))
        features["look_alike"] = self.look_alike[intended].float()
        features["word_swaps"] = self.word_swaps[self.simplified[intended]][:, self.simplified] / 5
        features["observed_frequency"] = (self.log_frequency / 10).expand(len(intended), -1)
        features["intended_frequency"] = (self.log_frequency / 10)[intended, None].expand(-1, len(self.characters))
        return features


def _merge_fuzzy_sounds(syllable: str) -> str:
    """Merge the sounds that many speakers do not tell apart: zh/z, ch/c, sh/s, n/l and ng/n."""
    return re.sub("^n", "l", re.sub("(?<=^[zcs])h|(?<=n)g$", "", syllable))


def _encode_multi_hot(values_by_character: Iterable[Iterable[str]]) -> Tensor:
    """Return a (characters, values) matrix with ones where a character has a value."""
    rows = [list(values) for values in values_by_character]
    columns = {value: i for i, value in enumerate(sorted({value for row in rows for value in row}))}
    table = torch.zeros(len(rows), len(columns))
    for i, row in enumerate(rows):
        table[i, [columns[value] for value in row]] = 1
    return table


def _count_word_swaps(homophone_groups: Sequence[dict[str, int]]) -> Counter[tuple[str, str]]:
    """Weight (intended, observed) by the homophones that differ only in those two, like 权利 and 权力."""
    swaps: Counter[tuple[str, str]] = Counter()
    for group in homophone_groups:
        for intended, observed in permutations(group, 2):
            differences = [pair for pair in zip(intended, observed, strict=True) if pair[0] != pair[1]]
            if len(differences) == 1:
                swaps[differences[0]] += min(group[intended], group[observed])
    return swaps
