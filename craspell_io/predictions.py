"""Reads another system's predictions for a test set."""

from collections.abc import Sequence
from pathlib import Path

from .pairs import Pair, parse_pairs, records, sighan
from .text_files import InputError, split_lines


def read_predictions(
    path: Path, test_file: str, pairs: Sequence[Pair], scored: Sequence[Pair], encoding: str | None
) -> list[str]:
    """Return one prediction for each pair in `scored`, a subset of `pairs`. The file may cover either."""
    text = sighan.read_release_text(path, encoding)
    predicted_pairs = _parse_predicted_pairs(path, text, test_file, encoding)
    if predicted_pairs is None:
        predictions = [line.strip() for _, line in split_lines(text) if line.strip()]
    else:
        predictions = [pair.target for pair in predicted_pairs]

    if len(predictions) not in (len(pairs), len(scored)):
        raise InputError(f"{path}: has {len(predictions)} outputs, but {test_file} has {len(pairs)} pairs")
    covered_pairs = pairs if len(predictions) == len(pairs) else scored
    for number, (predicted, pair) in enumerate(zip(predicted_pairs or (), covered_pairs, strict=False), 1):
        if predicted.source != pair.source:
            raise InputError(f"{path}: output {number} is for another sentence than pair {number} of {test_file}")
    scored_pairs = set(scored)
    return [prediction for prediction, pair in zip(predictions, covered_pairs, strict=True) if pair in scored_pairs]


def _parse_predicted_pairs(path: Path, text: str, test_file: str, encoding: str | None) -> list[Pair] | None:
    """Return source/prediction pairs, or `None` if `text` has only one prediction per line."""
    if sighan.is_truth(text) and not records.is_dataset(test_file):
        test_input = sighan.read_release_text(Path(test_file), encoding)
        if sighan.is_test_input(test_input):
            return sighan.parse_test_set(Path(test_file), test_input, path, encoding)
    if "\t" in text.strip() or records.is_json(text) or path.suffix.lower() == ".csv":
        return parse_pairs(path, text, encoding)
    return None
