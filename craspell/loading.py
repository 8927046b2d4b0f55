"""Loads a model for the commands. Importing this imports torch."""

import re
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.utils import enable_progress_bars
from safetensors import SafetensorError
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedTokenizerBase
from transformers.utils import logging

from craspell_io.text_files import InputError
from modeling_craspell import DEFAULT_MODEL, MODEL_CLASSES, TASK, CorrectorPreTrainedModel, CRASpellPipeline

_REPOSITORY_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


def load_model(name: str | None) -> tuple[CorrectorPreTrainedModel, PreTrainedTokenizerBase]:
    """Load a model and its tokenizer with the installed code, never with a repository's own."""
    name = name or DEFAULT_MODEL
    if not (Path(name).is_dir() or _REPOSITORY_ID.fullmatch(name)):
        raise InputError(f"--model {name}: there is no such directory")
    logging.disable_progress_bar()
    enable_progress_bars()  # the line above also disables those of downloads
    model_type = PreTrainedConfig.get_config_dict(name)[0].get("model_type")
    if model_type not in MODEL_CLASSES:
        raise InputError(f"{name} is not a CRASpell model: its `model_type` is {model_type!r}")
    try:
        model = MODEL_CLASSES[model_type].from_pretrained(name)
    except SafetensorError as error:
        raise InputError(
            f"{name}: a weights file is truncated or is a Git LFS pointer ({error}); "
            "download it again, or run git lfs pull"
        ) from error
    return model, AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def load_pipeline(
    name: str | None, device: str | torch.device | None = None, dtype: str | torch.dtype = "auto", **options: Any
) -> CRASpellPipeline:
    if device is not None:
        try:
            torch.empty(0, device=device)
        except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each, by the kind of device
            raise InputError(
                f"--device must be an available device, such as cpu or cuda:0, but got {device}"
            ) from error
    return CRASpellPipeline(*load_model(name), task=TASK, device=device, dtype=dtype, **options)
