"""Reads rows with named fields: JSON, JSON Lines, Parquet and Hub datasets."""

import glob
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..columns import find_columns
from ..text_files import InputError, read_text
from .pair import MAX_PAIR_FILE_BYTES, Pair

if TYPE_CHECKING:
    from datasets import Dataset, IterableDataset

HUB_PREFIX = "hf://"
_RECORD_SEPARATOR = re.compile(r"[\s,]*")

Records = Iterable[tuple[int, Any]]  # each JSON value or row, after its line or row number from 1


def is_dataset(source: Path | str) -> bool:
    return str(source).startswith(HUB_PREFIX) or str(source).lower().endswith(".parquet")


def is_json(text: str) -> bool:
    return bool(re.match(r'[\s\[]*+\{\s*"', text))


def open_dataset(source: Path | str, streaming: bool = False) -> Dataset | IterableDataset:
    """Open a Hub dataset or a Parquet file. A Parquet file is always streamed."""
    import datasets

    if str(source).startswith(HUB_PREFIX):
        name, _, split = str(source).removeprefix(HUB_PREFIX).partition(":")
        return datasets.load_dataset(name, split=split or "train", streaming=streaming)
    # `data_files` takes a glob pattern. The name of an existing file is literal.
    pattern = glob.escape(str(Path(source).absolute())) if Path(source).exists() else str(source)
    return datasets.load_dataset("parquet", data_files=pattern, split="train", streaming=True)


def read_records(source: Path | str, encoding: str | None = None) -> Records:
    """Read a JSON array, JSON Lines, a Parquet file or a Hub dataset."""
    if is_dataset(source):
        return enumerate(open_dataset(source), 1)
    return parse_json_records(Path(source), read_text(Path(source), encoding, MAX_PAIR_FILE_BYTES).text)


def parse_json_records(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Yield the items of a JSON array, or the values of JSON Lines."""
    decoder, line_number, previous_offset = json.JSONDecoder(), 1, 0
    offset, end = 0, len(text.rstrip())
    if text.lstrip().startswith("["):
        if not text.endswith("]", 0, end):
            raise InputError(f"{path}: its JSON array is not closed")
        offset, end = text.index("[") + 1, end - 1
    while (separator := _RECORD_SEPARATOR.match(text, offset)) and (offset := separator.end()) < end:
        line_number, previous_offset = line_number + text.count("\n", previous_offset, offset), offset
        try:
            record, offset = decoder.raw_decode(text, offset)
        except RecursionError as error:
            raise InputError(f"{path}:{line_number}: the JSON value is nested too deeply") from error
        except ValueError as error:
            raise InputError(f"{path}:{line_number}: is not JSON: {getattr(error, 'msg', error)}") from error
        yield line_number, record


def convert_to_pairs(source: Path | str, records: Records) -> list[Pair]:
    names: list[str] = []
    pairs, columns = [], None
    for line_number, record in records:
        fields = record if isinstance(record, dict) else {}
        if list(fields) != names:
            names = list(fields)
            columns = find_columns(names)
        if columns is None:
            raise InputError(
                f"{source}:{line_number}: expected the fields 'source' and 'target', but got {names!s:.200}"
            )
        pair = Pair(*(fields[names[index]] for index in columns))
        for index, value in zip(columns, pair, strict=True):
            if not (isinstance(value, str) and value):
                found = "an empty string" if value == "" else type(value).__name__
                raise InputError(
                    f"{source}:{line_number}: {names[index]!r} must be a non-empty string, but got {found}"
                )
        pairs.append(pair)
    return pairs
