"""Resolves a dataset's name or directory, its subset and its split to the rows of a corpus."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import datasets
from datasets.data_files import SPLIT_KEYWORDS

from craspell.corpus_files import BATCH_ROW_COUNT, DATA_SUFFIXES, TableSource, get_data_suffix, open_data_files
from craspell.terminal import Messages, format_count
from craspell_io.text_files import InputError

DEFAULT_SPLIT = "train"
_SPLIT_BY_KEYWORD = {keyword: str(split) for split, keywords in SPLIT_KEYWORDS.items() for keyword in keywords}
_METADATA_NAME = re.compile(
    r"(?:README|LICEN[CS]E|NOTICE)(?:\.\w+)?|dataset_infos?\.json|_SUCCESS|_(?:common_)?metadata", re.IGNORECASE
)


def open_dataset_source(
    name: str, column: str, subset: str | None, split: str | None, checkpoints: Path
) -> TableSource:
    """`checkpoints` is the job's own directory, which may be inside the input directory."""
    directory = Path(name)
    if any((directory / marker).is_file() for marker in ("state.json", "dataset_dict.json")):
        dataset = datasets.load_from_disk(name)
        if isinstance(dataset, datasets.DatasetDict):
            _require_split(name, split or DEFAULT_SPLIT, list(map(str, dataset)))
            dataset = dataset[split or DEFAULT_SPLIT]
    elif directory.is_dir() and (paths := _find_data_files(directory, subset, split, checkpoints)):
        return open_data_files(paths, column)
    else:
        dataset = datasets.load_dataset(name, subset, split=split or DEFAULT_SPLIT)
    read_tables = partial(dataset.with_format("arrow").iter, BATCH_ROW_COUNT)
    return TableSource(dataset.features.arrow_schema, len(dataset), read_tables)


def _find_data_files(directory: Path, subset: str | None, split: str | None, checkpoints: Path) -> list[Path]:
    """Return the files of `split`, or nothing if they are of a type that only `datasets` reads."""
    card = directory / "README.md"
    if subset or (card.is_file() and re.search(b"^configs:", card.read_bytes(), re.MULTILINE)):
        files_by_split = datasets.load_dataset_builder(str(directory), subset).config.data_files
        _require_split(str(directory), split or DEFAULT_SPLIT, list(map(str, files_by_split)))
        paths = list(map(Path, files_by_split[split or DEFAULT_SPLIT]))
        return paths if all(get_data_suffix(path) in DATA_SUFFIXES for path in paths) else []

    all_paths = _list_files(directory, checkpoints)
    paths = [path for path in all_paths if get_data_suffix(path) in DATA_SUFFIXES]
    paths = [path for path in paths if get_data_suffix(path) != ".txt"] or paths  # beside tables, text files are notes
    if not paths:
        return []
    paths = _select_split(directory, paths, split)
    if skipped_paths := sorted(set(all_paths) - set(paths)):
        names = ", ".join(str(path.relative_to(directory)) for path in skipped_paths[:5])
        Messages().note(
            f"{directory}: skipped {format_count(len(skipped_paths), 'file')} of another split or type: {names}"
        )
    return paths


def _list_files(directory: Path, checkpoints: Path) -> list[Path]:
    paths = []
    for path in sorted(directory.iterdir()):
        is_metadata = _METADATA_NAME.fullmatch(path.name)
        if not (is_metadata or path.name.startswith((".", "__")) or path.resolve() == checkpoints.resolve()):
            paths += _list_files(path, checkpoints) if path.is_dir() else [path]
    return paths


def _select_split(directory: Path, paths: list[Path], split: str | None) -> list[Path]:
    """Without `split`, return every file, unless the names of all of them are those of splits."""
    if split is None:
        splits = [_get_split_name(path.relative_to(directory)) for path in paths]
        if None in splits or DEFAULT_SPLIT not in splits:
            return paths
        return [path for path, name in zip(paths, splits, strict=True) if name == DEFAULT_SPLIT]

    def filter_paths(keywords: Iterable[str]) -> list[Path]:
        pattern = re.compile(f"(?<![A-Za-z])(?:{'|'.join(map(re.escape, keywords))})(?![A-Za-z])")
        return [path for path in paths if pattern.search(str(path.relative_to(directory)))]

    if selected_paths := filter_paths([split, *(word for word, name in _SPLIT_BY_KEYWORD.items() if name == split)]):
        return selected_paths
    if split == DEFAULT_SPLIT and not filter_paths(_SPLIT_BY_KEYWORD):
        return paths
    raise InputError(f"{directory}: no file is named for the split {split!r}; omit --split to read every file")


def _get_split_name(relative_path: Path) -> str | None:
    """Return the split of a path such as `test/a.csv` or `test-00001.csv`, but not `test-results.csv`."""
    for part in relative_path.parts:
        if split := _SPLIT_BY_KEYWORD.get(re.sub(r"[-_]?\d.*|\..*", "", part)):
            return split
    return None


def _require_split(name: str, split: str, splits: list[str]) -> None:
    if split not in splits:
        raise InputError(f"{name}: has no split {split!r}, only {', '.join(splits)}; choose one with --split")
