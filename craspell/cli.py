"""The `craspell` command's arguments. Each command is a module with a `run_command`, imported on demand."""

import argparse
import codecs
import io
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from craspell.formats import FILE_TYPES
from craspell.office import OFFICE_TYPES
from modeling_craspell.schema import KINDS, SOURCES, validate_options

EXIT_TYPOS, EXIT_FAILURE, EXIT_INTERRUPTED = 1, 2, 130
_EXTRA_BY_COMMAND = {"serve": "serve", "corpus": "corpus", "evaluate": "train", "adapt": "train", "export": "onnx"}


def main(argv: Sequence[str] | None = None) -> int:
    parser = _create_parser()
    arguments = parser.parse_args(argv)
    try:
        validate_options(vars(arguments))
    except ValueError as error:
        parser.error(str(error))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = import_module(f"craspell.commands.{arguments.command}").run_command(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Without this, the flush at exit raises again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_TYPOS if arguments.command == "check" else 0
    except ModuleNotFoundError as error:
        extra = _EXTRA_BY_COMMAND.get(arguments.command)
        advice = f'; in a clone, run pip install ".[{extra}]"' if extra else ""
        print(f"craspell: {error}{advice}", file=sys.stderr)
    except (OSError, ValueError) as error:
        print(f"craspell: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except Exception:  # Python's own status, 1, would mean typos
        traceback.print_exc()
    return EXIT_FAILURE


def _parse_list(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def _parse_output(text: str) -> str | None:
    return None if text == "-" else text  # standard output is the default


def _parse_minutes(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 1440:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be above 0 and at most 1440, but got {text}")


def _parse_port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"must be a port from 0 to 65535, but got {text}")
    return int(text)


def _parse_encoding(text: str) -> str:
    try:
        "a".encode(text)
    except LookupError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return codecs.lookup(text).name


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="craspell", description="Correct Chinese spelling.")
    parser.add_argument("--version", action="version", version=f"craspell {version('craspell')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_arguments, description in (
        ("check", _add_check_arguments, "report typos; exit 1 if there are any"),
        ("correct", _add_correct_arguments, "fix typos"),
        ("serve", _add_serve_arguments, "serve a page and two HTTP interfaces"),
        ("corpus", _add_corpus_arguments, "correct a column of a large corpus"),
        ("evaluate", _add_evaluate_arguments, "score a model on source/target pairs"),
        ("adapt", _add_adapt_arguments, "fine-tune the model on your own text"),
        ("export", _add_export_arguments, "write a self-contained Hub repository"),
    ):
        add_arguments(commands.add_parser(name, help=description))
    return parser


def _add_model_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a model directory or Hub repository (default: the bundled model)")


def _add_encoding_argument(parser: argparse.ArgumentParser, subject: str = "the input and the word lists") -> None:
    parser.add_argument("--encoding", type=_parse_encoding, help=f"the encoding of {subject} (default: detected)")


def _add_inference_arguments(parser: argparse.ArgumentParser) -> None:
    _add_model_argument(parser)
    add = parser.add_argument
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    add("--threshold", type=float, help="edit only above this score")
    add("--source", metavar="SOURCE", help=f"what produced the text: {', '.join(SOURCES)} (default: typing)")
    add("--kinds", type=_parse_list, help=f"make only these edits, among {','.join(KINDS)}")


def _add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    _add_inference_arguments(parser)
    add = parser.add_argument
    add("--punctuation", action=argparse.BooleanOptionalAction, help="also check punctuation (default: no)")
    add("--protect", type=Path, action="append", default=[], metavar="FILE", help="terms that are never changed")
    add("--confusions", type=Path, action="append", default=[], metavar="FILE", help="wrong forms and their fixes")
    add("--config", type=Path, metavar="FILE", help="use this file instead of the nearest craspell.toml")


def _add_reader_arguments(parser: argparse.ArgumentParser) -> None:
    add, types = parser.add_argument, (*FILE_TYPES, *OFFICE_TYPES)
    add("--type", choices=types, metavar="TYPE", help=f"one of {', '.join(types)} (default: by suffix)")
    add("--column", help="the column of a table, by name or number, or the field of JSON Lines")
    add("--comments", action=argparse.BooleanOptionalAction, help="read source code's comments (default: no)")
    _add_encoding_argument(parser)


def _add_proofreading_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--overwrite", action="store_true", help="let --output replace existing files")
    add("paths", nargs="*", metavar="PATH", help="files and directories; - or none is standard input")
    add("--text", help="read this text instead")
    _add_reader_arguments(parser)
    add("--exclude", action="append", default=[], metavar="PATTERN", help="skip paths that match, as in .gitignore")
    add("--no-gitignore", dest="gitignore", action="store_false", help="also read the files that Git ignores")
    add("--baseline", type=Path, metavar="FILE", help="omit the accepted findings that this file lists")
    add("--no-cache", dest="cache", action="store_false", help="do not read or write the result cache")
    _add_settings_arguments(parser)


def _add_check_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=("text", "json", "github", "sarif", "html"), default="text", help="default: text")
    add("--update-baseline", action="store_true", help="accept the current findings: write them to the baseline")
    add("-o", "--output", type=_parse_output, metavar="FILE", help="write the report to this file")
    _add_proofreading_arguments(parser)


def _add_correct_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--diff", action="store_true", help="print a unified diff instead of the text")
    add("-w", "--write", action="store_true", help="change the files")
    add("-i", "--interactive", action="store_true", help="prompt for each edit, then write or print a diff")
    add("--no-track-changes", dest="track_changes", action="store_false", help="apply edits to a .docx directly")
    add("-o", "--output", type=_parse_output, metavar="PATH", help="write a copy, or a directory of copies")
    _add_proofreading_arguments(parser)


def _add_serve_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=_parse_port, default=8081, help="default: 8081")
    add("--host", default="127.0.0.1", help="default: 127.0.0.1, which accepts only local connections")
    add("--allow-origin", action="append", default=[], metavar="ORIGIN", help="allow CORS requests from this origin")
    add("--allow-host", action="append", default=[], metavar="NAME", help="also accept this Host header")
    _add_encoding_argument(parser, "the word lists")
    _add_settings_arguments(parser)


