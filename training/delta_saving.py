"""Writes delta directories, in the format that `modeling_craspell.delta_loading` reads."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor


def save_tensors(tensors: Mapping[str, Tensor], path: Path, float_dtype: torch.dtype) -> None:
    """Store floating-point tensors as `float_dtype`, and int32 tensors as int16 where that is exact."""

    def narrow(tensor: Tensor) -> Tensor:
        if tensor.is_floating_point():
            return tensor.to(float_dtype)
        return tensor.short() if tensor.dtype == torch.int32 and tensor.short().int().equal(tensor) else tensor

    save_file({name: narrow(tensor.detach()) for name, tensor in tensors.items()}, path, metadata={"format": "pt"})
