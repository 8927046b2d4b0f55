"""Adds missing, extra and transposed characters to training rows."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from craspell_io.pairs import Pair
from modeling_craspell.length_errors import LENGTH_ERRORS, LengthError
from modeling_craspell.schema import HAN

from .collator import PairRow

CHARACTERS_PER_LENGTH_ERROR = 200
_ERROR_WEIGHTS = {
    LengthError("missing", 1): 38,
    LengthError("missing", 2): 6,
    LengthError("extra", 1): 24,
    LengthError("extra", 2): 16,
    LengthError("extra", 3): 3,
    LengthError("order", 1): 10,
    LengthError("order", 2): 3,
}
_REPEAT_PROBABILITIES = {1: 0.35, 2: 0.75, 3: 1.0}  # by size, that extra text repeats the text before it
_NON_WORD_ACCEPTANCE_RATE = 0.3  # for a position that does not match a dictionary word
_SUCCESSOR_PROBABILITY = 0.5  # that an extra character forms a word with the one before
_MAX_SUCCESSOR_TEXTS = 20_000
_MAX_ATTEMPTS = 20


class LengthErrorSynthesizer:
    """Adds at most one length error to a pair, on both sides and not next to a typo, and labels it.

    Args:
        words: Two-character words. People mostly omit part of a word, and repeat or transpose whole ones.
        texts: The text that extra characters are sampled from.
    """

    def __init__(self, words: Iterable[str], texts: Sequence[str], rng: random.Random) -> None:
        self.words, self.texts, self.rng = set(words), texts, rng
        self.successors = defaultdict(list)
        for text in rng.sample(texts, min(len(texts), _MAX_SUCCESSOR_TEXTS)):
            for first, second in pairwise(text):
                if first + second in self.words:
                    self.successors[first].append(second)

    def __call__(self, pair: Pair, characters_per_error: float = CHARACTERS_PER_LENGTH_ERROR) -> PairRow:
        if self.rng.random() < len(pair.source) / characters_per_error:
            [error] = self.rng.choices(list(_ERROR_WEIGHTS), list(_ERROR_WEIGHTS.values()))
            is_repeat = self.rng.random() < _REPEAT_PROBABILITIES[error.size]
            for _ in range(_MAX_ATTEMPTS):
                if row := self._try_position(pair, error, is_repeat, self.rng.randrange(len(pair.source))):
                    return row
        return {"source": pair.source, "target": pair.target, "length_tag": 0, "length_error_start": 0, "missing": ""}

    def _try_position(self, pair: Pair, error: LengthError, is_repeat: bool, start: int) -> PairRow | None:
        length = max(error.size, error.span)
        end, context_start = start + length, max(start - 1, 0)
        old, context = pair.target[start:end], pair.target[context_start : end + 1]
        if len(HAN.findall(old)) < length or pair.source[context_start : end + 1] != context:
            return None
        bigrams = [context[:2], context[-2:]] if length == 1 else [old[:2], old[-2:]]
        matches_words = (any if length == 1 else all)(bigram in self.words for bigram in bigrams)
        if not matches_words and self.rng.random() > _NON_WORD_ACCEPTANCE_RATE:
            return None

        if error.kind == "extra":
            new = old + (old if is_repeat else self._sample_extra_text(old[-1], error.size))
        else:
            new = error.correct_prefix(old) if error.kind == "order" else ""  # a transposition is its own inverse
        if new == old:
            return None
        source, target = (side[:start] + new + side[end:] for side in pair)
        if not HAN.search(source):
            return None
        # Of the positions that give the same correction, the last is labeled.
        if error.kind == "extra":
            start = end
            while target[start] == target[start + length : start + length + 1]:
                start += 1
        while error.insertion_length and target[start : start + 1] == old[0]:
            start, old = start + 1, old[1:] + old[0]
        return {
            "source": source,
            "target": target,
            "length_tag": LENGTH_ERRORS.index(error),
            "length_error_start": start,
            "missing": old[: error.insertion_length],
        }

    def _sample_extra_text(self, previous: str, size: int) -> str:
        """Return an input method's suggestion after `previous`, or a span of other text, or "" for an invalid span."""
        if size == 1 and previous in self.successors and self.rng.random() < _SUCCESSOR_PROBABILITY:
            return self.rng.choice(self.successors[previous])
        text = self.rng.choice(self.texts)
        span = text[(start := self.rng.randrange(len(text) + 1)) : start + size]
        return span if len(HAN.findall(span)) == size and (size == 1 or span in self.words) else ""
