"""Compares the default recipe's training throughput with full fine-tuning in float32, on the same loss and batches.

python -m benchmarks.training --data_dir DATA
"""

import argparse
import random
import statistics
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments
from transformers.utils import logging

from modeling_craspell.training.arguments import has_fast_bf16, parse_arguments
from modeling_craspell.training.data.run_data import read_run_data
from modeling_craspell.training.run import build_trainer


class StepTimerCallback(TrainerCallback):
    def __init__(self) -> None:
        self.samples: list[tuple[float, int]] = []  # each step's end time and cumulative token count

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: object) -> None:
        if torch.accelerator.is_available():
            torch.accelerator.synchronize()
        self.samples.append((time.perf_counter(), state.num_input_tokens_seen))


def measure_throughput(data_dir: Path, step_count: int, batch_size: int, *flags: str) -> float:
    """Return the median of tokens per second over the steps after the first, which is a warm-up."""
    timer = StepTimerCallback()
    with TemporaryDirectory() as directory:
        argv = ["default.yaml", "--data_dir", str(data_dir), "--output_dir", directory, "--save_strategy", "no"]
        argv += ["--per_device_train_batch_size", str(batch_size), "--disable_tqdm", "true", "--pair_repeats", "1"]
        argv += ["--clean_text", "{}", "--length_text", "{}", "--fit_error_model", "no", "--build_word_model", "no"]
        run, training = parse_arguments([*argv, *flags])
        training.include_num_input_tokens_seen = "non_padding"  # the flag accepts only Booleans
        data = read_run_data(run)
        data = data._replace(pairs=random.Random(0).sample(data.pairs, (step_count + 1) * batch_size))
        build_trainer(run, training, data, [timer]).train()
    return statistics.median(
        (after - before) / (end - start) for (start, before), (end, after) in pairwise(timer.samples)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the default recipe's throughput with full fine-tuning.")
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--rows", type=int, default=16, help="the batch size")
    arguments = parser.parse_args()
    logging.set_verbosity_error()
    logging.disable_progress_bar()

    common = (arguments.data_dir, arguments.steps, arguments.rows)
    full = measure_throughput(*common, "--lora_rank", "0", "--save_delta", "false", "--bf16", "false")
    recipe = measure_throughput(*common, "--bf16", str(has_fast_bf16()))
    print(f"full fine-tuning in float32{full:8.0f} tokens/s")
    print(f"the default recipe         {recipe:8.0f} tokens/s{recipe / full:8.2f}x, bfloat16: {has_fast_bf16()}")


if __name__ == "__main__":
    main()
