"""Builds training pairs from clean text, with synthetic typos that resemble real ones."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from opencc import OpenCC

from craspell_io.pairs import Pair
from modeling_craspell.text_utils import Script, is_safe_edit, split_into_windows

from ..tables.error_fitting import count_typos
from ..tables.error_table import ErrorTable

CHARACTERS_PER_TYPO = 45
WORD_TYPO_FRACTION = 0.3
TRADITIONAL_FRACTION = 0.04
_ROW_LENGTHS = (56, 72, 96, 144)
_MIN_LOG_PROB = -10.0
_HALF_WIDTH = str.maketrans("，：；（）？！", ",:;()?!")


def sample_rows(lines: Sequence[str], character_budget: int, rng: random.Random) -> Iterator[str]:
    """Yield about `character_budget` characters of rows, from `lines` in random order, repeated if necessary."""
    while character_budget > 0:
        initial_budget = character_budget
        for line in rng.sample(lines, len(lines)):
            for window in split_into_windows(line, rng.choice(_ROW_LENGTHS)):
                character_budget -= window.core_end - window.core_start
                yield line[window.core_start : window.core_end]
            if character_budget <= 0:
                return
        if character_budget == initial_budget:
            raise ValueError("A file of --clean_text or --length_text has no Chinese text.")


class TypoSynthesizer:
    """Samples single-character substitutions from the error model, and homophones of whole words."""

    def __init__(
        self,
        table: ErrorTable,
        real_pairs: Sequence[Pair],
        homophone_groups: Sequence[dict[str, int]],
        rng: random.Random,
    ) -> None:
        self.rng = rng
        self.to_traditional = OpenCC("s2tw")
        self.substitutions: dict[str, dict[str, float]] = defaultdict(dict)
        for confusion in table.iterate_confusions(_MIN_LOG_PROB):
            self.substitutions[confusion.intended][confusion.observed] = math.exp(confusion.log_prob)
        self.words = {word for group in homophone_groups for word in group}
        self.homophones = {
            word: weights
            for group in homophone_groups
            for word in group
            if (weights := _weight_homophones(word, group))
        }

        counts = Counter(character for pair in real_pairs for character in pair.target)
        typo_counts = Counter(intended for intended, _ in count_typos(real_pairs).elements())
        characters_per_typo = (counts.total() + 1) / (typo_counts.total() + 1)
        self.relative_error_rates = {
            c: (typo_counts[c] + 1) / (counts[c] / characters_per_typo + 1) for c in self.substitutions
        }
        self.common_characters = {character for character, _ in counts.most_common(300)}

    def __call__(self, text: str) -> Pair:
        target = self._vary_punctuation(text)
        source = list(target)
        # Queries and other short texts would otherwise almost never get a typo.
        typo_probability = max(1 / CHARACTERS_PER_TYPO, 0.4 / len(target))
        for _ in range(sum(self.rng.random() < typo_probability for _ in target)):
            word_typo = self._sample_word_typo(target) if self.rng.random() < WORD_TYPO_FRACTION else None
            start, typo = word_typo or self._sample_character_typo(target)
            source[start : start + len(typo)] = typo
        pair = Pair("".join(source), target)
        return self._convert_to_traditional(pair) if self.rng.random() < TRADITIONAL_FRACTION else pair

    def _vary_punctuation(self, text: str) -> str:
        """Imitate headlines, half-width typing and transcripts."""
        uniform = self.rng.random()
        if uniform < 0.2:
            return text.rstrip("。，；") or text
        if uniform < 0.3:
            return text.translate(_HALF_WIDTH)
        return re.sub(r"\W", "", text) if uniform < 0.34 else text

    def _sample_character_typo(self, text: str) -> tuple[int, str]:
        weights = [
            self.relative_error_rates.get(character, 0.0) * (0.2 if self._may_be_name(text, position) else 1)
            for position, character in enumerate(text)
        ]
        if not any(weights):
            return 0, ""
        position = self.rng.choices(range(len(text)), weights)[0]
        return position, self._sample_key(self.substitutions[text[position]])

    def _may_be_name(self, text: str, position: int) -> bool:
        """A name cannot be recovered from its context, and a model that is trained to try rewrites correct names."""
        bigrams = (text[max(position - 1, 0) : position + 1], text[position : position + 2])
        return text[position] not in self.common_characters and self.words.isdisjoint(bigrams)

    def _sample_word_typo(self, text: str) -> tuple[int, str] | None:
        starts = [i for i in range(len(text) - 1) if text[i : i + 2] in self.homophones]
        if not starts:
            return None
        homophones = [self.homophones[text[i : i + 2]] for i in starts]
        index = self.rng.choices(range(len(starts)), [sum(weights.values()) ** 0.5 for weights in homophones])[0]
        return starts[index], self._sample_key(homophones[index])

    def _sample_key(self, weights: dict[str, float]) -> str:
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def _convert_to_traditional(self, pair: Pair) -> Pair:
        target = self.to_traditional.convert(pair.target)
        if len(target) != len(pair.target):
            return pair
        # If the whole source were converted, a typo could change how its neighbors are converted.
        columns = zip(pair.source, pair.target, target, strict=True)
        return Pair("".join(new if s == t else self.to_traditional.convert(s) for s, t, new in columns), target)


def _weight_homophones(word: str, group: dict[str, int]) -> dict[str, float]:
    """A homophone that differs from `word` in only one character is far likelier to go unnoticed."""
    weights = {}
    for homophone, count in group.items():
        changes = [pair for pair in zip(word, homophone, strict=True) if pair[0] != pair[1]]
        if changes and all(is_safe_edit(intended, observed, Script.SIMPLIFIED) for intended, observed in changes):
            weights[homophone] = count**0.5 * (1 if len(changes) == 1 else 0.08)
    return weights
