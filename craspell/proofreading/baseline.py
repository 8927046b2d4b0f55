"""A file of accepted findings. An entry has no line number: it identifies a finding by the clause around it."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from craspell.proofreading.diagnostics import Diagnostic
from craspell_io.atomic import write_atomically
from craspell_io.text_files import InputError, read_text

_FORMAT_KEY, _FORMAT_VERSION = "craspell_baseline", 1
_CLAUSE = re.compile(r"\w{0,10}")


class _Entry(NamedTuple):
    before: str
    original: str
    after: str

    @classmethod
    def from_diagnostic(cls, diagnostic: Diagnostic) -> _Entry:
        excerpt = diagnostic["source_excerpt"]
        before, after = _CLAUSE.findall(excerpt["before"][::-1])[0][::-1], _CLAUSE.findall(excerpt["after"])[0]
        return cls(before, excerpt["text"], after)


class Baseline:
    def __init__(self, path: Path, is_updated: bool = False) -> None:
        """Read the resolved `path`. It may be missing if `is_updated` is true."""
        self.path = path
        self._entries_by_name: dict[str, Counter[_Entry]] = {}
        if not path.exists():
            if is_updated:
                return
            raise InputError(f"{path}: the baseline does not exist; create it with craspell check --update-baseline")
        try:
            content = json.loads(read_text(path, "utf-8").text)
            if content[_FORMAT_KEY] != _FORMAT_VERSION:
                raise ValueError(f"`{_FORMAT_KEY}` must be {_FORMAT_VERSION}, but got {content[_FORMAT_KEY]!r}")
            for record in content["findings"]:
                name, *fields = (str(record[key]) for key in ("path", *_Entry._fields))
                self._entries_by_name.setdefault(name, Counter())[_Entry(*fields)] += 1
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            cause = f"the key {error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{path}: is not a valid baseline file: {cause}") from error

    def remove_accepted(self, file: Path, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
        """Return the new findings. An entry accepts one finding, so another copy of an accepted typo is new."""
        if not diagnostics:
            return []
        remaining_entries = Counter(self._entries_by_name.get(self._get_name(file)))
        new_diagnostics = []
        for diagnostic in diagnostics:
            entry = _Entry.from_diagnostic(diagnostic)
            remaining_entries[entry] -= 1
            if remaining_entries[entry] < 0:
                new_diagnostics.append(diagnostic)
        return new_diagnostics

    def set_accepted(self, file: Path, diagnostics: Iterable[Diagnostic]) -> None:
        self._entries_by_name[self._get_name(file)] = Counter(map(_Entry.from_diagnostic, diagnostics))

    def save(self) -> None:
        """Write one sorted entry per line, so that Git can merge changes. Drop the entries of deleted files."""
        records = [
            json.dumps({"path": name, **entry._asdict()}, ensure_ascii=False)
            for name, entries in sorted(self._entries_by_name.items())
            if (self.path.parent / name).exists()
            for entry in sorted(entries.elements())
        ]
        lines = "".join(f"\n  {record}," for record in records).removesuffix(",")
        content = f'{{"{_FORMAT_KEY}": {_FORMAT_VERSION}, "findings": [{lines}\n]}}\n'
        mode = self.path.stat().st_mode & 0o777 if self.path.exists() else 0o666
        with write_atomically(self.path, mode=mode) as temporary_path:
            temporary_path.write_bytes(content.encode("utf-8", "backslashreplace"))

    def _get_name(self, file: Path) -> str:
        return Path(os.path.relpath(file.resolve(), self.path.parent)).as_posix()
