"""Reads the SIGHAN bake-offs' files. Their markup is not XML: attributes lack quotes, and text has bare < and &."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ..text_files import BYTE_ORDER_MARK, InputError, decode_text, read_bytes, split_lines, strip_compression_suffix
from .pair import MAX_PAIR_FILE_BYTES, Pair

logger = logging.getLogger(__name__)

_REPLACEMENT_CHARACTER = "\ufffd"
_MAX_INVALID_FRACTION = 0.05  # of the non-ASCII characters; text in another encoding is far above it
_ROOT_ELEMENT = re.compile(r"<(DOC|ESSAY|SENTENCE)\b")
_CONTENT = r"(?:[^<]++|<(?![A-Z/]))"
_ELEMENT = re.compile(
    rf'<(?:PASSAGE id="(?P<id>[^"]*)"|P|TEXT)>(?P<text>{_CONTENT}++)</(?:PASSAGE|P|TEXT)>'
    r"|<MISTAKE(?P<mistake>(?:(?!</?MISTAKE).)*+)</MISTAKE>"
    r"|<(?:PASSAGE|P|MISTAKE)\b",
    re.DOTALL,
)
_PASSAGE_ID = re.compile(r'[^>]*?\bid="([^"]*)"')
_LOCATION = re.compile(r'(?:location="?|wrong_position="?|<LOCATION>\s*)(\d{1,9})')
_FORMS = re.compile(rf"<WRONG>({_CONTENT}*+)</WRONG>\s*<CORRECT(?:ION)?>({_CONTENT}*+)</CORRECT")
_TEST_LINE = re.compile(r"\s*\((?:pid|NID)=([^)]+)\)\s*(.*)")


@dataclass
class _Passage:
    source: str
    target: list[str]
    is_valid: bool = True


def is_markup(text: str) -> bool:
    return bool(text.lstrip().startswith("<") and _ROOT_ELEMENT.search(text, 0, 500))


def is_test_input(text: str) -> bool:
    return bool(_TEST_LINE.match(text))


def is_truth(text: str) -> bool:
    return bool(re.match(r"\s*+[\w-]++, \d++(, .+)?\s*$", text, re.ASCII | re.MULTILINE))


def read_release_text(path: Path, encoding: str | None = None) -> str:
    """Read a text file of pairs. The few invalid UTF-8 sequences of SIGHAN's releases become U+FFFD, with a warning."""
    raw = read_bytes(path, MAX_PAIR_FILE_BYTES)
    try:
        return decode_text(raw, str(path), encoding).text
    except InputError:
        text = raw.decode(errors="replace").removeprefix(BYTE_ORDER_MARK)
        if not (is_markup(text) or is_test_input(text) or is_truth(text)):
            raise
        non_ascii_count = len(text) - len(text.encode("ascii", "ignore"))
        if not 0 < text.count(_REPLACEMENT_CHARACTER) <= _MAX_INVALID_FRACTION * non_ascii_count:
            raise
    for line_number, line in split_lines(text):
        if _REPLACEMENT_CHARACTER in line:
            logger.warning("%s:%d: an invalid UTF-8 sequence is read as U+FFFD", path, line_number)
    return text


def parse_markup(path: Path, text: str) -> list[Pair]:
    """The releases have annotations that do not match their passage. Each is logged, and the passage is omitted."""
    passages: list[_Passage] = []
    passages_by_id: dict[str | None, _Passage] = {}  # `None` stands for the latest passage
    line_number, previous_offset = 1, 0
    for element in _ELEMENT.finditer(text):
        line_number += text.count("\n", previous_offset, element.start())
        previous_offset = element.start()
        if element["text"] is not None:
            if source := element["text"].strip():
                passages.append(_Passage(source, list(source)))
                passages_by_id[element["id"]] = passages_by_id[None] = passages[-1]
        elif (annotation := element["mistake"]) is not None:
            passage = passages_by_id.get(match[1] if (match := _PASSAGE_ID.match(annotation)) else None)
            if passage is None:
                logger.warning("%s:%d: this <MISTAKE> has no passage", path, line_number)
            elif not _apply_annotation(annotation, passage):
                logger.warning("%s:%d: this <MISTAKE> does not match its passage, which is omitted", path, line_number)
                passage.is_valid = False
        else:
            raise InputError(f"{path}:{line_number}: {element.group()}> is not closed")
    pairs = [Pair(passage.source, "".join(passage.target)) for passage in passages if passage.is_valid]
    if len(pairs) < len(passages):
        logger.warning("%s: omitted %d of %d passages", path, len(passages) - len(pairs), len(passages))
    return pairs


def _apply_annotation(annotation: str, passage: _Passage) -> bool:
    """Update `passage.target`, and return whether the annotation matches `passage.source`."""
    location, forms = _LOCATION.search(annotation), _FORMS.search(annotation)
    if not location:
        return False
    position = int(location[1]) - 1
    source_form, target_form = (forms[1].strip(), forms[2].strip()) if forms else ("", "")
    if position < 0:  # position 0 with no forms marks a correct passage
        return source_form == target_form
    start = passage.source.find(source_form, max(position - len(source_form) + 1, 0), position + len(source_form))
    if start < 0 or len(source_form) != len(target_form):
        return False
    for index, (old, new) in enumerate(zip(source_form, target_form, strict=True), start):
        if old != new:  # the context may hold another error, already corrected
            passage.target[index] = new
    return True


def find_truth_file(path: Path) -> Path:
    """The 2014 and 2015 releases replace `Input` with `Truth`. The 2013 release appends `_Truth` to the stem."""
    stem = strip_compression_suffix(path).stem
    names = [path.name.replace("Input", "Truth"), f"{stem}_Truth{path.name.removeprefix(stem)}"]
    candidates = [path.with_name(name) for name in names if name != path.name]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise InputError(f"{path}: is a SIGHAN test input, and needs its truth file {' or '.join(map(str, candidates))}")


def parse_test_set(path: Path, text: str, truth_path: Path, encoding: str | None = None) -> list[Pair]:
    """Join a test input to the truth, or to a system's result, whose lines are `id, position, character, ...`."""
    edits_by_id: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
    for line_number, line in split_lines(read_release_text(truth_path, encoding)):
        passage_id, *cells = (cell.strip() for cell in line.rstrip(", \t").split(","))
        cells = [] if cells == ["0"] else cells
        if len(cells) % 2:
            raise InputError(f"{truth_path}:{line_number}: expected an id, then 0 or positions with characters")
        edits_by_id[passage_id] += [(line_number, *edit) for edit in zip(cells[::2], cells[1::2], strict=True)]

    pairs = []
    for line_number, line in split_lines(text):
        if not line.strip():
            continue
        if not (match := _TEST_LINE.match(line.rstrip())) or match[1] not in edits_by_id:
            raise InputError(f"{path}:{line_number}: expected (pid=ID) and a sentence, with that id in {truth_path}")
        target = list(match[2])
        for truth_line_number, position, character in edits_by_id[match[1]]:
            if not (re.fullmatch(r"\d{1,9}", position) and 1 <= int(position) <= len(target) and len(character) == 1):
                raise InputError(
                    f"{truth_path}:{truth_line_number}: expected a position from 1 to {len(target)} and one character, "
                    f"but got {position}, {character}"
                )
            target[int(position) - 1] = character
        pairs.append(Pair(match[2], "".join(target)))
    return pairs
