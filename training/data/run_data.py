"""Reads the files that a run's arguments name, and builds the run's datasets from them."""

import logging
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from datasets import Dataset, IterableDataset, interleave_datasets
from transformers import PreTrainedTokenizerBase

from craspell_io.pairs import Pair, read_pairs
from craspell_io.text_files import read_text
from modeling_craspell import CorrectorPreTrainedModel, CRASpellForCorrection
from modeling_craspell.schema import HAN

from ..arguments import RunArguments
from ..tables.error_table import ErrorTable
from ..tables.lexicon import read_homophone_groups
from ..tables.word_table import get_two_character_words
from .confusion_sets import ConfusionSets
from .length_examples import TaggedRow, build_clean_row, find_valid_repeats, generate_tagged_rows
from .length_synthesis import LengthErrorSynthesizer
from .pair_datasets import build_dataset, read_aligned_pairs, remove_overlapping_pairs, split_validation_pairs
from .pretraining import Corrupter, build_pretraining_dataset
from .tasks import read_task_dataset
from .typo_synthesis import TypoSynthesizer, sample_rows

logger = logging.getLogger(__name__)


class RunData(NamedTuple):
    pairs: list[Pair]
    validation_pairs: list[Pair]
    lines_by_file: dict[str, list[str]]  # of `clean_text` and `length_text`
    task_datasets: dict[str, Dataset]
    task_test_datasets: dict[str, Dataset]


def read_run_data(run: RunArguments, extra_pairs: Sequence[Pair] = ()) -> RunData:
    """Read everything but `pretrain_text`, which is streamed. This needs no model, so a bad file fails early."""
    pairs = [pair for name in run.train_file for pair in read_aligned_pairs(run.resolve_path(name))]
    pairs = [*pairs[: max(len(pairs) - run.held_out_pairs, 0)], *extra_pairs]
    for name in run.disjoint_from:
        kept = remove_overlapping_pairs(pairs, read_pairs(run.resolve_path(name)))
        logger.warning(
            "Skipped %d of %d pairs, which share a sentence with %s", len(pairs) - len(kept), len(pairs), name
        )
        pairs = kept
    validation_pairs = []
    if run.validation_file:
        validation_pairs = read_aligned_pairs(run.resolve_path(run.validation_file))
    elif run.validation_pairs:
        pairs, validation_pairs = split_validation_pairs(pairs, run.validation_pairs)
    texts = {name: read_text(Path(run.resolve_path(name))).text for name in run.clean_text | run.length_text}
    task_datasets, task_test_datasets = (
        {task: read_task_dataset(task, run.resolve_path(name)) for task, name in files.items()}
        for files in (run.task_files, run.task_test_files)
    )
    lines_by_file = {name: text.splitlines() for name, text in texts.items()}
    return RunData(pairs, validation_pairs, lines_by_file, task_datasets, task_test_datasets)


def read_confusion_sets(run: RunArguments, tokenizer: PreTrainedTokenizerBase) -> ConfusionSets | None:
    paths = [Path(run.resolve_path(name)) for name in run.confusion_files]
    return ConfusionSets.from_files(paths, tokenizer.get_vocab()) if paths else None


def build_train_dataset(
    run: RunArguments,
    data: RunData,
    model: CorrectorPreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    confusions: ConfusionSets | None,
    seed: int,
) -> Dataset | IterableDataset:
    row_length = model.config.row_length
    if run.pretrain_text:
        confusions = confusions or ConfusionSets.from_table(ErrorTable.from_model(model, tokenizer))
        corrupter = Corrupter(run.corruption, confusions, sorted(filter(HAN.fullmatch, tokenizer.get_vocab())))
        return build_pretraining_dataset(list(map(run.resolve_path, run.pretrain_text)), corrupter, row_length, seed)

    pairs, datasets = data.pairs * run.pair_repeats, list(data.task_datasets.values())
    if run.clean_text:
        rng = random.Random(seed)
        add_typos = _build_typo_synthesizer(run, data, model, tokenizer, rng)
        pairs += map(add_typos, _sample_clean_rows(data, run.clean_text, rng))
    if pairs or not datasets:
        if isinstance(model, CRASpellForCorrection) and model.length_head:
            add_length_error = _build_length_synthesizer(pairs, model, tokenizer, random.Random(seed))
            datasets.insert(0, build_dataset(pairs, row_length, add_length_error))
        else:
            datasets.insert(0, build_dataset(pairs, row_length))
    # Round-robin interleaving makes every task equally likely, whatever its size.
    return interleave_datasets(datasets, stopping_strategy="all_exhausted") if datasets[1:] else datasets[0]


def build_length_examples(
    run: RunArguments, data: RunData, model: CRASpellForCorrection, tokenizer: PreTrainedTokenizerBase, seed: int
) -> list[TaggedRow]:
    """The rows that the length head is fitted to after training."""
    rng = random.Random(seed)
    add_typos = _build_typo_synthesizer(run, data, model, tokenizer, rng)
    pairs = data.pairs * run.pair_repeats + [Pair(row, row) for row in _sample_clean_rows(data, run.length_text, rng)]
    add_length_error = _build_length_synthesizer(pairs, model, tokenizer, rng)
    lines = [line for name in run.length_text for line in data.lines_by_file[name]]
    repeats = find_valid_repeats([*lines, *(pair.target for pair in data.pairs)], rng)
    rows = [*generate_tagged_rows(pairs, add_length_error, add_typos, rng), *map(build_clean_row, repeats)]
    return [row for row in rows if row.length <= model.config.row_length]


def _sample_clean_rows(data: RunData, budgets: Mapping[str, int], rng: random.Random) -> Iterator[str]:
    for name, character_budget in budgets.items():
        yield from sample_rows(data.lines_by_file[name], character_budget, rng)


def _build_typo_synthesizer(
    run: RunArguments,
    data: RunData,
    model: CorrectorPreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    rng: random.Random,
) -> TypoSynthesizer:
    homophone_groups = read_homophone_groups(Path(run.data_dir))
    return TypoSynthesizer(ErrorTable.from_model(model, tokenizer), data.pairs, homophone_groups, rng)


def _build_length_synthesizer(
    pairs: Sequence[Pair], model: CRASpellForCorrection, tokenizer: PreTrainedTokenizerBase, rng: random.Random
) -> LengthErrorSynthesizer:
    words = get_two_character_words(model, tokenizer.get_vocab())
    return LengthErrorSynthesizer(words, [pair.target for pair in pairs], rng)
