"""Reads a corpus in blocks, and writes it back with one column corrected."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pyarrow as pa
from pyarrow import parquet

from craspell.corpus_datasets import open_dataset_source
from craspell.corpus_files import DATA_SUFFIXES, TableSource, get_data_suffix, open_data_files, read_lines
from craspell.formats import Prose, get_file_type
from craspell.formats.json_lines import MissingField, read_json_line
from craspell_io.text_files import BYTE_ORDER_MARK, InputError, open_binary
from modeling_craspell.schema import Edit

MAX_BLOCK_ROWS, _MAX_BLOCK_CHARACTERS = 512, 50_000
_ROW_GROUP_BYTES = 16_000_000


class Block[Rows](NamedTuple):
    texts: list[str]
    apply_edits: Callable[[list[list[Edit]]], Rows]  # from each text's edits to the rows to write


class Corpus[Rows](Protocol):
    row_count: int | None

    def read_blocks(self) -> Iterator[Block[Rows]]: ...

    def write_blocks(self, blocks: Iterable[Rows], path: Path) -> None: ...


def open_corpus(arguments: argparse.Namespace, checkpoint_directory: Path) -> Corpus[Any]:
    path, output, column = Path(arguments.input), arguments.output, arguments.column
    is_json_lines = get_file_type(path) == "jsonl" and not path.is_dir()
    if (is_json_lines or path.suffix.lower() == ".parquet") and not path.exists():
        raise InputError(f"{path}: there is no such file")
    if not (get_file_type(output) == "jsonl" if is_json_lines else output.suffix.lower() == ".parquet"):
        raise InputError(f"{output}: the output of {path} must be named *.{'jsonl' if is_json_lines else 'parquet'}")
    if is_json_lines:
        return JsonLinesCorpus(path, column, output)
    if not path.is_file():
        source = open_dataset_source(arguments.input, column, arguments.subset, arguments.split, checkpoint_directory)
    elif get_data_suffix(path) in DATA_SUFFIXES:
        source = open_data_files([path], column)
    else:
        raise InputError(f"{path}: the suffix of a corpus file must be one of {', '.join(DATA_SUFFIXES)}")
    return ArrowCorpus(source, column)


def _apply_edits(proses: list[Prose], edits_by_row: list[list[Edit]]) -> list[str]:
    return [prose.apply_findings(prose.locate_edits(edits)) for prose, edits in zip(proses, edits_by_row, strict=True)]


class JsonLinesCorpus:
    """Every byte outside an edit is kept."""

    row_count: int | None = None

    def __init__(self, path: Path, column: str, output: Path) -> None:
        self._path, self._column, self._output = path, column, output

    def read_blocks(self) -> Iterator[Block[bytes]]:
        proses: list[Prose] = []
        prefix, character_count, has_field, has_rows = "", 0, False, False
        for line_number, line in read_lines(self._path):
            if line_number == 1 and line.startswith(BYTE_ORDER_MARK):
                prefix, line = BYTE_ORDER_MARK, line.removeprefix(BYTE_ORDER_MARK)
            try:
                prose, line_has_field = read_json_line(line, self._column, line_number)
            except ValueError as error:
                raise InputError(f"{self._path}: {error}") from error
            proses.append(prose)
            character_count += len(line)
            has_field, has_rows = has_field or line_has_field, has_rows or bool(line.strip())
            if len(proses) == MAX_BLOCK_ROWS or character_count >= _MAX_BLOCK_CHARACTERS:
                yield self._build_block(prefix, proses)
                prefix, proses, character_count = "", [], 0
        if has_rows and not has_field:
            raise InputError(f"{self._path}: {MissingField(self._column)}")
        yield self._build_block(prefix, proses)

    @staticmethod
    def _build_block(prefix: str, proses: list[Prose]) -> Block[bytes]:
        texts = [prose.text for prose in proses]
        return Block(texts, lambda edits_by_row: (prefix + "".join(_apply_edits(proses, edits_by_row))).encode())

    def write_blocks(self, blocks: Iterable[bytes], path: Path) -> None:
        with open_binary(path, "wb", final_path=self._output) as file:
            file.writelines(blocks)


class ArrowCorpus:
    """Data files or a dataset, written as Parquet. The schema and all other columns are kept."""

    def __init__(self, source: TableSource, column: str) -> None:
        names = source.schema.names
        if names.count(column) != 1:
            raise InputError(f"expected one column named {column!r}, but the columns are {', '.join(names)}")
        self._field = source.schema.field(column)
        text_type = self._field.type.value_type if pa.types.is_dictionary(self._field.type) else self._field.type
        if text_type not in (pa.string(), pa.large_string(), pa.string_view()):
            raise InputError(f"the column {column} holds {self._field.type}, not strings")
        self._source, self.row_count = source, source.row_count

    def read_blocks(self) -> Iterator[Block[pa.Table]]:
        for table in self._source.read_tables():
            values, start, character_count = table[self._field.name].to_pylist(), 0, 0
            for end, value in enumerate(values, 1):
                character_count += len(value or "")
                if end == len(values) or end - start == MAX_BLOCK_ROWS or character_count >= _MAX_BLOCK_CHARACTERS:
                    proses = [Prose.from_text(value or "") for value in values[start:end]]
                    texts = [prose.text for prose in proses]
                    yield Block(texts, partial(self._replace_column, table[start:end], proses))
                    start, character_count = end, 0

    def _replace_column(self, table: pa.Table, proses: list[Prose], edits_by_row: list[list[Edit]]) -> pa.Table:
        rows = zip(table[self._field.name].is_valid().to_pylist(), _apply_edits(proses, edits_by_row), strict=True)
        values = pa.array([text if is_valid else None for is_valid, text in rows], self._field.type)
        return table.set_column(self._source.schema.get_field_index(self._field.name), self._field, values)

    def write_blocks(self, blocks: Iterable[pa.Table], path: Path) -> None:
        with parquet.ParquetWriter(path, self._source.schema) as writer:
            row_group, byte_count = [], 0
            for table in blocks:
                row_group.append(table)
                byte_count += table.nbytes
                if byte_count >= _ROW_GROUP_BYTES:
                    writer.write_table(pa.concat_tables(row_group))
                    row_group, byte_count = [], 0
            if row_group:
                writer.write_table(pa.concat_tables(row_group))
