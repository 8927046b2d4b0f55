"""Writes the model cards of trained and adapted models."""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from huggingface_hub import ModelCard, ModelCardData

from modeling_craspell import model_cards

from .arguments import RunArguments
from .trainers.base_trainer import CorrectionTrainer

_SCORE_SUFFIXES = ("_f1", "accuracy", "false_positive_rate")
_HYPERPARAMETERS = ("learning_rate", "lr_scheduler_type", "warmup_steps", "weight_decay", "bf16", "seed")


def write_model_card(
    run: RunArguments, trainer: CorrectionTrainer, pair_count: int, metrics: Mapping[str, float]
) -> None:
    """Files are named without their directories, since the card may be published."""
    args, state, config = trainer.args, trainer.state, trainer.model.config
    sources = [*run.train_file, *(run.clean_text | run.length_text), *run.pretrain_text, *run.task_files.values()]
    config_keys = [*run.config_overrides, *run.decoding_overrides]
    if getattr(args, "consistency_weight", None) is not None:
        config_keys.append("consistency_weight")
    settings = {
        "Model": f"`{type(trainer.model).__name__}`",
        "Base": _get_public_name(run.model_name_or_path),
        "Data": ", ".join(name if "://" in name else PurePath(name).name for name in sources),
        "Real pairs": pair_count,
        "Steps": state.global_step,
        "Selected step": state.best_global_step or state.global_step,
        "Total batch size": args.train_batch_size * args.gradient_accumulation_steps * args.world_size,
        "LoRA rank": run.lora_rank or "none",
        **{f"`{name}`": args.to_dict()[name] for name in _HYPERPARAMETERS},
        **{f"`{name}`": getattr(config, name) for name in config_keys},
    }
    scores = {name: f"{100 * value:.1f}" for name, value in metrics.items() if name.endswith(_SCORE_SUFFIXES)}
    cells = {name: str(value).replace("|", r"\|").replace("<", "&lt;") for name, value in settings.items()}
    _write_card("trained.md", Path(str(args.output_dir)), run.model_name_or_path, settings=cells, scores=scores)


def write_adapted_card(output_directory: Path, base: str | None, score_table: str) -> None:
    """`base` is `None` for the default model."""
    _write_card("adapted.md", output_directory, base, base_name=base and _get_public_name(base), table=score_table)


def _get_public_name(model_name: str) -> str:
    return Path(model_name).resolve().name if Path(model_name).is_dir() else model_name


def _write_card(template_name: str, output_directory: Path, base: str | None, **variables: Any) -> None:
    metadata = ModelCardData(
        language="zh",
        library_name="transformers",
        tags=["chinese-spelling-correction", "craspell"],
        base_model=None if base is None or Path(base).is_dir() else base,  # the Hub accepts only a repository id
    )
    template = Path(model_cards.__file__).with_name(template_name).read_text("utf-8")
    ModelCard.from_template(metadata, template_str=template, **variables).save(output_directory / "README.md")
