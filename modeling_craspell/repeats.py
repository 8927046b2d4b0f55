"""Finds characters and words that were typed twice, by comparing a sentence with and without the repeat."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .decoding import Candidate
from .text_tables import REPEAT, CRASpellTextTables
from .text_utils import LINE_ENDS

MIN_NGRAM_LOG_ODDS = 1.0  # most valid repeats are below this, and cost no encoder pass
_CONTEXT_LENGTH = 7
_MIN_LOG_PROB = -15.0
# Where a clause this long has no punctuation, the text has none, and a repeat may end one clause and start the next.
_MAX_UNPUNCTUATED_LINE, _MAX_CLAUSE_LENGTH = 12, 60
_WORD_CHARACTERS = re.compile(r"\w*")
_LINE_START = re.compile(f"[^{LINE_ENDS}]*")

# Given texts, each with a span to mask, returns each span's log-probability.
MaskScorer = Callable[[Sequence[tuple[str, int, int]]], Tensor]


class Repeat(NamedTuple):
    text: str
    start: int
    end: int  # of the second copy

    @property
    def size(self) -> int:
        return (self.end - self.start) // 2


def find_repeats(text: str) -> Iterator[Repeat]:
    """Yield the runs of exactly two copies. Longer runs are emphasis or laughter."""
    for match in REPEAT.finditer(text):
        start, end = match.start(), match.start() + 2 * len(match[1])
        if not (text.endswith(match[1], 0, start) or text.startswith(match[1], end)):
            yield Repeat(text, start, end)


def compute_repeat_features(repeats: Sequence[Repeat], ngram_log_odds: Tensor, score_masks: MaskScorer) -> Tensor:
    """Return (N, features): a constant, `ngram_log_odds`, and the masked-LM's scores without and with the repeat."""
    spans = []
    for repeat in repeats:
        before, after = _get_context(repeat, _CONTEXT_LENGTH)
        unit, start, size = repeat.text[repeat.start : repeat.start + repeat.size], len(before), repeat.size
        spans += [(before + unit + after, start, start + size)]
        spans += [(before + 2 * unit + after, offset, offset + size) for offset in (start, start + size)]
    log_probs = score_masks(spans).view(-1, 3).clamp(min=_MIN_LOG_PROB)
    columns = [torch.ones(len(repeats)), ngram_log_odds, log_probs[:, 0], *log_probs[:, 1:].aminmax(dim=1)]
    return torch.stack(columns, dim=1)


def score_repeats(
    texts: Sequence[str], tables: CRASpellTextTables, score_masks: MaskScorer, bias: float, threshold: float
) -> Iterator[tuple[int, Candidate]]:
    """Yield the deletions whose score is above `threshold`, each with the index of its text."""
    found = [(index, repeat) for index, text in enumerate(texts) for repeat in find_repeats(text)]
    if not found:
        return
    log_odds = tables.score_repeats([repeat for _, repeat in found])
    likely = [i for i in (log_odds > MIN_NGRAM_LOG_ODDS).nonzero()[:, 0].tolist() if _is_punctuated(found[i][1])]
    if not (repeats := [found[i][1] for i in likely]):
        return
    features = compute_repeat_features(repeats, log_odds[likely], score_masks)
    coefficients = tables.repeat_coefficients.float().cpu()[[int(repeat.size > 1) for repeat in repeats]]
    scores = ((features * coefficients).sum(1) + bias).sigmoid().tolist()
    for i, repeat, score in zip(likely, repeats, scores, strict=True):
        if score > threshold:
            yield found[i][0], Candidate(repeat.start + repeat.size, "", score, "extra", span=repeat.size)


def _get_context(repeat: Repeat, length: int, pattern: re.Pattern[str] = _LINE_START) -> tuple[str, str]:
    """Return up to `length` characters on each side of `repeat`, as far as they match `pattern`."""
    text, start, end = repeat
    sides = (text[max(start - length, 0) : start][::-1], text[end : end + length])
    before, after = (pattern.findall(side)[0] for side in sides)
    return before[::-1], after


def _is_punctuated(repeat: Repeat) -> bool:
    clause, line = (_get_context(repeat, _MAX_CLAUSE_LENGTH, pattern) for pattern in (_WORD_CHARACTERS, _LINE_START))
    return sum(map(len, clause)) < (_MAX_UNPUNCTUATED_LINE if clause == line else _MAX_CLAUSE_LENGTH)
