"""Matches paths against the patterns of .gitignore files, `--exclude` and the `exclude` setting."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from craspell_io.text_files import InputError


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    is_exclusion: bool
    is_directory_only: bool


def _compile_pattern(line: str) -> _Pattern | None:
    """Return `None` for a comment or a blank line. Raise `ValueError` if the pattern is invalid."""
    is_directory_only = line.rstrip().endswith("/")
    try:
        pattern = GitIgnoreSpecPattern(line.rstrip()[:-1] if is_directory_only else line)
    except re.PatternError as error:  # a reversed range, such as `[z-a]`
        raise ValueError(str(error)) from error
    return _Pattern(pattern.regex, bool(pattern.include), is_directory_only) if pattern.regex else None


class PatternList:
    """Patterns in .gitignore syntax, relative to the absolute directory `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = root.as_posix().removesuffix("/") + "/"
        self._patterns: list[_Pattern] = []

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def add_pattern(self, line: str) -> None:
        if pattern := _compile_pattern(line):
            self._patterns.append(pattern)

    def get_relative_path(self, path: Path) -> str | None:
        """Return the absolute `path` relative to `root`, or `None` if the patterns do not apply to it."""
        name = path.as_posix()
        return name.removeprefix(self._prefix) if name.startswith(self._prefix) else None

    def match_entry(self, relative_path: str, is_directory: bool) -> bool | None:
        """Return whether the last matching pattern excludes the entry, or `None` if no pattern matches it."""
        for regex, is_exclusion, is_directory_only in reversed(self._patterns):
            match = regex.search(relative_path)
            # pathspec captures a group if the pattern matches only a parent directory. Git evaluates that separately.
            if match and match.lastgroup is None and (is_directory or not is_directory_only):
                return is_exclusion
        return None

    def is_excluded(self, path: Path, is_directory: bool = False) -> bool:
        """Return whether the absolute `path`, or a directory between `root` and it, is excluded."""
        if not self or not (relative_path := self.get_relative_path(path)):
            return False
        parts = relative_path.split("/")
        return any(
            self.match_entry("/".join(parts[:depth]), is_directory or depth < len(parts))
            for depth, part in enumerate(parts, start=1)
            if part != ".."
        )


class CommandLinePatternList(PatternList):
    """The `--exclude` patterns. They may also be paths as a shell completes them: `./a`, `../a` or absolute."""

    def __init__(self, lines: Iterable[str]) -> None:
        super().__init__(Path.cwd())
        for line in lines:
            try:
                self.add_pattern(re.sub(r"^(!?)\./", r"\1/", line))
                if Path(line).is_absolute():
                    self.add_pattern(f"/{self.get_relative_path(Path(line).resolve())}")
            except ValueError as error:
                raise InputError(f"`--exclude` must be a .gitignore pattern, but got {line!r}") from error

    def get_relative_path(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root) if path.drive == self.root.drive else path).as_posix()


class ConfigPatternList(PatternList):
    """The `exclude` setting. Each pattern is also a shell wildcard for a name or a path, in which `*` matches `/`."""

    def __init__(self, root: Path, lines: Sequence[str]) -> None:
        super().__init__(root)
        for line in lines:
            with suppress(ValueError):  # it is still a valid wildcard
                self.add_pattern(line)
        self._wildcards = [line.removeprefix("./").rstrip("/") for line in lines]

    def __bool__(self) -> bool:
        return bool(self._wildcards)

    def match_entry(self, relative_path: str, is_directory: bool) -> bool | None:
        if (is_excluded := super().match_entry(relative_path, is_directory)) is not None:
            return is_excluded
        names = (relative_path, relative_path.rpartition("/")[2])
        return any(fnmatch(name, wildcard) for name in names for wildcard in self._wildcards) or None


def find_repository_root(directory: Path) -> Path | None:
    """Return the top directory of the Git working tree that contains the absolute `directory`."""
    return next((parent for parent in (directory, *directory.parents) if os.path.lexists(parent / ".git")), None)


class GitIgnoreStack(NamedTuple):
    """The ignore files that apply to one directory, outermost first."""

    pattern_lists: tuple[PatternList, ...] = ()

    @classmethod
    def from_parents(cls, directory: Path) -> GitIgnoreStack:
        """Read the ignore files above the absolute `directory`, up to the top of its repository."""
        stack, root = cls(), find_repository_root(directory)
        for parent in reversed(directory.parents):
            if root and parent.is_relative_to(root):
                stack = stack.enter_directory(parent)
        return stack

    def enter_directory(self, directory: Path) -> GitIgnoreStack:
        is_repository = os.path.lexists(directory / ".git")
        patterns = PatternList(directory)
        for path in (directory / ".git/info/exclude", directory / ".gitignore"):
            if path.is_file():
                # Git compares bytes, so patterns are decoded as file names are.
                for line in path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines():
                    with suppress(ValueError):  # Git ignores an invalid pattern
                        patterns.add_pattern(os.fsdecode(line))
        inherited = () if is_repository else self.pattern_lists
        return GitIgnoreStack((*inherited, patterns) if patterns else inherited)

    def is_ignored(self, path: Path, is_directory: bool) -> bool:
        """Return whether Git ignores the absolute `path`, given that it does not ignore the parent directory."""
        for patterns in reversed(self.pattern_lists):
            if (is_excluded := patterns.match_entry(patterns.get_relative_path(path) or "", is_directory)) is not None:
                return is_excluded
        return False
