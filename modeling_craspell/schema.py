"""The option values and the result types that every interface shares.

This module imports only the standard library, so the commands can use it without torch.
"""

import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal, NotRequired, TypedDict, get_args

HAN_RANGE = "\u3400-\u4dbf\u4e00-\u9fff"
HAN = re.compile(f"[{HAN_RANGE}]")

Kind = Literal["sound", "shape", "other", "missing", "extra", "order", "punctuation"]
Source = Literal["typing", "ocr", "speech"]
KINDS: tuple[Kind, ...] = get_args(Kind)
SUBSTITUTION_KINDS, LENGTH_KINDS = KINDS[:3], KINDS[3:6]
SOURCES: tuple[Source, ...] = get_args(Source)


class Alternative(TypedDict):
    replacement: str
    score: float


class Edit(TypedDict):
    """Replaces `text[start:end]`. A finding with no single fix has `replacement == original` and a `message`."""

    start: int
    end: int
    original: str
    replacement: str
    score: float
    kind: Kind
    alternatives: list[Alternative]
    message: NotRequired[str]


class Correction(TypedDict):
    generated_text: str
    edits: list[Edit]


class CorrectionOptions(TypedDict, total=False):
    """The options that the pipeline, the commands, the config file and the server all accept."""

    threshold: float
    source: Source
    kinds: tuple[Kind, ...]
    punctuation: bool


OPTION_NAMES = tuple(CorrectionOptions.__annotations__)


def validate_options(options: Mapping[str, Any]) -> CorrectionOptions:
    """Return the `OPTION_NAMES` entries of `options` that are not `None`. Raise `ValueError` if one is invalid."""
    valid: Any = {name: options[name] for name in OPTION_NAMES if options.get(name) is not None}
    threshold = valid.get("threshold", 0)
    if isinstance(threshold, bool) or not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise ValueError(f"`threshold` must be a probability from 0 to 1, but got {threshold!r}")
    if valid.get("source", "typing") not in SOURCES:
        raise ValueError(f"`source` must be one of {', '.join(SOURCES)}, but got {valid['source']!r}")
    if not isinstance(valid.get("punctuation", False), bool):
        raise ValueError(f"`punctuation` must be true or false, but got {valid['punctuation']!r}")
    if (kinds := valid.get("kinds")) is not None:
        valid["kinds"] = tuple(kinds) if isinstance(kinds, Iterable) and not isinstance(kinds, str) else (kinds,)
        if any(kind not in KINDS for kind in valid["kinds"]):
            raise ValueError(f"`kinds` must be among {', '.join(KINDS)}, but got {kinds!r}")
    return valid


def apply_edits(text: str, edits: Iterable[Mapping[str, Any]]) -> str:
    """Apply `edits`, which must be sorted by `start` and must not overlap."""
    pieces, offset = [], 0
    for edit in edits:
        pieces += [text[offset : edit["start"]], edit["replacement"]]
        offset = edit["end"]
    return "".join([*pieces, text[offset:]])
