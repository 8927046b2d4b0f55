"""Measures how time and memory grow with the input, on web articles. Unix only.

python -m benchmarks.scaling PART --data_dir DATA
"""

import argparse
import json
import re
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from craspell.word_lists import read_terms
from craspell_io.pairs import read_pairs

from .timing import COMMAND, measure_process, measure_seconds

_LAYOUTS: dict[str, Callable[[list[str]], str]] = {
    "lines": "\n".join,
    "unpunctuated": lambda sentences: re.sub(r"\W", "", "".join(sentences)),
}


def measure_check(arguments: argparse.Namespace, sentences: list[str], directory: Path) -> None:
    for name, join in _LAYOUTS.items():
        for size in arguments.sizes:
            (path := directory / "text.txt").write_bytes("".join(islice(cycle(join(sentences)), size)).encode())
            cost = measure_process([*COMMAND, "check", "--no-cache", path], expected_statuses=(0, 1))
            print(f"check, {name:13}{size:9} characters{cost}", flush=True)


def measure_adapt(_: argparse.Namespace, sentences: list[str], directory: Path) -> None:
    for count in (100, len(sentences)):
        (path := directory / "text.txt").write_bytes("\n\n".join(sentences[:count]).encode())
        cost = measure_process([*COMMAND, "adapt", path, "--minutes", "0.25", "--output", directory / str(count)])
        print(f"adapt, 15 s of training,{count:6} sentences{cost}", flush=True)


def measure_corpus(arguments: argparse.Namespace, sentences: list[str], directory: Path) -> None:
    for count in arguments.rows:
        with (path := directory / "in.jsonl").open("w") as file:  # the numbers keep blocks from repeating
            file.writelines(json.dumps({"text": f"{n} {s}"}) + "\n" for n, s in zip(range(count), cycle(sentences)))
        cost = measure_process([*COMMAND, "corpus", path, directory / f"{count}.jsonl", "--column", "text"])
        print(f"corpus{count:9} rows{cost}", flush=True)


def measure_word_lists(arguments: argparse.Namespace, sentences: list[str], _: Path) -> None:
    from craspell.loading import load_pipeline

    corrector = load_pipeline(None)
    corrector("你好")
    terms = [term for term in read_terms(arguments.data_dir / "words/thuocl.tsv.xz") if not term.isascii()][:100_000]
    for name, calls in (("a list", [sentences[:150]]), ("single sentences", sentences[:60])):
        plain = listed = 0.0
        for inputs in calls * 3:  # interleaved, so that a change in the machine's load affects both
            plain += measure_seconds(partial(corrector, inputs))
            listed += measure_seconds(partial(corrector, inputs, protect=terms))
        print(f"{len(terms)} terms given with each call, {name}: {100 * (listed / plain - 1):+.1f}% time")


def main() -> None:
    parts = {"check": measure_check, "corpus": measure_corpus, "adapt": measure_adapt, "word-lists": measure_word_lists}
    parser = argparse.ArgumentParser(description="Measure how time and memory grow with the input.")
    parser.add_argument("part", choices=parts)
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--sizes", nargs="+", type=int, default=[100, 100_000, 1_000_000], help="for check")
    parser.add_argument("--rows", nargs="+", type=int, default=[200, 2000], help="for corpus")
    arguments = parser.parse_args()
    sentences = [pair.source for pair in read_pairs(arguments.data_dir / "pairs/cctc_train.tsv.xz")]
    with TemporaryDirectory() as directory:
        parts[arguments.part](arguments, sentences, Path(directory))


if __name__ == "__main__":
    main()
