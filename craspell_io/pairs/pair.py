"""A source sentence with its correction."""

from typing import NamedTuple

MAX_PAIR_FILE_BYTES = 500_000_000


class Pair(NamedTuple):
    source: str
    target: str
