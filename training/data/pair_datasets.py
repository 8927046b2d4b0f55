"""Reads, filters and splits source/target pairs, and converts them to datasets."""

import logging
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from datasets import Dataset

from craspell_io.pairs import Pair, read_pairs
from modeling_craspell.eval.report import is_aligned
from modeling_craspell.text_utils import split_into_windows

logger = logging.getLogger(__name__)


def read_aligned_pairs(source: Path | str, encoding: str | None = None) -> list[Pair]:
    """Read the pairs whose sides have equal length, and log the number of others."""
    pairs = read_pairs(source, encoding)
    aligned = list(filter(is_aligned, pairs))
    if len(aligned) < len(pairs):
        logger.warning("%s: skipped %d of %d pairs of unequal length", source, len(pairs) - len(aligned), len(pairs))
    return aligned


def remove_overlapping_pairs(pairs: Sequence[Pair], others: Iterable[Pair]) -> list[Pair]:
    """Return the pairs that share no sentence with `others`."""
    sentences = {side for pair in others for side in pair}
    return [pair for pair in pairs if sentences.isdisjoint(pair)]


def split_validation_pairs(pairs: Sequence[Pair], count: int) -> tuple[list[Pair], list[Pair]]:
    """Return the training pairs, and `count` pairs sampled for validation. The two share no sentence."""
    if count >= len(pairs):
        raise ValueError(f"--validation_pairs must be below the number of pairs, {len(pairs)}, but got {count}.")
    validation_pairs = random.Random(0).sample(pairs, count)
    train_pairs = remove_overlapping_pairs(pairs, validation_pairs)
    if overlap_count := len(pairs) - count - len(train_pairs):
        logger.warning("Skipped %d pairs, which share a sentence with the %d validation pairs", overlap_count, count)
    return train_pairs, validation_pairs


def build_dataset(
    pairs: Iterable[tuple[str, str]], row_length: int, build_row: Callable[[Pair], Mapping[str, object]] = Pair._asdict
) -> Dataset:
    """Return rows of `source`, `target` and `length`. Long pairs are split as the pipeline splits text."""
    rows, skipped_count = [], 0
    for source, target in pairs:
        spans = [(start, end) for _, start, end, _ in split_into_windows(source, row_length)]
        rows += [{**build_row(Pair(source[i:j], target[i:j])), "length": j - i} for i, j in spans]
        skipped_count += not spans
    if skipped_count:
        logger.warning("Skipped %d pairs that have no Han character", skipped_count)
    if not rows:
        raise ValueError("`pairs` must have a pair of equal length with a Han character, but has none.")
    return Dataset.from_list(rows)
