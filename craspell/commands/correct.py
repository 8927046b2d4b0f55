"""`craspell correct`: prints the corrected text or a diff, or writes it to the file or to a copy."""

import argparse
import sys
from pathlib import Path

from craspell.cli import EXIT_FAILURE, EXIT_INTERRUPTED
from craspell.formats.prose import Finding
from craspell.office import OFFICE_TYPES
from craspell.proofreading.diagnostics import format_diagnostic, format_edit, has_fix
from craspell.proofreading.diff import find_diff_root, format_diff_header, format_diff_hunks
from craspell.proofreading.documents import STANDARD_INPUT, Document, Source, find_sources
from craspell.proofreading.output_files import map_output_paths, write_output_file
from craspell.proofreading.review import Review
from craspell.proofreading.runner import proofread_sources
from craspell.terminal import Messages
from craspell_io.atomic import rewrite_file
from craspell_io.text_files import InputError, is_compressed
from modeling_craspell.schema import Edit


def run_command(arguments: argparse.Namespace) -> int:
    messages = Messages()
    writer = _Writer(arguments, messages)
    sources = writer.select_sources()
    review = Review() if arguments.interactive else None
    file_count = len(sources) + messages.skipped_file_counts.total()
    for document, diagnostics in proofread_sources(sources, arguments, messages):
        source = document.source
        if review:
            edits = review.select_edits(source, diagnostics)
        else:
            edits = [diagnostic["edit"] for diagnostic in diagnostics]
            for diagnostic in diagnostics:
                if not has_fix(diagnostic["edit"]):
                    print(format_diagnostic(diagnostic, source.name, source.file_type), file=sys.stderr)
        with messages.reporting_failure(source.name):
            writer.write_document(document, edits)
        if review and review.has_quit:
            processed_count = messages.read_file_count + messages.skipped_file_counts.total()
            messages.skipped_file_counts["not reviewed"] = file_count - processed_count
            break
    writer.print_diff_root()
    if any(path != STANDARD_INPUT for path in arguments.paths):
        messages.print_summary()
    return EXIT_INTERRUPTED if review and review.is_interrupted else EXIT_FAILURE if messages.has_failed else 0


