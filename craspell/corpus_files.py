"""Reads the data files of a corpus as Arrow tables, without the type inference that would change their values."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
from pyarrow import parquet

from craspell_io.delimited import split_rows
from craspell_io.pairs.records import read_records
from craspell_io.text_files import BYTE_ORDER_MARK, InputError, open_binary, strip_compression_suffix

DATA_SUFFIXES = (".parquet", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".txt")
MAX_LINE_BYTES = 50_000_000
BATCH_ROW_COUNT = 512


class TableSource(NamedTuple):
    schema: pa.Schema
    row_count: int | None
    read_tables: Callable[[], Iterable[pa.Table]]


def get_data_suffix(path: Path) -> str:
    return strip_compression_suffix(path).suffix.lower()


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Stream the numbered lines of a UTF-8 file, with their line ends and any byte order mark."""
    with open_binary(path) as file:
        for line_number, raw in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
            if len(raw) >= MAX_LINE_BYTES:
                raise InputError(f"{path}: line {line_number} is longer than {MAX_LINE_BYTES} bytes")
            try:
                yield line_number, raw.decode()
            except UnicodeDecodeError as error:
                raise InputError(f"{path}: line {line_number} is not UTF-8, as a corpus must be") from error


def open_data_files(paths: Sequence[Path], column: str) -> TableSource:
    """Concatenate `paths`, each of which must have `column`. A column that a file lacks is null in its rows."""
    int96_unit = _choose_int96_unit([path for path in paths if get_data_suffix(path) == ".parquet"])
    sources: dict[Path, TableSource] = {}
    schema = None
    for path in paths:
        with _wrap_arrow_errors(path):
            source = _open_data_file(path, column, int96_unit)
            if not source.schema.names:  # an empty text file
                continue
            if column not in source.schema.names:
                raise InputError(f"{path}: has no column {column!r}, only {source.schema.names!s:.200}")
            schema = _merge_schemas(schema, source.schema)
            sources[path] = source
    if schema is None:
        raise InputError(f"{paths[0]}: has no rows")
    with _wrap_arrow_errors(paths[0]):  # fail before the job, if Parquet cannot store a type
        parquet.write_table(schema.empty_table(), pa.BufferOutputStream())

    def read_tables() -> Iterator[pa.Table]:
        for path, source in sources.items():
            with _wrap_arrow_errors(path):
                for table in source.read_tables():
                    if table.schema != schema:
                        table = pa.concat_tables([schema.empty_table(), table], promote_options="permissive")
                    yield table

    return TableSource(schema, sum(source.row_count or 0 for source in sources.values()), read_tables)


@contextmanager
def _wrap_arrow_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"{path}: cannot be copied to Parquet unchanged: {error}") from error


def _merge_schemas(schema: pa.Schema | None, other: pa.Schema) -> pa.Schema:
    if schema is None or schema == other:
        return other if schema is None else schema
    merged = pa.unify_schemas([schema, other], promote_options="permissive")
    return pa.schema([field.with_nullable(True) for field in merged], merged.metadata)


def _open_data_file(path: Path, column: str, int96_unit: str) -> TableSource:
    suffix = get_data_suffix(path)
    if suffix == ".parquet":
        with parquet.ParquetFile(path, coerce_int96_timestamp_unit=int96_unit) as file:
            return TableSource(file.schema_arrow, file.metadata.num_rows, partial(_read_parquet, path, int96_unit))
    if suffix in (".csv", ".tsv"):
        read_tables = partial(_read_delimited, path, column)
    else:
        read_tables = partial(_read_plain_text if suffix == ".txt" else _read_json, path)
    schema, row_count = None, 0
    for table in read_tables():  # this pass also finds invalid rows before the model is loaded
        schema, row_count = _merge_schemas(schema, table.schema), row_count + table.num_rows
    return TableSource(pa.schema([]) if schema is None else schema, row_count, read_tables)


