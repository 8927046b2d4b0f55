"""Reads the tables of words, strokes, components and look-alikes in a data directory (see docs/data.md)."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from craspell_io.text_files import read_text
from modeling_craspell.schema import HAN

WORDS = "words/rime_pinyin_simp.dict.yaml.xz"
TERMS = "words/thuocl.tsv.xz"
STROKES = "shape/conway_strokes.txt.xz"
COMPONENTS = "shape/ids_lv2.txt.xz"
LOOK_ALIKES = "confusions/same_stroke.txt.xz"
_TERM_COUNT = 30  # a rare word's; the terms' own counts come from another corpus


def _read_rows(path: Path, separator: str = "\t") -> list[list[str]]:
    return [line.split(separator) for line in read_text(path).text.splitlines() if separator in line]


def read_homophone_groups(data_dir: Path) -> list[dict[str, int]]:
    """Return words of two or more characters with their weights, grouped by the pinyin that an input method takes."""
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for word, pinyin, *weight in _read_rows(data_dir / WORDS):
        if len(word) > 1 and weight and all(map(HAN.match, word)):
            groups[pinyin][word] = int(weight[0]) + 1
    return list(groups.values())


def read_word_counts(data_dir: Path) -> dict[str, int]:
    """Return each word's count, with names and technical terms added."""
    counts: Counter[str] = Counter()
    for word, _, *weight in _read_rows(data_dir / WORDS):
        if weight:
            counts[word] += int(weight[0]) + 1
    return {row[0]: _TERM_COUNT for row in _read_rows(data_dir / TERMS)} | counts


def read_strokes(data_dir: Path) -> dict[str, str]:
    """Return each character's stroke sequence. Where the table allows several, the first."""
    strokes = {}
    for row in _read_rows(data_dir / STROKES):
        if len(row) == 3 and row[0].startswith("U+"):
            groups = re.findall(r"\((\d*)[\d|]*\)", row[2])
            sequence = re.sub(r"\((\d*)[\d|]*\)", r"\1", row[2])
            for number, group in enumerate(groups, 1):
                sequence = sequence.replace(f"\\{number}", group)
            strokes[row[1][0]] = sequence
    return strokes


def read_components(data_dir: Path) -> dict[str, set[str]]:
    """Return each character's components, itself included."""
    return {row[0]: {row[0], *HAN.findall(row[1].split(";")[0])} for row in _read_rows(data_dir / COMPONENTS)}


def read_look_alikes(data_dir: Path) -> list[tuple[str, str]]:
    return [(row[0], other) for row in _read_rows(data_dir / LOOK_ALIKES, ",") for other in row[1:]]
