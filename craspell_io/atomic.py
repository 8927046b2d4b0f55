"""Writes files so that a crash leaves either the complete old file or the complete new one."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from .text_files import InputError


@contextmanager
def write_atomically(path: Path, temporary_directory: Path | None = None, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty file, in `temporary_directory` or beside `path`, that replaces `path` on success."""
    temporary_path = (temporary_directory or path.parent) / f".craspell-{uuid4().hex}"
    temporary_path.touch(mode, exist_ok=False)
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def require_empty_directory(directory: Path) -> None:
    # Anything already there could be overwritten, or uploaded by accident.
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"{directory} already exists and is not an empty directory")


@contextmanager
def populate_directory(directory: Path) -> Iterator[Path]:
    """Yield a temporary directory whose files move into the new or empty `directory` on success."""
    require_empty_directory(directory)
    directory.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=directory) as name:
        yield Path(name)
        for path in list(Path(name).iterdir()):
            path.rename(directory / path.name)


def rewrite_file(path: Path, old_content: bytes, new_content: bytes) -> None:
    """Replace a file's content, and keep its owner, its permissions and the symbolic links to it."""
    target = path.resolve()
    status = target.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path}: is not a regular file")
    if not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise InputError(f"{path}: is read-only")
    if status.st_nlink > 1:
        raise InputError(f"{path}: has hard links, which an atomic write would break")
    with write_atomically(target, mode=0o600) as temporary_path:
        temporary_path.write_bytes(new_content)
        if (temporary_path.stat().st_uid, temporary_path.stat().st_gid) != (status.st_uid, status.st_gid):
            os.chown(temporary_path, status.st_uid, status.st_gid)
        shutil.copystat(target, temporary_path)
        os.utime(temporary_path)
        if target.read_bytes() != old_content:
            raise InputError(f"{path}: was changed by another program during the run")
