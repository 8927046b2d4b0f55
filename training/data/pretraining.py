"""An infinite stream of training rows, from clean text that is corrupted as it is read."""

import codecs
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from datasets import IterableDataset, interleave_datasets

from craspell_io.pairs.records import is_dataset, open_dataset
from craspell_io.text_files import InputError, open_binary
from modeling_craspell.schema import HAN
from modeling_craspell.text_utils import split_into_windows

from .collator import PairRow
from .confusion_sets import ConfusionSets

_SHUFFLE_BUFFER_SIZE = 10_000
# The probabilities of the same sound, a near sound, a similar shape, any character and no change.
_PROBABILITIES = {"relm": (0.4, 0.3, 0.2, 0.1, 0.0), "cbert": (0.3, 0.3, 0.15, 0.1, 0.15)}
_CBERT_RATE = 0.15


class Corrupter:
    """`"relm"` corrupts one Han character of a row. `"cbert"` samples 15% of them, and only those are labeled."""

    def __init__(self, scheme: Literal["relm", "cbert"], confusions: ConfusionSets, characters: Sequence[str]) -> None:
        self.scheme, self.confusions, self.characters = scheme, confusions, characters

    def __call__(self, target: str, rng: random.Random) -> PairRow:
        positions = [match.start() for match in HAN.finditer(target)]
        sampled = rng.sample(positions, max(int(_CBERT_RATE * len(positions)), 1) if self.scheme == "cbert" else 1)
        source = list(target)
        for position in sampled:
            [sets] = rng.choices([*self.confusions, {}, None], _PROBABILITIES[self.scheme])
            if sets is not None:
                source[position] = rng.choice(sets.get(target[position]) or self.characters)
        row = PairRow(source="".join(source), target=target)
        if self.scheme == "cbert":
            row["labeled_positions"] = sorted(sampled)
        return row


def build_pretraining_dataset(
    sources: Sequence[Path | str], corrupter: Corrupter, row_length: int, seed: int
) -> IterableDataset:
    """Each source repeats independently and is drawn from equally. Only the shuffle buffer is in memory."""
    streams = [
        IterableDataset.from_generator(_repeat_rows, gen_kwargs={"source": source, "row_length": row_length})
        for source in sources
    ]
    rows = interleave_datasets(streams).shuffle(seed, buffer_size=_SHUFFLE_BUFFER_SIZE)
    return rows.map(_corrupt_row, with_indices=True, fn_kwargs={"corrupter": corrupter, "seed": seed})


def _corrupt_row(row: dict[str, str], index: int, corrupter: Corrupter, seed: int) -> PairRow:
    return corrupter(row["target"], random.Random(f"{seed} {index}"))


def _repeat_rows(source: Path | str, row_length: int) -> Iterator[dict[str, str]]:
    while True:
        is_empty = True
        for line in _read_lines(source):
            for window in split_into_windows(line, row_length):
                is_empty = False
                yield {"target": line[window.core_start : window.core_end]}
        if is_empty:
            raise InputError(f"{source}: has no Chinese text")


def _read_lines(source: Path | str) -> Iterator[str]:
    if is_dataset(source):
        for row_number, record in enumerate(open_dataset(source, streaming=True), 1):
            if "text" not in record:
                raise InputError(f"{source}:{row_number}: has no field 'text'")
            yield record["text"] or ""
        return
    with open_binary(Path(source)) as file:
        for line_number, line in enumerate(file, 1):
            try:
                yield line.removeprefix(codecs.BOM_UTF8).decode()
            except UnicodeDecodeError as error:
                raise InputError(f"{source}:{line_number}: is not UTF-8, which --pretrain_text requires") from error
