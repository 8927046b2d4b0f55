"""Times each reader on a large file and on one ten times as large, each in a process with a memory cap.

python -m benchmarks.readers [--length CHARACTERS] [--worst-case] [FILE...]
"""

import argparse
import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path, PurePath

from craspell.formats import extract_prose, get_file_type
from modeling_craspell.schema import Edit

_MEMORY_CAP = 1 << 30  # bytes of address space
_SENTENCE = "今天天汽很好，我们打算去公园散步，然后到图书馆看书。"
_MARKDOWN = "## 标题\n\n§**重点**和`code`，见[说明](#标题)。\n§\n\n"
_MARKDOWN += "- §\n\n```sh\nls\n```\n\n| a | b |\n|-|-|\n| § | 1 |\n\n"
_CELL = json.dumps({"cell_type": "markdown", "source": _MARKDOWN.splitlines(keepends=True)}, ensure_ascii=False)
# For each file name: a prefix, the block that is repeated, in which § is a sentence, and a suffix.
_SAMPLES = {
    "a.txt": ("", "§§\n§\n\n", ""),
    "a.md": ("", _MARKDOWN, ""),
    "a.mdx": ("", _MARKDOWN + "<Note level={1}>§</Note>\n\n", ""),
    "a.html": ("", '<div class="a">\n  <p>§<a href="/a">说明</a>&amp;<code>b</code>\n  §</p>\n</div>\n', ""),
    "a.tex": ("", "\\section{标题}\\label{a}\n§\\textbf{重点}$x^2$\n§\n\\begin{itemize}\\item §\\end{itemize}\n\n", ""),
    "a.rst": ("", "标题\n====\n\n§ **重点** ``code``\n§\n\n- §\n\n.. code-block:: sh\n\n   ls\n\n", ""),
    "a.ipynb": ('{"cells": [', _CELL + ",\n", "{}]}"),
    "a.srt": ("", "1\n00:00:01,000 --> 00:00:02,000\n<i>§</i>\n\n", ""),
    "a.csv": ("id,text\n", '1,§\n2,"§"\n', ""),
    "a.tsv": ("id\ttext\n", "1\t§\n", ""),
    "a.jsonl": ("", '{"id": 1, "text": "§\\n§"}\n', ""),
    "a.po": ("", '#: a.c:1\nmsgid "A message %s"\nmsgstr "§%s"\n\n', ""),
    "zh.json": ("{", '"key": "§{name}",\n', '"a": ""}'),
    "zh.yml": ("", "key:\n  a: §\n  b: '§%{name}'\n", ""),
    "zh.properties": ("", "key=§{0}\n", ""),
    "a.py": ("", 'def f(a):\n    """§"""\n    return a + 1  # §\n\n', ""),
    "a.js": ("", "/** § */\nfunction f(a) {\n  return a + 1; // §\n}\n", ""),
}
# Blocks whose repetition makes a careless parser superlinear.
_WORST_CASES = {
    "a.txt": [" ", "a://(", "好\n", "# craspell:disable-next-line"],
    "a.md": [
        "[",
        "![",
        "[a](",
        "*好",
        "`好``",
        "$好 ",
        "<a ",
        "<code>",
        "{{",
        "\\(",
        "\t- 好\n",
        "- \t好\n\t好\n",
        "|好",
        " ",
    ]
    + ["{% highlight %}\n", "<div><pre>\n\n", "$$\n\n好", "!!! a\n", "[^a", "\\begin{align}\n\n", "<div>\n", "好\n"],
    "a.mdx": ["<a ", "{", "{\n\n", "import a from (\n\n"],
    "a.html": ["<", "<a ", "<b>", "</b>", "<!--", "&a", "{{", " ", '<a title="'],
    "a.tex": ["{", "}", "\\a{", "$", "\\verb|", "\\url{", "\\begin{a}", "%\n", " ", "\\a ", "{$"],
    "a.rst": ["*好 ", "- 好\n", "好\n==\n\n", "好\n\n  好\n\n", "`", "<", "*好 " * 1000 + "\n\n"],
    "a.srt": ["<a", "{\\", " ", "0"],
    "a.csv": ['1,"好"\n', ",\n", " "],
    "a.po": ['msgid "" \n', 'msgstr "好"\n'],
    "zh.yml": ["- 好\n", "好 ", " ", "好%(", "好<a", "好`", "a/"],
    "zh.properties": ["好\\\n", "\\", "好 "],
    "a.py": ["#好\n", "'好' ", "#好'{"],
    "a.js": ["/* ", "//好\n", "`${"],
    "a.c": ["/* ", "a ", "a(", "//好\n"],
}
_WORST_CASE_AFFIXES = {
    "a.srt": ("00:01 --> 00:02\n", "好"),
    "a.csv": ("id,text\n", "好"),
    "a.po": ("", ""),
    "zh.yml": ("- ", "# 好"),
}


