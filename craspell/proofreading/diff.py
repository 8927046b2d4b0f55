"""Unified diffs that `git apply -p0` accepts."""

import io
import os
import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

_CONTEXT_LINE_COUNT = 3
_QUOTED_CHARACTER = re.compile(r'[\0-\x1f"\\]')


def find_diff_root(paths: Iterable[Path]) -> Path:
    """Return the current directory, or its nearest parent that contains `paths`: Git rejects `..` and `/` prefixes."""
    return Path(os.path.commonpath([Path.cwd(), *(path.resolve().parent for path in paths)]))


def format_diff_header(path: Path | None, root: Path) -> str:
    name = path.resolve().relative_to(root).as_posix() if path else "-"
    if _QUOTED_CHARACTER.search(name):
        name = '"' + _QUOTED_CHARACTER.sub(lambda match: f"\\{ord(match[0]):03o}", name) + '"'
    return f"--- {name}\t\n+++ {name}\t\n"  # the tab terminates a name that contains spaces


def format_diff_hunks(before: str, after: str) -> str:
    """Compare two texts that have the same number of lines. difflib's search for moved lines can be quadratic."""
    line_pairs = list(zip(*(io.StringIO(text, newline="\n") for text in (before, after)), strict=True))
    offsets = range(-_CONTEXT_LINE_COUNT, _CONTEXT_LINE_COUNT + 1)
    hunk_indices = {index + offset for index, (old, new) in enumerate(line_pairs) if old != new for offset in offsets}
    output = []
    for is_hunk, group in groupby(range(len(line_pairs)), key=hunk_indices.__contains__):
        if not is_hunk:
            continue
        indices = list(group)
        output.append(f"@@ -{indices[0] + 1},{len(indices)} +{indices[0] + 1},{len(indices)} @@\n")
        for is_unchanged, run in groupby((line_pairs[index] for index in indices), key=lambda pair: pair[0] == pair[1]):
            old_lines, new_lines = zip(*run, strict=True)
            if is_unchanged:
                output += [" " + line for line in old_lines]
            else:
                output += ["-" + line for line in old_lines] + ["+" + line for line in new_lines]
    return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in output)
