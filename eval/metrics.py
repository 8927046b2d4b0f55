"""The three families of scores: character-level, sentence-level, and the official SIGHAN tool's."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple, cast

import numpy as np
from transformers import EvalPrediction

Sentence = Sequence[Hashable]  # a string or a list of token ids


class Counts[Count: (int, np.ndarray)](NamedTuple):
    """Every score is a ratio of these."""

    sentences: Count
    erroneous_sentences: Count
    changed_sentences: Count
    false_positives: Count  # correct sentences that were changed
    detected_sentences: Count
    corrected_sentences: Count
    errors: Count
    edits: Count
    detected_errors: Count
    corrected_errors: Count


def count_outcomes(sources: Sequence[Sentence], targets: Sequence[Sentence], outputs: Sequence[Sentence]) -> np.ndarray:
    """Return one row of `Counts` for each sentence."""
    if not len(sources) == len(targets) == len(outputs):
        raise ValueError(
            "The sources, targets and outputs must be equally many, "
            f"but got {len(sources)}, {len(targets)} and {len(outputs)}."
        )
    rows = [_count_sentence(*row) for row in zip(sources, targets, outputs, strict=True)]
    return np.array(rows, dtype=np.int64).reshape(-1, len(Counts._fields))


def _count_sentence(source: Sentence, target: Sentence, output: Sentence) -> Counts[int]:
    errors, edits = find_changes(source, target), find_changes(source, output)
    return Counts(
        sentences=1,
        erroneous_sentences=bool(errors),
        changed_sentences=bool(edits),
        false_positives=bool(edits) and not errors,
        detected_sentences=bool(errors) and errors.keys() == edits.keys(),
        corrected_sentences=bool(errors) and errors == edits,
        errors=len(errors),
        edits=len(edits),
        detected_errors=len(errors.keys() & edits.keys()),
        corrected_errors=len(errors.items() & edits.items()),
    )


def find_changes(source: Sentence, other: Sentence) -> dict[float, Hashable]:
    """Map each position where `other` differs to its token, or `None` if deleted. Insertions are at half positions."""
    if len(source) == len(other):
        return {i: new for i, (old, new) in enumerate(zip(source, other, strict=True)) if old != new}
    changes: dict[float, Hashable] = {}
    for tag, start, end, other_start, other_end in SequenceMatcher(None, source, other, autojunk=False).get_opcodes():
        if tag != "equal":
            tokens = list(other[other_start:other_end])
            changes |= {start + i: tokens[i] if i < len(tokens) else None for i in range(end - start)}
            if len(tokens) > end - start:
                changes[end - 0.5] = tuple(tokens[end - start :])
    return changes


def compute_scores(totals: np.ndarray) -> dict[str, np.ndarray]:
    """Return scores from 0 to 1, given `Counts` along the last axis. A ratio with a denominator of 0 is 0."""
    c: Counts[np.ndarray] = Counts(*np.moveaxis(totals, -1, 0))
    negatives = c.sentences - c.erroneous_sentences
    # Each family's true positives, predicted positives and actual positives.
    families = {
        "sentence_detection": (c.detected_sentences, c.changed_sentences, c.erroneous_sentences),
        "sentence_correction": (c.corrected_sentences, c.changed_sentences, c.erroneous_sentences),
        "character_detection": (c.detected_errors, c.edits, c.errors),
        "character_correction": (c.corrected_errors, c.edits, c.errors),
        "character_lenient_correction": (c.corrected_errors, c.detected_errors, c.errors),
        # In the official tool, a wrong edit of an erroneous sentence does not lower precision.
        "sighan_detection": (c.detected_sentences, c.detected_sentences + c.false_positives, c.erroneous_sentences),
        "sighan_correction": (c.corrected_sentences, c.corrected_sentences + c.false_positives, c.erroneous_sentences),
    }
    scores = {"false_positive_rate": _divide_counts(c.false_positives, negatives)}
    for name, (true_positives, predicted, actual) in families.items():
        scores[f"{name}_precision"] = _divide_counts(true_positives, predicted)
        scores[f"{name}_recall"] = _divide_counts(true_positives, actual)
        scores[f"{name}_f1"] = _divide_counts(2 * true_positives, predicted + actual)
        if name.startswith("sighan"):
            scores[f"{name}_accuracy"] = _divide_counts(true_positives + negatives - c.false_positives, c.sentences)
    return scores


def _divide_counts(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.maximum(denominator, 1)


def aggregate_scores(counts: np.ndarray) -> dict[str, float]:
    """Return the scores of all the sentences, given their rows of `Counts`."""
    return {name: float(score) for name, score in compute_scores(counts.sum(0)).items()}


def all_scores(typed: Sequence[Sentence], correct: Sequence[Sentence], outputs: Sequence[Sentence]) -> dict[str, float]:
    """Return every score of `outputs`, for the sources `typed` and the targets `correct`."""
    return aggregate_scores(count_outcomes(typed, correct, outputs))


def bootstrap_scores(counts: np.ndarray, sample_count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Return each score on `sample_count` bootstrap samples of the sentences."""
    if not len(counts):
        return compute_scores(np.zeros((sample_count, counts.shape[1])))
    # Sentences with equal counts are interchangeable, so a sample is a multinomial draw over the few distinct rows.
    rows, frequencies = np.unique(counts, axis=0, return_counts=True)
    return compute_scores(rng.multinomial(len(counts), frequencies / len(counts), sample_count) @ rows)


class MetricAccumulator:
    """The trainers' `compute_metrics`. Predictions are (output ids, input ids), or a task's classes.

    It takes the whole evaluation, a list of batches (`eval_do_concat_batches=False`), or one batch for each call
    (`batch_eval_metrics=True`).
    """

    def __init__(self) -> None:
        self._counts: list[np.ndarray] = []
        self._class_matches: list[bool] = []

    def __call__(self, evaluation: EvalPrediction, compute_result: bool = True) -> dict[str, float]:
        predictions, labels = cast("tuple[Any, Any]", (evaluation.predictions, evaluation.label_ids))
        batches = zip(predictions, labels, strict=True) if isinstance(labels, list) else [(predictions, labels)]
        for batch_predictions, batch_labels in batches:
            if batch_labels.ndim == 1:
                self._class_matches += (batch_predictions == batch_labels).tolist()
            else:
                output_ids, input_ids = batch_predictions
                sides = (list(_select_labeled(ids, batch_labels)) for ids in (input_ids, batch_labels, output_ids))
                self._counts.append(count_outcomes(*sides))
        if not compute_result:
            return {}
        counts, matches, self._counts, self._class_matches = self._counts, self._class_matches, [], []
        return {"accuracy": float(np.mean(matches))} if matches else aggregate_scores(np.concatenate(counts))


def _select_labeled(token_ids: np.ndarray, labels: np.ndarray) -> Iterator[list[int]]:
    return (row[row_labels >= 0].tolist() for row, row_labels in zip(token_ids, labels, strict=True))
