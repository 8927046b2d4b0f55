"""`craspell check`: reports typos, and changes no input."""

import argparse
import sys
from pathlib import Path

from craspell.cli import EXIT_FAILURE, EXIT_TYPOS
from craspell.proofreading.documents import STANDARD_INPUT, find_sources
from craspell.proofreading.output_files import validate_output_paths, write_output_file
from craspell.proofreading.reports import FileReport, format_report
from craspell.proofreading.runner import proofread_sources
from craspell.terminal import Messages


def run_command(arguments: argparse.Namespace) -> int:
    messages = Messages()
    output_path = None if arguments.output is None else Path(arguments.output)
    if output_path:
        validate_output_paths([output_path], map(Path, arguments.paths), arguments.overwrite)
    is_streamed = arguments.format == "text" and not output_path
    reports = []
    for document, diagnostics in proofread_sources(find_sources(arguments, messages), arguments, messages):
        if diagnostics:
            reports.append(FileReport(document.source, diagnostics))
            if is_streamed:
                print(format_report("text", reports[-1:], messages), end="", flush=True)
    if not is_streamed:
        # In JSON, `backslashreplace` gives the standard escape of a lone surrogate.
        data = format_report(arguments.format, reports, messages).encode("utf-8", "backslashreplace")
        if output_path:
            with messages.reporting_failure(str(output_path)):
                write_output_file(output_path, data, arguments.overwrite)
        else:
            sys.stdout.buffer.write(data)
            sys.stdout.flush()
    if any(path != STANDARD_INPUT for path in arguments.paths):
        messages.print_summary()
    return EXIT_FAILURE if messages.has_failed else EXIT_TYPOS if reports else 0
