"""Validates and writes the files of `--output`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from craspell.office import OFFICE_TYPES
from craspell.proofreading.documents import Source
from craspell_io.atomic import write_atomically
from craspell_io.text_files import InputError, open_binary


def map_output_paths(sources: Sequence[Source], output: str, is_single_input: bool, overwrite: bool) -> dict[str, Path]:
    """Return the path of each source's copy, by source name. `output` is a directory unless there is one input."""
    is_directory = not is_single_input or Path(output).is_dir() or output.endswith(("/", "\\"))
    if is_directory and Path(output).exists() and not Path(output).is_dir():
        raise InputError(f"`--output` must be a directory for several files, but {output} is a file")
    source_names: dict[Path, str] = {}
    for source in sources:
        path = Path(output)
        if is_directory:
            if source.path is None:
                raise InputError(f"`--output` must be a file for {source.name}, but got the directory {output}")
            path /= source.path.relative_to(source.top or source.path.parent)
        suffix = path.suffix.lower()[1:]
        if not is_directory and suffix != source.file_type and {suffix, source.file_type} & set(OFFICE_TYPES):
            raise InputError(f"`--output` does not convert types, but got {path} for the {source.file_type} input")
        if source_names.setdefault(path, source.name) != source.name:
            raise InputError(f"{source_names[path]} and {source.name} would both be written to {path}")
    validate_output_paths(source_names, [source.path for source in sources if source.path], overwrite)
    return {name: path for path, name in source_names.items()}


def validate_output_paths(paths: Iterable[Path], input_paths: Iterable[Path], overwrite: bool) -> None:
    """Raise `InputError` if a path exists, unless `overwrite` is true and it is a regular file that is no input."""
    input_ids = {_get_file_id(path) for path in input_paths if path.exists()}
    for path in paths:
        if not path.exists(follow_symlinks=False):
            continue
        if not path.is_file():
            raise InputError(f"{path}: `--output` must be a regular file")
        if _get_file_id(path) in input_ids:
            raise InputError(f"{path}: `--output` must not be an input file")
        if not overwrite:
            raise InputError(f"{path}: already exists; pass --overwrite to replace it")


def _get_file_id(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def write_output_file(path: Path, data: bytes, overwrite: bool, source_path: Path | None = None) -> None:
    """Write `data`, compressed as the suffix says. The file is no more readable than `source_path` or an older copy."""
    mode = 0o666
    for other_path in (source_path, path):
        if other_path and other_path.is_file():
            mode &= other_path.stat().st_mode | 0o600
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path.resolve(), mode=mode) as temporary_path:
        with open_binary(temporary_path, "wb", path) as file:
            file.write(data)
        if not overwrite:
            path.touch(mode, exist_ok=False)  # another program may have created it during the run
