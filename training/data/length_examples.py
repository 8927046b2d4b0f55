"""Training examples for a length head over a frozen encoder."""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from craspell_io.pairs import Pair
from modeling_craspell.schema import HAN

from .length_synthesis import LengthErrorSynthesizer

_LENGTH_ERROR_FRACTION, _TYPO_FRACTION, _CLAUSE_FRACTION = 0.75, 0.4, 0.12
# Encoding is the main cost of fitting, so errors are far denser than in real text. A bias in fitting compensates.
_CHARACTERS_PER_ERROR, _SEGMENT_LENGTHS = 20, range(12, 26)
_CLAUSE = re.compile(r"[^，。；：！？,;]+")
_REPEAT = re.compile(f"({HAN.pattern}{{1,3}})\\1")
_MAX_CONTEXTS_PER_REPEAT, _REPEAT_CONTEXT_RADIUS = 6, 3


class TaggedRow(NamedTuple):
    text: str
    tags: list[int]  # for each character and the final [SEP], an index into `LENGTH_ERRORS`

    @property
    def length(self) -> int:
        return len(self.text)


def generate_tagged_rows(
    pairs: Iterable[Pair],
    add_length_error: LengthErrorSynthesizer,
    add_typos: Callable[[str], Pair],
    rng: random.Random,
) -> Iterator[TaggedRow]:
    """Some rows also get substitutions, which the head must not tag, and some are truncated to one clause."""
    for pair in pairs:
        if pair.source == pair.target:
            is_clause = rng.random() < _CLAUSE_FRACTION
            text = rng.choice(_CLAUSE.findall(pair.target) or [pair.target]) if is_clause else pair.target
            augmented = add_typos(text)  # also varies the punctuation and the script
            pair = augmented if rng.random() < _TYPO_FRACTION else Pair(augmented.target, augmented.target)
        has_errors = rng.random() < _LENGTH_ERROR_FRACTION
        yield _add_length_errors(pair, add_length_error, rng) if has_errors else build_clean_row(pair.source)


def build_clean_row(text: str) -> TaggedRow:
    return TaggedRow(text, [0] * (len(text) + 1))


def _add_length_errors(pair: Pair, add_length_error: LengthErrorSynthesizer, rng: random.Random) -> TaggedRow:
    text, tags, start = "", {}, 0
    while start < len(pair.source):
        end = start + rng.choice(_SEGMENT_LENGTHS)
        segment = add_length_error(Pair(pair.source[start:end], pair.target[start:end]), _CHARACTERS_PER_ERROR)
        if segment["length_tag"]:
            tags[len(text) + segment["length_error_start"]] = segment["length_tag"]
        text, start = text + segment["source"], end
    return TaggedRow(text, [tags.get(position, 0) for position in range(len(text) + 1)])


def find_valid_repeats(lines: Sequence[str], rng: random.Random) -> list[str]:
    """Return clauses of correct text that repeat a character or a word. A uniform sample has too few of them."""
    contexts_by_repeat: dict[str, dict[str, str]] = {}
    for line in rng.sample(lines, len(lines)):
        for match in _REPEAT.finditer(line):
            start, end = match.span()
            if len(contexts := contexts_by_repeat.setdefault(match[0], {})) < _MAX_CONTEXTS_PER_REPEAT:
                contexts[line[max(start - 1, 0) : end + 1]] = _extract_clauses(line, start, end)
    return [clauses for contexts in contexts_by_repeat.values() for clauses in contexts.values()]


def _extract_clauses(line: str, start: int, end: int) -> str:
    """Return the clauses that have a character within `_REPEAT_CONTEXT_RADIUS` of line[start:end]."""
    start, end = start - _REPEAT_CONTEXT_RADIUS, end + _REPEAT_CONTEXT_RADIUS
    clauses = [clause for clause in _CLAUSE.finditer(line) if clause.end() > start and clause.start() < end]
    return line[clauses[0].start() : clauses[-1].end() + 1]
