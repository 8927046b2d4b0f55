"""LoRA fine-tuning with peft. Its checkpoints are delta directories, which load without peft."""

import copy
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeGuard

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from safetensors.torch import load_file
from torch import Tensor, nn

from modeling_craspell.delta_loading import BASE_SAMPLE_KEY, DELTA_NAME, SUPPLEMENT_NAMES, get_base_sample
from modeling_craspell.modeling_corrector import BertCorrectorPreTrainedModel

from .delta_saving import save_tensors

_ADAPTER_NAME = "default"
_HEADS = ("copy_gate.", "generator.", "length_head.", "prompt.", "task_heads.")
_TABLES = ("error_model.", "ocr_error_model.", "word_model.")


def add_lora(
    model: BertCorrectorPreTrainedModel,
    rank: int,
    untrained_keys: Collection[str] = (),
    frozen_dtype: torch.dtype = torch.float32,
) -> None:
    """Freeze all but the heads and `untrained_keys`, and add float32 factors to the encoder's linear layers.

    Args:
        frozen_dtype: The dtype of the encoder's frozen weights. In autocast's dtype they need no cast at each step.
    """
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(name.startswith(_HEADS) or name in untrained_keys)
    encoder = model.bert.encoder
    frozen_parameters = list(encoder.parameters())
    # With `lora_alpha` equal to the rank the scale is 1, so a delta stores exactly the trained factors.
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules=["query", "key", "value", "dense"])
    inject_adapter_in_model(config, encoder, _ADAPTER_NAME)
    for parameter in frozen_parameters:
        parameter.data = parameter.data.to(frozen_dtype)
    for layer in encoder.modules():
        if isinstance(layer, LoraLayer):
            layer.cast_input_dtype_enabled = False  # autocast would only cast the input back
            # The recipes' learning rates assume this variance, which is three times peft's.
            factor = layer.lora_A[_ADAPTER_NAME].get_parameter("weight")
            nn.init.normal_(factor, std=factor.shape[1] ** -0.5)


def has_lora(model: nn.Module) -> TypeGuard[BertCorrectorPreTrainedModel]:
    return any(isinstance(module, LoraLayer) for module in model.modules())


def _get_delta_tensors(model: nn.Module) -> dict[str, Tensor]:
    """Return the trainable parameters and the tables, under the names that a delta stores."""
    tensors: dict[str, Tensor] = {
        name.removesuffix(f".{_ADAPTER_NAME}.weight"): parameter
        for name, parameter in model.named_parameters()
        if parameter.requires_grad
    }
    return tensors | {name: buffer for name, buffer in model.named_buffers() if name.startswith(_TABLES)}


def save_delta(model: BertCorrectorPreTrainedModel, directory: Path, dtype: torch.dtype = torch.float32) -> None:
    """Write the config and every tensor that the base, `config.delta_base`, does not supply."""
    if model.config.delta_base is None:
        raise ValueError("`config.delta_base` must name the checkpoint that the model was loaded from, but got None.")
    config = copy.deepcopy(model.config)
    config.architectures = [type(model).__name__]
    config.save_pretrained(directory)
    save_tensors(_get_delta_tensors(model) | {BASE_SAMPLE_KEY: get_base_sample(model)}, directory / DELTA_NAME, dtype)
    for name in SUPPLEMENT_NAMES:  # they belong to the delta that this one replaces
        (directory / name).unlink(missing_ok=True)


@torch.no_grad()
def restore_delta(model: nn.Module, directory: Path) -> None:
    """Load what `save_delta` wrote into a model that has LoRA layers, without merging."""
    stored, tensors = load_file(directory / DELTA_NAME), _get_delta_tensors(model)
    for name, tensor in tensors.items():
        if name not in stored or stored[name].shape != tensor.shape:
            raise ValueError(
                f"{directory} has no `{name}` of shape {tuple(tensor.shape)}: "
                "resume with the --lora_rank and the config that wrote it."
            )
        tensor.copy_(stored[name])


def build_merged_model[Model: BertCorrectorPreTrainedModel](model: Model) -> Model:
    """The base in memory may be rounded to bfloat16, so the factors are merged into a newly loaded one."""
    with TemporaryDirectory() as directory:
        save_delta(model, Path(directory))
        return type(model).from_pretrained(directory)