class _Writer:
    """Sends corrected documents to the destinations that the flags select."""

    def __init__(self, arguments: argparse.Namespace, messages: Messages) -> None:
        self._arguments, self._messages = arguments, messages
        has_output = arguments.output is not None
        self._writes_in_place = arguments.write or (arguments.interactive and not (arguments.diff or has_output))
        self._prints_text = not (self._writes_in_place or arguments.diff or has_output)
        self._output_paths: dict[str, Path] = {}
        self._diff_root = Path.cwd()
        self._has_printed_diff = False

    def select_sources(self) -> list[Source]:
        """Return the inputs that can be written. Raise `InputError`, before any write, if the flags conflict."""
        arguments, paths = self._arguments, self._arguments.paths
        has_directory = any(Path(path).is_dir() for path in paths)
        if arguments.output is not None and (arguments.write or arguments.diff):
            raise InputError("`--output` cannot be combined with `--write` or `--diff`")
        if (arguments.write or arguments.interactive) and (not paths or STANDARD_INPUT in paths):
            raise InputError("`--write` and `--interactive` require files, not `--text` or standard input")
        if self._prints_text and has_directory:
            raise InputError("a directory requires `--write`, `--diff`, `--output` or `--interactive`")

        is_single_input = len(paths) <= 1 and not has_directory
        obeys_exclusions = not (self._prints_text or (arguments.output is not None and is_single_input))
        sources = list(filter(self._validate_type, find_sources(arguments, self._messages, obeys_exclusions)))
        if arguments.output is not None:
            self._output_paths = map_output_paths(sources, arguments.output, is_single_input, arguments.overwrite)
        if arguments.diff:
            self._diff_root = find_diff_root(source.path for source in sources if source.path)
        return sources

    def _validate_type(self, source: Source) -> bool:
        """Return whether the type supports the destination. If not, a named file is an error."""
        if source.file_type not in OFFICE_TYPES:
            return True
        if source.file_type == "docx":
            if not (self._prints_text or self._arguments.diff):
                return True
            cause = "a Word document has no text output or diff; use --write or --output"
        elif source.file_type == "pdf":
            if self._arguments.output is not None:
                return True
            cause = "a PDF is read-only; use --output to write an annotated copy"
        else:
            cause = f".{source.file_type} files are read-only; use craspell check"
        if source.top:
            self._messages.note(f"{source.name}: skipped, because {cause}")
        else:
            self._messages.fail(ValueError(cause), source.name)
        self._messages.skip_file("not writable")
        return False

    def write_document(self, document: Document, edits: list[Edit]) -> None:
        source, arguments = document.source, self._arguments
        findings = self._locate_findings(document, edits)
        if document.is_office_document:
            data = document.office_document.write_findings(findings, arguments.track_changes) if findings else None
        else:
            data = self._apply_to_text(document, findings) if findings or self._prints_text else None

        is_tracked = source.file_type == "docx" and arguments.track_changes
        action = "annotated" if source.file_type == "pdf" else "fixed as tracked changes" if is_tracked else "fixed"
        if output_path := self._output_paths.get(source.name):
            with self._messages.reporting_failure(str(output_path)):
                write_output_file(
                    output_path, document.data if data is None else data, arguments.overwrite, source.path
                )
                self._messages.note(f"{source.name}: {len(findings)} {action} in {output_path}")
        elif self._writes_in_place and source.path and data is not None:
            if is_compressed(source.path):
                raise InputError(f"{source.name}: is compressed; decompress it, or use --output")
            rewrite_file(source.path, document.data, data)
            self._messages.note(f"{source.name}: {len(findings)} {action}")

    def _locate_findings(self, document: Document, edits: list[Edit]) -> list[Finding]:
        """Return the findings to write. A clean document with a cached result is not parsed."""
        is_annotated = document.source.file_type == "pdf"  # an annotation needs no fix
        edits = [edit for edit in edits if is_annotated or has_fix(edit)]
        findings = []
        for finding in document.prose.locate_edits(edits) if edits else ():
            if is_annotated or has_fix(finding.edit):
                findings.append(finding)
            else:  # an alternative that would break the markup
                self._messages.note(f"{document.source.name}: {format_edit(finding.edit)}")
        return findings

    def _apply_to_text(self, document: Document, findings: list[Finding]) -> bytes:
        """Return the corrected content, and print it or its diff if the flags say so."""
        original, corrected_text = document.decoded_text, document.prose.apply_findings(findings)
        try:
            data = original.encode(corrected_text)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ValueError(f"a fix needs {character}, which {original.encoding} lacks; save it as UTF-8") from error
        if self._prints_text:
            _print_text(corrected_text, data)
        if self._arguments.diff:
            header = format_diff_header(document.source.path, self._diff_root)
            hunks = format_diff_hunks(*(original.byte_order_mark + text for text in (original.text, corrected_text)))
            # Git cannot patch UTF-16, so that diff is only for reading.
            hunk_data = hunks.encode(
                "utf-8" if original.encoding.startswith(("utf-16", "utf-32")) else original.encoding
            )
            _print_text(header + hunks, header.encode("utf-8", "surrogateescape") + hunk_data)
            self._has_printed_diff = True
        return data

    def print_diff_root(self) -> None:
        if self._has_printed_diff and self._diff_root != Path.cwd():
            self._messages.note(f"the diff's paths are relative to {self._diff_root}; run git apply -p0 there")


def _print_text(text: str, data: bytes) -> None:
    if sys.stdout.isatty():
        sys.stdout.write(text)
    else:
        sys.stdout.buffer.write(data)
    sys.stdout.flush()
