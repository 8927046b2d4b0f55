"""Fine-tunes a trained corrector on a user's own text, within a time limit."""

import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence, Sized
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import torch
from pypinyin import lazy_pinyin
from transformers import PreTrainedTokenizerBase, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from craspell_io.pairs import Pair
from modeling_craspell import CorrectorPreTrainedModel, CRASpellForCorrection
from modeling_craspell.text_utils import split_into_windows

from .arguments import CRASpellTrainingArguments, RunArguments, has_fast_bf16
from .data.pair_datasets import remove_overlapping_pairs
from .data.typo_synthesis import TypoSynthesizer
from .lora import build_merged_model
from .run import train
from .tables.error_table import ErrorTable
from .tables.word_table import add_phrases, get_two_character_words

MIN_ROW_COUNT = 20
_EPOCH_COUNT = 4  # each with new typos
_MAX_HELD_OUT_COUNT, _HELD_OUT_FRACTION = 500, 0.1
_ROW_LENGTH, _BATCH_CHARACTERS = 96, 500
# Upper bounds on training throughput, which limit how many examples are synthesized.
_MAX_CHARACTERS_PER_SECOND = {"cpu": 5_000, "accelerator": 50_000}
_MAX_PHRASE_CHARACTERS = 2_000_000  # counting phrases takes memory in proportion
_LORA_RANK, _LEARNING_RATE, _WARMUP_FRACTION = 32, 3e-4, 0.05


class AdaptationInputs(NamedTuple):
    texts: Sequence[str] = ()
    pairs: Sequence[Pair] = ()
    terms: Sequence[str] = ()


class AdaptationExamples(NamedTuple):
    train_pairs: list[Pair]
    test_sets: dict[str, list[Pair]]  # by description
    phrase_texts: Sequence[str] = ()  # correct text, for the word model
    batch_size: int = 4


def build_examples(
    inputs: AdaptationInputs, model: CorrectorPreTrainedModel, tokenizer: PreTrainedTokenizerBase, seconds: float
) -> AdaptationExamples:
    """Hold out test sets, and add synthetic typos to the texts and terms."""
    if not (isinstance(model, CRASpellForCorrection) and model.error_model and model.config.second_look):
        raise ValueError(
            f"--model {model.name_or_path} must be a CRASpell model with `error_model=True` and `second_look=True`. "
            "Fine-tune other models with modeling_craspell.training."
        )
    rng = random.Random(0)
    rows, terms = _split_into_rows(inputs.texts, rng), _split_into_rows(inputs.terms, rng)
    pairs = list(dict.fromkeys(inputs.pairs))
    rng.shuffle(pairs)
    if (count := len(rows) + len(pairs) + len(terms)) < MIN_ROW_COUNT:
        raise ValueError(
            f"Adapting requires at least {MIN_ROW_COUNT} distinct lines, pairs or terms in Chinese, but got {count}."
        )

    test_rows, test_pairs = rows[: _count_held_out(rows)], pairs[: _count_held_out(pairs)]
    held_out = [*test_pairs, *(Pair(row, row) for row in test_rows)]
    pairs = remove_overlapping_pairs(pairs, held_out)
    rows = [pair.target for pair in remove_overlapping_pairs([Pair(row, row) for row in rows], held_out)]

    homophones: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for word in get_two_character_words(model, tokenizer.get_vocab()):
        homophones[tuple(lazy_pinyin(word))][word] = 1
    add_typos = TypoSynthesizer(ErrorTable.from_model(model, tokenizer), pairs, list(homophones.values()), rng)

    test_sets = {
        "held-out pairs": test_pairs,
        "held-out text, with synthetic typos": list(map(add_typos, test_rows)),
        "learned terms, with new synthetic typos": list(map(add_typos, terms[:_MAX_HELD_OUT_COUNT])),
    }
    budget = seconds * _MAX_CHARACTERS_PER_SECOND["accelerator" if torch.accelerator.is_available() else "cpu"]
    examples: list[Pair | str] = [*pairs, *rows, *terms]
    train_pairs = []
    for example in (example for _ in range(_EPOCH_COUNT) for example in rng.sample(examples, len(examples))):
        train_pairs.append(example if isinstance(example, Pair) else add_typos(example))
        if (budget := budget - len(train_pairs[-1].source)) < 0:
            break
    mean_length = sum(min(len(pair.source), model.config.row_length) for pair in train_pairs) / len(train_pairs)
    # Terms are listed twice, since only phrases that recur are added.
    targets = [*terms, *terms, *dict.fromkeys([*(pair.target for pair in pairs), *rows])]
    total_lengths = zip(targets, accumulate(map(len, targets)), strict=True)
    return AdaptationExamples(
        train_pairs,
        {name: test_set for name, test_set in test_sets.items() if test_set},
        [text for text, total_length in total_lengths if total_length <= _MAX_PHRASE_CHARACTERS],
        batch_size=max(4, round(_BATCH_CHARACTERS / mean_length)),
    )


def _split_into_rows(lines: Sequence[str], rng: random.Random) -> list[str]:
    """Return the distinct rows that have Han characters, shuffled."""
    cores = (line[w.core_start : w.core_end] for line in lines for w in split_into_windows(line, _ROW_LENGTH))
    rows = list(dict.fromkeys(cores))
    rng.shuffle(rows)
    return rows


def _count_held_out(items: Sized) -> int:
    return min(_MAX_HELD_OUT_COUNT, round(_HELD_OUT_FRACTION * len(items)))


class TimeLimitCallback(TrainerCallback):
    """Stops at the time limit. The learning-rate schedule ends then, or with the data if that ends first."""

    def __init__(self, seconds: float, report_progress: Callable[[float], object]) -> None:
        self._seconds, self._report_progress, self._start_time = seconds, report_progress, 0.0

    def _compute_progress(self, state: TrainerState, step_offset: float = 0) -> float:
        time_fraction = (time.monotonic() - self._start_time) / self._seconds
        return min(1, max(time_fraction, (state.global_step + step_offset) / state.max_steps))

    def on_train_begin(self, *_: object, **__: object) -> None:
        self._start_time = time.monotonic()

    def on_step_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        progress = self._compute_progress(state, step_offset=0.5)
        for group in kwargs["optimizer"].param_groups:
            group["lr"] = args.learning_rate * min(progress / _WARMUP_FRACTION, (1 - progress) / (1 - _WARMUP_FRACTION))

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        self._report_progress(progress := self._compute_progress(state))
        control.should_training_stop = progress >= 1


def adapt_model(
    model_name: str,
    examples: AdaptationExamples,
    output_directory: Path,
    seconds: float,
    report_progress: Callable[[float], object],
) -> None:
    """Train with LoRA, merge, add the phrases and save. `report_progress` is called with the completed fraction."""
    with TemporaryDirectory() as run_directory:
        run = RunArguments(model_name, lora_rank=_LORA_RANK, save_delta=True)
        training = CRASpellTrainingArguments(
            output_dir=run_directory,
            num_train_epochs=1,
            per_device_train_batch_size=examples.batch_size,
            train_sampling_strategy="group_by_length",
            learning_rate=_LEARNING_RATE,
            bf16=has_fast_bf16(),
            save_strategy="no",
            disable_tqdm=True,
            report_to="none",
        )
        trainer = train(run, training, examples.train_pairs, [TimeLimitCallback(seconds, report_progress)])
    model, tokenizer = build_merged_model(trainer.model), trainer.processing_class
    add_phrases(model, examples.phrase_texts, tokenizer.get_vocab())
    model.save_pretrained(output_directory)
    tokenizer.save_pretrained(output_directory)
