"""Caches each file's result by its content, the settings, the model and the code.

An entry is one zlib-compressed JSON file. zlib's checksum makes a corrupt or partly written entry a cache miss, so
concurrent runs need no lock.
"""

import argparse
import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from compression import zlib
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TypedDict, cast

from platformdirs import user_cache_path

from craspell.proofreading.diagnostics import Diagnostic
from craspell.proofreading.documents import Document
from craspell.settings import Settings

CACHE_DIRECTORY_VARIABLE = "CRASPELL_CACHE_DIR"
MAX_CACHE_BYTES = 250_000_000
_BLOCK_BYTES = 4096  # the disk space that the smallest entry occupies
_ENTRY_NAME = re.compile("[0-9a-f]{64}")
_PACKAGES = ("craspell", "craspell_io", "modeling_craspell")  # the last contains the default model


class Result(TypedDict):
    diagnostics: list[Diagnostic]
    unread_parts: list[str]


class ResultCache:
    """A cache whose directory cannot be used has no entries."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._model, self._device = arguments.model, arguments.device
        # A Hub repository can change under the same name.
        self._is_enabled = arguments.cache and (self._model is None or Path(self._model, "config.json").is_file())
        self._digest_by_settings: dict[Settings, str] = {}
        self._has_new_entries = False

    def compute_key(self, document: Document) -> str | None:
        """Return `None` if the result of `document` is not cached."""
        source, settings = document.source, document.source.settings
        if not (self._is_enabled and source.path and self._directory and self._program_digest):
            return None
        if settings not in self._digest_by_settings:
            self._digest_by_settings[settings] = _hash_json([settings.pipeline_options, settings.column, self._device])
        digests = [self._program_digest, self._digest_by_settings[settings], hashlib.sha256(document.data).hexdigest()]
        file_name = document.reader_path.name if document.reader_path else None
        return _hash_json([*digests, file_name, source.file_type, document.encoding])

    def get_result(self, key: str) -> Result | None:
        return cast(Result | None, self._read_entry(key))

    def set_result(self, key: str, result: Result) -> None:
        self._write_entry(key, result)

    def evict_entries(self) -> None:
        """Delete the least recently used entries above `MAX_CACHE_BYTES`."""
        if not (self._has_new_entries and self._directory):
            return
        with suppress(OSError):
            paths = (path for path in self._directory.iterdir() if _ENTRY_NAME.fullmatch(path.name))
            statuses = {path: path.stat() for path in paths}
            total_bytes = 0
            for path, status in sorted(statuses.items(), key=lambda item: -item[1].st_mtime_ns):
                total_bytes += -(-status.st_size // _BLOCK_BYTES) * _BLOCK_BYTES
                if total_bytes > MAX_CACHE_BYTES:
                    path.unlink(missing_ok=True)

    @cached_property
    def _directory(self) -> Path | None:
        """Entries quote the user's text and decide the exit status, so no other user may read or write them."""
        with suppress(OSError):
            root = os.environ.get(CACHE_DIRECTORY_VARIABLE) or user_cache_path("craspell", appauthor=False)
            directory = Path(root, "craspell-results")
            directory.mkdir(0o700, parents=True, exist_ok=True)
            if sys.platform == "win32" or directory.lstat().st_uid == os.geteuid():
                directory.chmod(0o700)
                return directory
        return None

    @cached_property
    def _program_digest(self) -> str | None:
        """Covers the content of the code and the model, and the version of every installed distribution."""
        roots = [Path(spec.origin).parent for name in _PACKAGES if (spec := find_spec(name)) and spec.origin]
        if self._model:
            roots.append(Path(self._model).resolve())
        with suppress(OSError):
            files = [(root, path, path.stat()) for root in roots for path in _list_files(root)]
            # Hashing the weights is slow, so the digest is itself cached, by file metadata.
            metadata_key = _hash_json([(str(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for _, path, s in files])
            if (digest := self._read_entry(metadata_key)) is None:
                digest = _hash_json([(str(path.relative_to(root)), _hash_file(path)) for root, path, _ in files])
                self._write_entry(metadata_key, digest)
            distributions = sorted(path.name for entry in sys.path for path in Path(entry).glob("*.dist-info"))
            return _hash_json([digest, distributions, sys.version])
        return None

    def _read_entry(self, key: str) -> object:
        assert self._directory
        path = self._directory / key
        try:
            value = json.loads(zlib.decompress(path.read_bytes()))
        except OSError, ValueError, zlib.error:
            return None
        with suppress(OSError):
            os.utime(path)
        return value

    def _write_entry(self, key: str, value: object) -> None:
        assert self._directory
        self._has_new_entries = True
        with suppress(OSError):
            (self._directory / key).write_bytes(zlib.compress(json.dumps(value).encode()))


def _list_files(root: Path) -> Iterator[Path]:
    for directory, subdirectory_names, file_names in os.walk(root):
        subdirectory_names[:] = sorted(
            name for name in subdirectory_names if not name.startswith((".", "__pycache__", "checkpoint-"))
        )
        yield from (Path(directory, name) for name in sorted(file_names))


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
