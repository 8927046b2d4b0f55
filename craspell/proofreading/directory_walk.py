"""Lists the files in a directory that are not hidden, ignored or excluded."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from craspell.proofreading.exclusions import GitIgnoreStack
from craspell.settings import Settings, SettingsFinder
from craspell.terminal import Messages

_HIDDEN_PREFIXES = (".", "~$")  # Microsoft Office names its lock files `~$NAME`
_DEPENDENCY_DIRECTORIES = ("node_modules", "site-packages", "__pycache__")


class FileEntry(NamedTuple):
    path: Path
    resolved_path: Path
    settings: Settings


def walk_directory(
    top: Path, find_settings: SettingsFinder, messages: Messages, uses_gitignore: bool
) -> Iterator[FileEntry]:
    """Yield each directory's files in sorted order, before those of its subdirectories. Count the other entries."""
    resolved_top = top.resolve()
    stack = [(top, resolved_top, GitIgnoreStack.from_parents(resolved_top) if uses_gitignore else GitIgnoreStack())]
    while stack:
        directory, resolved_directory, gitignore = stack.pop()
        try:
            entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
            settings = find_settings(resolved_directory)
            gitignore = gitignore.enter_directory(resolved_directory) if uses_gitignore else gitignore
        except (OSError, ValueError) as error:
            messages.fail(error, str(directory))
            messages.skipped_directory_count += 1
            continue
        subdirectories = []
        for entry in entries:
            path, resolved_path = directory / entry.name, resolved_directory / entry.name
            skip_reason = _get_skip_reason(entry, resolved_path, settings, gitignore)
            if not entry.is_dir(follow_symlinks=False):
                if skip_reason:
                    messages.skip_file(skip_reason)
                else:
                    yield FileEntry(path, resolved_path, settings)
            elif skip_reason or entry.name in _DEPENDENCY_DIRECTORIES:
                messages.skipped_directory_count += 1
            else:
                subdirectories.append((path, resolved_path, gitignore))
        stack += reversed(subdirectories)


def _get_skip_reason(
    entry: os.DirEntry[str], resolved_path: Path, settings: Settings, gitignore: GitIgnoreStack
) -> str | None:
    is_directory = entry.is_dir(follow_symlinks=False)
    if entry.name.startswith(_HIDDEN_PREFIXES):
        return "hidden"
    if not (is_directory or entry.is_file(follow_symlinks=False)):
        return "not a regular file"
    if settings.is_excluded(resolved_path, is_directory):
        return "excluded"
    return "in .gitignore" if gitignore.is_ignored(resolved_path, is_directory) else None
