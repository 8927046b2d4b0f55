"""The training driver: one run, from its arguments to a saved model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import torch
from huggingface_hub import HfApi
from transformers import PreTrainedTokenizerBase, PrinterCallback, TrainerCallback, set_seed
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR, HubStrategy

from craspell_io.pairs import Pair
from modeling_craspell import CausalLMForCorrection, CRASpellForCorrection, ReLMForCorrection
from modeling_craspell.schema import HAN

from .arguments import CRASpellTrainingArguments, RunArguments
from .checkpoints import find_last_checkpoint
from .data.pair_datasets import build_dataset
from .data.run_data import RunData, build_length_examples, build_train_dataset, read_confusion_sets, read_run_data
from .length_fitting import add_length_head
from .loading import load_for_training
from .lora import build_merged_model, has_lora, save_delta
from .model_card import write_model_card
from .tables.error_fitting import build_ocr_table, fit_error_table
from .tables.lexicon import read_word_counts
from .tables.pair_features import PairFeatures
from .tables.word_table import install_word_model
from .trainers.base_trainer import CorrectionTrainer
from .trainers.craspell_trainer import CRASpellTrainer
from .trainers.relm_trainers import CausalTrainer, ReLMTrainer


def train(
    run: RunArguments,
    training: CRASpellTrainingArguments,
    pairs: Sequence[Pair] = (),
    callbacks: Sequence[TrainerCallback] = (),
) -> CorrectionTrainer:
    """Train, evaluate, save and, with `push_to_hub`, upload.

    Args:
        pairs: Training pairs in addition to those of `run.train_file`.
        callbacks: Added to the trainer, which then prints no log to standard output.
    """
    if training.push_to_hub and run.save_delta and Path(run.model_name_or_path).is_dir():
        raise ValueError(
            "--push_to_hub with --save_delta requires a base on the Hub, but --model_name_or_path is the local "
            f"directory {run.model_name_or_path}. Without --save_delta the merged model is pushed."
        )
    if run.lora_rank and training.hub_strategy == HubStrategy.EVERY_SAVE:
        training.hub_strategy = HubStrategy.END  # `Trainer` would push a delta's config without its weights
    data = read_run_data(run, pairs)
    trainer = build_trainer(run, training, data, callbacks)
    checkpoint = training.resume_from_checkpoint
    output_directory = Path(str(training.output_dir))
    trainer.train(resume_from_checkpoint=find_last_checkpoint(output_directory) if checkpoint == "last" else checkpoint)

    metrics = trainer.evaluate() if data.validation_pairs else {}
    for name, dataset in data.task_test_datasets.items():
        metrics |= trainer.predict(dataset, metric_key_prefix=name).metrics or {}
    trainer.model.config.update(run.decoding_overrides)
    _save_result(run, trainer, output_directory)
    if training.should_save:
        if run.length_text:
            rows = build_length_examples(run, data, trainer.model, trainer.processing_class, training.seed)
            add_length_head(output_directory, rows, training.device)
        trainer.save_metrics("eval", metrics, combined=False)
        write_model_card(run, trainer, len(data.pairs), metrics)
        if training.push_to_hub:
            # `Trainer.push_to_hub` would first overwrite the result and its card.
            HfApi(token=training.hub_token).upload_folder(
                repo_id=str(trainer.hub_model_id),
                folder_path=output_directory,
                commit_message="End of training",
                revision=training.hub_revision,
                ignore_patterns=["_*", f"{PREFIX_CHECKPOINT_DIR}-*"],
            )
    return trainer


def build_trainer(
    run: RunArguments, training: CRASpellTrainingArguments, data: RunData, callbacks: Sequence[TrainerCallback] = ()
) -> CorrectionTrainer:
    set_seed(training.seed)
    model, tokenizer = load_for_training(run, training)
    if isinstance(model, CRASpellForCorrection):
        _install_tables(run, data, model, tokenizer)
    confusions = read_confusion_sets(run, tokenizer)
    eval_dataset = build_dataset(data.validation_pairs, model.config.row_length) if data.validation_pairs else None
    options: dict[str, Any] = {
        "processing_class": tokenizer,
        "train_dataset": build_train_dataset(run, data, model, tokenizer, confusions, training.seed),
        "eval_dataset": eval_dataset,
        "callbacks": list(callbacks),
    }
    trainer: CorrectionTrainer
    if isinstance(model, CRASpellForCorrection):
        trainer = CRASpellTrainer(model, training, confusions=confusions, **options)
    elif isinstance(model, ReLMForCorrection):
        trainer = ReLMTrainer(model, training, **options)
    else:
        trainer = CausalTrainer(cast(CausalLMForCorrection, model), training, **options)
    if callbacks:
        trainer.remove_callback(PrinterCallback)
    return trainer


def _install_tables(
    run: RunArguments, data: RunData, model: CRASpellForCorrection, tokenizer: PreTrainedTokenizerBase
) -> None:
    vocabulary, data_dir = tokenizer.get_vocab(), Path(run.data_dir)
    if run.fit_error_model:
        frequencies = Counter("".join(line for name in run.clean_text for line in data.lines_by_file[name]))
        frequencies.update("".join(pair.target for pair in data.pairs))
        features = PairFeatures("".join(sorted(filter(HAN.fullmatch, vocabulary))), frequencies, data_dir)
        fit_error_table(data.pairs, features, model.config.error_model_candidates).install(model, vocabulary)
        build_ocr_table(features).install_for_ocr(model, vocabulary)
    if run.build_word_model:
        install_word_model(model, read_word_counts(data_dir), vocabulary)


def _save_result(run: RunArguments, trainer: CorrectionTrainer, output_directory: Path) -> None:
    if not has_lora(trainer.model):
        trainer.save_model(_internal_call=True)  # does not push, since the card and the scores are not yet written
    elif trainer.args.should_save:
        if run.save_delta:
            save_delta(trainer.model, output_directory, torch.float16)
        else:
            build_merged_model(trainer.model).save_pretrained(output_directory)
        trainer.processing_class.save_pretrained(output_directory)
    trainer.save_state()
