"""Builds the model that a run trains."""

from pathlib import Path
from typing import cast

import torch
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase

from modeling_craspell import MODEL_CLASSES, CorrectorPreTrainedModel, character_tokenizer
from modeling_craspell.delta_loading import compute_delta_digest
from modeling_craspell.modeling_corrector import BertCorrectorPreTrainedModel

from .arguments import CRASpellTrainingArguments, RunArguments
from .causal_base import build_causal_corrector
from .data.tasks import TaskHead, build_task_settings
from .lora import add_lora

_MODEL_TYPES = {"craspell": "craspell", "relm": "relm", "causal": "causal_corrector"}
_CAUSAL = _MODEL_TYPES["causal"]
# The output directory lacks an export's remote code, and each run sets its own tasks.
_NOT_INHERITED = ("auto_map", "custom_pipelines", "model_type", "architectures", "tasks")


def load_for_training(
    run: RunArguments, training: CRASpellTrainingArguments
) -> tuple[CorrectorPreTrainedModel, PreTrainedTokenizerBase]:
    """Return the model and its character tokenizer."""
    name, revision = run.model_name_or_path, run.model_revision
    settings, _ = PreTrainedConfig.get_config_dict(name, revision=revision)
    saved_type = settings.get("model_type", "bert")
    model_type = _MODEL_TYPES[run.method] if run.method else saved_type if saved_type in MODEL_CLASSES else "craspell"
    model_class = MODEL_CLASSES[model_type]
    _validate_options(run, model_type, saved_type)
    if model_type == _CAUSAL != saved_type:
        return build_causal_corrector(name, revision, run.config_overrides)

    tokenizer = character_tokenizer(AutoTokenizer.from_pretrained(name, revision=revision))
    settings = {key: value for key, value in settings.items() if key not in _NOT_INHERITED}
    config = model_class.config_class(**{**settings, "mask_token_id": tokenizer.mask_token_id, **run.config_overrides})
    if run.task_files:
        head: TaskHead = "cls" if model_type == "craspell" else "probe" if run.probe else "mlm"
        has_prompt = head == "mlm" and config.prompt_length > 0
        config.tasks = {task: build_task_settings(task, tokenizer, head, has_prompt) for task in run.task_files}
    model, info = cast(type[BertCorrectorPreTrainedModel], model_class).from_pretrained(
        name, config=config, revision=revision, dtype=torch.float32, output_loading_info=True
    )
    if run.probe:
        model.requires_grad_(False).task_heads.requires_grad_(True)
    elif run.lora_rank:
        model.config.delta_base = str(Path(name).resolve()) if Path(name).is_dir() else name
        model.config.delta_base_revision, model.config.delta_base_digest = revision, compute_delta_digest(name)
        add_lora(model, run.lora_rank, info["missing_keys"], torch.bfloat16 if training.bf16 else torch.float32)
    return model, tokenizer


def _validate_options(run: RunArguments, model_type: str, saved_type: str) -> None:
    is_plain_base = saved_type not in MODEL_CLASSES if model_type == _CAUSAL else saved_type == "bert"
    if saved_type != model_type and not is_plain_base:
        base = "a causal language model" if model_type == _CAUSAL else "a BERT"
        raise ValueError(f"{run.model_name_or_path} is a {saved_type} model, but must be {base} or a {model_type} one.")
    config_class = MODEL_CLASSES[model_type].config_class
    if unknown := {*run.config_overrides, *run.decoding_overrides} - set(config_class().to_dict()):
        raise ValueError(f"{config_class.__name__} has no setting {', '.join(sorted(unknown))}.")
    supported_types = dict.fromkeys(("fit_error_model", "build_word_model", "length_text"), ["craspell"])
    supported_types |= dict.fromkeys(("lora_rank", "task_files"), ["craspell", "relm"])
    for option, model_types in supported_types.items():
        if getattr(run, option) and model_type not in model_types:
            raise ValueError(f"--{option} requires --method {' or '.join(model_types)}, but the model is {model_type}.")