def _measure_reader(source: str, name: str) -> tuple[float, float, float]:
    """Return the CPU seconds to read `source` and to correct every 汽 in it, and the peak memory in megabytes."""
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_CAP, _MEMORY_CAP))
    path = PurePath(name)
    prefix, block, suffix = _SAMPLES.get(name, ("", "", ""))
    file_type = get_file_type(path)
    extract_prose(prefix + block + suffix if block else "", file_type, "text", path)  # imports the parser
    start = time.process_time()
    prose = extract_prose(source, file_type, "text", path)
    read_seconds = time.process_time() - start
    edits = [
        Edit(start=index, end=index + 1, original="汽", replacement="气", score=1, kind="sound", alternatives=[])
        for index, character in enumerate(prose.text)
        if character == "汽"
    ]
    start = time.process_time()
    prose.apply_findings(prose.locate_edits(edits))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return read_seconds, time.process_time() - start, peak


def _print_scaling(label: str, name: str, prefix: str, block: str, suffix: str, count: int) -> None:
    results = []
    for scale in (1, 10):
        with ProcessPoolExecutor(1) as executor:
            try:
                results.append(executor.submit(_measure_reader, prefix + block * count * scale + suffix, name).result())
            except ValueError as error:
                print(f"{label:34} refused at {scale}x: {error}", flush=True)
                return
    (small_seconds, _, _), (seconds, write_seconds, peak) = results
    ratio = seconds / max(small_seconds, 1e-3)
    print(f"{label:34}{small_seconds:9.2f}{seconds:9.2f}{ratio:7.1f}{write_seconds:11.2f}{peak:8.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="UTF-8 files to repeat instead of the generated samples")
    parser.add_argument("--length", type=int, help="characters of the smaller file (default: 250000, or 10000)")
    parser.add_argument("--worst-case", action="store_true", help="time repetitions of unclosed markup instead")
    arguments = parser.parse_args()
    length = arguments.length or (10_000 if arguments.worst_case else 250_000)
    print(f"{'CPU seconds':34}{'read 1x':>9}{'read 10x':>9}{'ratio':>7}{'write 10x':>11}{'MB 10x':>8}")
    if arguments.files:
        for path in arguments.files:
            _print_scaling(path.name, path.name, "", path.read_text(encoding="utf-8") + "\n", "", 1)
    elif arguments.worst_case:
        for name, blocks in _WORST_CASES.items():
            prefix, suffix = _WORST_CASE_AFFIXES.get(name, ("好\n\n", "好\n"))
            for block in blocks:
                _print_scaling(f"{name} {block[:20]!a}"[:33], name, prefix, block, suffix, length // len(block))
    else:
        for name, (prefix, template, suffix) in _SAMPLES.items():
            block = template.replace("§", _SENTENCE)
            _print_scaling(name, name, prefix, block, suffix, length // len(block))


if __name__ == "__main__":
    main()