def _read_parquet(path: Path, int96_unit: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
    with parquet.ParquetFile(
        path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit=int96_unit
    ) as file:
        yield from map(pa.table, file.iter_batches(BATCH_ROW_COUNT, columns=columns, use_threads=False))


def _choose_int96_unit(paths: Sequence[Path]) -> str:
    """Return a unit that holds every INT96 timestamp. Nanoseconds overflow silently outside the years 1677 to 2262."""
    overflows = has_nanoseconds = False
    for path in paths:
        with _wrap_arrow_errors(path), parquet.ParquetFile(path) as file:
            columns = [leaf.path for leaf in file.schema if leaf.physical_type == "INT96"]
        if not columns:
            continue
        tables = zip(_read_parquet(path, "ns", columns), _read_parquet(path, "us", columns), strict=True)
        for nanoseconds, microseconds in tables:
            has_nanoseconds |= microseconds.cast(nanoseconds.schema, safe=False) != nanoseconds
            try:
                microseconds.cast(nanoseconds.schema)
            except pa.ArrowInvalid:
                overflows = True
        if overflows and has_nanoseconds:
            raise InputError(f"{path}: the INT96 columns {columns} have both nanoseconds and years outside 1677-2262")
    return "us" if overflows else "ns"


def _read_content_lines(path: Path) -> Iterator[tuple[int, str]]:
    for line_number, line in read_lines(path):
        yield line_number, line.removeprefix(BYTE_ORDER_MARK) if line_number == 1 else line


def _read_plain_text(path: Path) -> Iterator[pa.Table]:
    for lines in batched(_read_content_lines(path), BATCH_ROW_COUNT, strict=False):
        yield pa.table({"text": [line.rstrip("\r\n") for _, line in lines]})


def _read_json(path: Path) -> Iterator[pa.Table]:
    first_line = next((line.strip() for _, line in _read_content_lines(path) if line.strip()), "")
    is_json_lines = get_data_suffix(path) != ".json" or (first_line.startswith("{") and first_line.endswith("}"))
    records = _parse_json_lines(path) if is_json_lines else read_records(path, "utf-8")
    for batch in batched(records, BATCH_ROW_COUNT, strict=False):
        for line_number, record in batch:
            if not isinstance(record, dict):
                raise InputError(f"{path}: line {line_number} is not a JSON object")
        yield pa.Table.from_struct_array(pa.array([record for _, record in batch]))


def _parse_json_lines(path: Path) -> Iterator[tuple[int, object]]:
    for line_number, line in _read_content_lines(path):
        try:
            if line.strip():
                yield line_number, json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: line {line_number} is not JSON: {error}") from error


def _read_delimited(path: Path, column: str) -> Iterator[pa.Table]:
    """Every column is read as strings."""
    rows = (row for row in _parse_delimited_rows(path, column) if row[1])
    _, names = next(rows, (0, []))
    schema = pa.schema([(name, pa.string()) for name in names])
    yield schema.empty_table()
    for batch in batched(rows, BATCH_ROW_COUNT, strict=False):
        for line_number, values in batch:
            if len(values) != len(names):
                raise InputError(f"{path}: line {line_number} has {len(values)} cells, but the header has {len(names)}")
        yield pa.table(list(map(list, zip(*(values for _, values in batch), strict=True))), schema=schema)


def _parse_delimited_rows(path: Path, column: str) -> Iterator[tuple[int, list[str]]]:
    if get_data_suffix(path) == ".tsv":  # a sentence may open with a quotation mark, which `csv` would consume
        for line_number, line in _read_content_lines(path):
            if line.strip("\r\n"):
                yield from ((line_number, row.get_values(line)) for row in split_rows(line, "\t"))
        return
    header = next((line for _, line in _read_content_lines(path) if line.strip()), "\n")
    delimiter = max(",;\t", key=lambda delimiter: column in next(split_rows(header, delimiter)).get_values(header))
    # `split_rows` needs the whole text, and a corpus is streamed.
    csv.field_size_limit(MAX_LINE_BYTES)
    reader = csv.reader((line for _, line in _read_content_lines(path)), delimiter=delimiter, strict=True)
    line_number = 1
    try:
        for values in reader:
            yield line_number, values
            line_number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}: the row at line {line_number} is not valid CSV: {error}") from error
