"""The trainer's options, from a YAML recipe and the command line."""

import json
from argparse import Namespace
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import torch
from transformers import HfArgumentParser, TrainingArguments
from transformers.utils import is_torch_bf16_gpu_available

from craspell_io.pairs.records import HUB_PREFIX
from modeling_craspell.quantization import has_cpu_bf16

from .data.tasks import TASKS
from .recipe import MERGED_OPTIONS, read_recipes


def has_fast_bf16() -> bool:
    if torch.accelerator.is_available():
        return is_torch_bf16_gpu_available()
    return has_cpu_bf16()


class JsonObject(dict[str, Any]):
    """A mapping that the command line gives as JSON."""

    def __init__(self, text: str = "{}") -> None:
        super().__init__(json.loads(text))


def _json_option(help_text: str) -> Any:
    return field(default_factory=JsonObject, metadata={"help": help_text})


def _list_option(help_text: str) -> Any:
    return field(default_factory=list, metadata={"help": help_text})


def _option(default: Any, help_text: str) -> Any:
    return field(default=default, metadata={"help": help_text})


@dataclass
class CRASpellTrainingArguments(TrainingArguments):
    """TrainingArguments whose defaults are the settings of the CRASpell paper and its code."""

    per_device_train_batch_size: int = _option(32, "The batch size on each device.")
    num_train_epochs: float = _option(10.0, "The number of epochs.")
    warmup_steps: float = _option(0.1, "Warm-up steps, or below 1 their fraction of all steps.")
    weight_decay: float = _option(0.01, "AdamW's weight decay.")
    adam_epsilon: float = _option(1e-6, "AdamW's epsilon.")
    ddp_broadcast_buffers: bool | None = _option(False, "Broadcast buffers at every step. Ours are constant.")
    consistency_weight: float | None = _option(
        None, "CRASpell's α, the weight of the KL term. The default is the config's, which records the value used."
    )

    def __post_init__(self) -> None:
        for name in ("consistency_weight", "label_smoothing_factor"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise ValueError(f"`{name}` must be from 0 to 1, but got {getattr(self, name)}.")
        # TrainingArguments rejects bf16 on a CPU unless use_cpu is set.
        self.use_cpu = self.use_cpu or not torch.accelerator.is_available()
        super().__post_init__()


@dataclass
class RunArguments:
    """What to train, and on what."""

    model_name_or_path: str = _option(None, "A base model, or one of our checkpoints to continue from.")
    model_revision: str | None = _option(None, "Its Hub revision.")
    method: str | None = _option(None, "craspell, relm or causal. The default is the checkpoint's, or else craspell.")
    config_overrides: JsonObject = _json_option("Settings of the model's config, as JSON.")
    decoding_overrides: JsonObject = _json_option("The same, but set only in the result, after training.")
    lora_rank: int = _option(0, "The LoRA rank. 0 is full fine-tuning.")
    save_delta: bool = _option(False, "With LoRA, save a half-precision delta over the base, not a merged model.")

    data_dir: str = _option(".", "The directory that data paths are relative to.")
    train_file: list[str] = _list_option("Files of source/target pairs, or hf://OWNER/NAME[:SPLIT].")
    validation_file: str | None = _option(None, "Pairs that select the checkpoint. Without any, the last is kept.")
    validation_pairs: int = _option(0, "Or hold out this many of the training pairs, at random, to select it.")
    held_out_pairs: int = _option(0, "Exclude this many pairs from the end of the training files.")
    disjoint_from: list[str] = _list_option("Exclude the pairs that share a sentence with these files.")
    pair_repeats: int = _option(1, "How many times an epoch has each real pair.")
    clean_text: JsonObject = _json_option(
        "JSON: files of clean text to add typos to, each with how many characters to take."
    )
    length_text: JsonObject = _json_option("The same, for a length head that is fitted after training. Needs a delta.")
    pretrain_text: list[str] = _list_option("Clean text to corrupt as it streams, instead of any other data.")
    corruption: Literal["relm", "cbert"] = _option("relm", "How --pretrain_text is corrupted.")
    confusion_files: list[str] = _list_option("Same-pinyin, near-pinyin and shape sets, instead of the error model's.")
    fit_error_model: bool = _option(
        False, "Fit the error model to the training pairs, instead of using an existing one."
    )
    build_word_model: bool = _option(False, "Build the word model from the word lists in the data directory.")

    task_files: JsonObject = _json_option("JSON: the training file of afqmc, of tnews or of both.")
    task_test_files: JsonObject = _json_option("JSON: the files that they are scored on, after training.")
    probe: bool = _option(False, "Freeze the model, and train one new layer for each of --task_files.")

    def __post_init__(self) -> None:
        for name in ("train_file", "disjoint_from", "pretrain_text"):
            if isinstance(getattr(self, name), str):  # as a recipe may have it
                setattr(self, name, [getattr(self, name)])
        has_pairs = bool(self.train_file or self.clean_text)
        if not self.model_name_or_path:
            raise ValueError("--model_name_or_path is required, on the command line or in a recipe.")
        if self.method not in (None, "craspell", "relm", "causal"):
            raise ValueError(f"--method must be craspell, relm or causal, but got {self.method}.")
        if self.save_delta and not self.lora_rank:
            raise ValueError("--save_delta requires --lora_rank above 0, but got 0.")
        if self.length_text and not self.save_delta:
            raise ValueError("--length_text requires --save_delta.")
        if self.pretrain_text and (has_pairs or self.task_files):
            raise ValueError("--pretrain_text cannot be combined with --train_file, --clean_text or --task_files.")
        if len(self.confusion_files) not in (0, 3):
            raise ValueError(f"--confusion_files takes three files, but got {len(self.confusion_files)}.")
        if unknown := sorted(set(self.task_files) - set(TASKS)):
            raise ValueError(f"--task_files takes the tasks {' and '.join(TASKS)}, but got {', '.join(unknown)}.")
        if untrained := sorted(set(self.task_test_files) - set(self.task_files)):
            raise ValueError(f"--task_test_files has {', '.join(untrained)}, which --task_files lacks.")
        if self.probe and (has_pairs or self.lora_rank or not self.task_files):
            raise ValueError("--probe requires --task_files, and no --train_file, --clean_text or --lora_rank.")

    def resolve_path(self, name: str) -> Path | str:
        return name if name.startswith(HUB_PREFIX) else Path(self.data_dir) / name


def parse_arguments(argv: list[str]) -> tuple[RunArguments, CRASpellTrainingArguments]:
    """Parse `[RECIPE.yaml...] FLAGS...`. Flags override the recipes, and add to their config settings."""
    classes: Any = (RunArguments, CRASpellTrainingArguments)
    parser = HfArgumentParser(classes, usage="accelerate launch -m modeling_craspell.training [RECIPE.yaml...] [FLAGS]")
    names = list(takewhile(lambda argument: not argument.startswith("-"), argv))
    try:
        recipe = read_recipes(names)
        if unknown := set(recipe) - {name for cls in classes for name in cls.__dataclass_fields__}:
            raise ValueError(f"the recipe has unknown options: {', '.join(sorted(unknown))}")
        parser.set_defaults(**recipe)
        flags = parser.parse_args(argv[len(names) :])
        parser.set_defaults(**_get_evaluation_defaults(flags))
        run, training = parser.parse_args_into_dataclasses(argv[len(names) :])
        if not (run.train_file or run.clean_text or run.pretrain_text or run.task_files):
            raise ValueError("one of --train_file, --clean_text, --pretrain_text and --task_files is required")
    except ValueError as error:
        parser.error(str(error))
    for name in MERGED_OPTIONS:
        setattr(run, name, recipe.get(name, {}) | getattr(run, name))
    return run, training


def _get_evaluation_defaults(flags: Namespace) -> dict[str, Any]:
    """Return the defaults that depend on whether there are validation pairs."""
    if not (flags.validation_file or flags.validation_pairs):
        return {"eval_strategy": "no"}
    strategy = "epoch" if flags.eval_strategy == "no" else flags.eval_strategy
    return {
        "eval_strategy": strategy,
        "save_strategy": strategy,
        "save_steps": flags.eval_steps or flags.logging_steps,
        "load_best_model_at_end": flags.save_strategy != "no",
        "metric_for_best_model": flags.metric_for_best_model or "sentence_correction_f1",
    }