def _add_corpus_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", metavar="INPUT", help="a JSON Lines or Parquet file, or a dataset's name or directory")
    add("output", type=Path, metavar="OUTPUT", help="a new file: JSON Lines if the input is, otherwise Parquet")
    add("--column", required=True)
    add("--split", help="a dataset's split (default: train; in a directory without splits, every file)")
    add("--subset", help="a dataset's configuration")
    _add_encoding_argument(parser, "the word lists")
    _add_settings_arguments(parser)


def _add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="pairs, such as source<TAB>target on each line")
    add("--predictions", type=Path, nargs="+", default=[], metavar="FILE", help="score these outputs, not a model")
    add("--metrics", choices=("sentence", "character", "sighan", "all"), help="default: sentence-level correction")
    add("--format", choices=("text", "json"), default="text", help="JSON has every score, with its interval")
    add("--all-pairs", action="store_true", help="also score the pairs whose sides differ in length")
    add("--multi-typo", action="store_true", help="only sentences with several typos, and as many correct ones")
    add("--ignore-particles", action="store_true", help="undo edits to 地 and 得, as is usual for SIGHAN13")
    add("--train-file", nargs="+", default=[], metavar="FILE", help="count the test sentences that are in these")
    add("--mistakes", type=Path, metavar="FILE", help="list the wrong outputs here, as JSON Lines")
    add("--plot-curve", type=Path, metavar="IMAGE", help="plot precision against recall")
    add("--plot-reliability", type=Path, metavar="IMAGE", help="plot the accuracy of edits by score")
    add("--plot-distance", type=Path, metavar="IMAGE", help="plot the effect of a second typo, by its distance")
    add("--dtype", choices=("auto", "float32"), default="auto", help="default: the hardware's fastest precision")
    _add_encoding_argument(parser, "the input")
    _add_inference_arguments(parser)


def _add_adapt_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files and directories of correct text")
    add("--pairs", action="append", default=[], metavar="FILE", help="source/target pairs")
    add("--terms", type=Path, action="append", default=[], metavar="FILE", help="names and terms")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a new or empty directory for the model")
    add("--minutes", type=_parse_minutes, default=10, help="train for at most this long (default: 10)")
    _add_reader_arguments(parser)
    _add_model_argument(parser)
    parser.set_defaults(text=None)


def _add_export_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("output_directory", type=Path, metavar="DIR", help="a new or empty directory")
    add("--onnx", action="store_true", help="add model.onnx, which runs without torch")
    add("--push", metavar="REPO", help="upload it to this Hub repository")
    add("--public", action="store_true", help="make a new repository public, not private")
    _add_model_argument(parser)
