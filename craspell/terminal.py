"""What the commands write to standard error: messages, file counts and progress."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from craspell_io.text_files import InputError

_CONTROL_CHARACTER = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def replace_control_characters(text: str) -> str:
    """Replace each with a space, so that a file's content cannot send escape sequences to the terminal."""
    return _CONTROL_CHARACTER.sub(" ", text)


def format_count(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def create_progress_bar(total: int | None, unit: str, is_enabled: bool = True) -> tqdm:
    """Return a bar that appears after two seconds, if standard error is a terminal."""
    return tqdm(total=total, unit=unit, unit_scale=True, delay=2, leave=False, disable=None if is_enabled else True)


class Messages:
    """Reports errors that affect one file, so that the run can continue, and counts the files."""

    def __init__(self) -> None:
        self.errors: list[str] = []
        self.read_file_count = 0
        self.skipped_file_counts: Counter[str] = Counter()  # by reason
        self.skipped_directory_count = 0
        self.baseline_finding_count = 0

    @property
    def has_failed(self) -> bool:
        return bool(self.errors)

    def note(self, message: str) -> None:
        tqdm.write(f"craspell: {replace_control_characters(message)}", file=sys.stderr)

    def fail(self, error: Exception, name: str) -> None:
        if isinstance(error, OSError) and error.strerror:
            self.errors.append(f"{name}: {error.strerror}")
        else:
            self.errors.append(str(error) if isinstance(error, InputError) else f"{name}: {error}")
        self.note(self.errors[-1])

    def skip_file(self, reason: str) -> None:
        self.skipped_file_counts[reason] += 1

    @contextmanager
    def reporting_failure(self, name: str, skip_reason: str | None = None) -> Iterator[None]:
        """Report an input error in the block. With `skip_reason`, also count the file as skipped."""
        try:
            yield
        except BrokenPipeError:
            raise
        except (OSError, ValueError) as error:
            self.fail(error, name)
            if skip_reason:
                self.skip_file(skip_reason)

    def print_summary(self) -> None:
        skipped_counts = +self.skipped_file_counts
        summary = f"{format_count(self.read_file_count, 'file')} read, {skipped_counts.total():,} skipped"
        if skipped_counts:
            summary += f" ({', '.join(f'{reason}: {count:,}' for reason, count in sorted(skipped_counts.items()))})"
        if self.skipped_directory_count:
            summary += f"; {format_count(self.skipped_directory_count, 'directory', 'directories')} skipped"
        if self.baseline_finding_count:
            summary += f"; {format_count(self.baseline_finding_count, 'finding')} in the baseline"
        if self.errors:
            summary += f"; {format_count(len(self.errors), 'error')}"
        self.note(summary)
