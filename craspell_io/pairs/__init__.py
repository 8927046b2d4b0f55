"""Reads source/target sentence pairs in the formats of Chinese spelling correction datasets."""

from pathlib import Path

from ..text_files import InputError, strip_compression_suffix
from . import records, sighan, tables
from .pair import Pair

__all__ = ["Pair", "read_pairs"]


def read_pairs(source: Path | str, encoding: str | None = None) -> list[Pair]:
    """Read a file, or, for `hf://OWNER/NAME[:SPLIT]`, a dataset on the Hub."""
    if records.is_dataset(source):
        pairs = records.convert_to_pairs(source, records.read_records(source))
    else:
        pairs = parse_pairs(Path(source), sighan.read_release_text(Path(source), encoding), encoding)
    if not pairs:
        raise InputError(f"{source}: has no pairs")
    return pairs


def parse_pairs(path: Path, text: str, encoding: str | None = None) -> list[Pair]:
    """Parse `text`, the content of `path`. `encoding` is that of a SIGHAN truth file beside it."""
    if strip_compression_suffix(path).suffix.lower() in (".json", ".jsonl", ".ndjson") or records.is_json(text):
        return records.convert_to_pairs(path, records.parse_json_records(path, text))
    if sighan.is_markup(text):
        return sighan.parse_markup(path, text)
    if sighan.is_test_input(text):
        return sighan.parse_test_set(path, text, sighan.find_truth_file(path), encoding)
    if sighan.is_truth(text):
        raise InputError(f"{path}: is a SIGHAN truth file, which has no sentences; pass the test input instead")
    return tables.parse_table(path, text)
