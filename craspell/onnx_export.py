"""Writes a model as one ONNX graph, traced from the same code that the pipeline runs."""

import logging
from pathlib import Path
from typing import Any

import torch
from onnxscript import opset18
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from craspell_io.text_files import InputError
from modeling_craspell import CorrectorPreTrainedModel
from modeling_craspell.schema import HAN
from modeling_craspell.text_utils import Script, get_canonical_form, is_in_script

op: Any = opset18  # its annotations omit the Python numbers and lists that it accepts


class CorrectionGraph(nn.Module):
    """Gives each token of simplified Chinese its best safe replacement, and that edit's score."""

    def __init__(self, model: CorrectorPreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        super().__init__()
        self.model = model
        tokens = [token or "" for token in tokenizer.convert_ids_to_tokens(list(range(model.config.vocab_size)))]
        indices: dict[str, int] = {}
        forms = (get_canonical_form(token, model.config.keep_pronouns) for token in tokens)
        self.canonical_ids = nn.Buffer(torch.tensor([indices.setdefault(form, len(indices)) for form in forms]))
        self.is_han = nn.Buffer(torch.tensor([bool(HAN.fullmatch(token)) for token in tokens]))
        self.is_simplified = nn.Buffer(self.is_han & torch.tensor([is_in_script(t, Script.SIMPLIFIED) for t in tokens]))

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        editable_mask = self.is_han[input_ids] & attention_mask.bool()
        predictions = self.model.predict_candidates(input_ids, attention_mask, editable_mask, length_edits=False)
        indices, token_ids = (predictions.rows, predictions.positions), predictions.token_ids
        differs = self.canonical_ids[token_ids] != self.canonical_ids[input_ids[indices]][:, None]
        best = (predictions.scores * (self.is_simplified[token_ids] & differs)).topk(1)
        replacement_ids = input_ids.index_put(indices, token_ids.gather(1, best.indices)[:, 0])
        scores = torch.zeros_like(input_ids, dtype=best.values.dtype).index_put(indices, best.values[:, 0])
        return replacement_ids, scores


def write_onnx(model: CorrectorPreTrainedModel, tokenizer: PreTrainedTokenizerBase, path: Path) -> None:
    if not getattr(model.config, "second_look", False):
        raise InputError("--onnx requires a model with `second_look=True`, such as the default one")
    for name in ("torch.onnx", "onnx_ir", "onnxscript"):  # they warn about operators that the graph does not use
        logging.getLogger(name).setLevel(logging.ERROR)
    example = tokenizer(["今天天汽很好", "我们名天去学校看书", "好"], padding=True, return_tensors="pt")
    shape = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    torch.onnx.export(
        CorrectionGraph(model, tokenizer).eval(),
        (example["input_ids"], example["attention_mask"]),
        path,
        input_names=["input_ids", "attention_mask"],
        output_names=["replacement_ids", "scores"],
        dynamic_shapes=(shape, shape),
        custom_translation_table=_TRANSLATIONS,
        external_data=False,
        verbose=False,
    )


def _sort_stably(values: Any, stable: bool = True, dim: int = -1, descending: bool = False) -> tuple[Any, Any]:
    """TopK breaks ties by index."""
    return op.TopK(values, op.Gather(op.Shape(values), [dim]), axis=dim, largest=descending)


def _search_sorted(keys: Any, values: Any) -> Any:
    """A binary search, unrolled. Past the last key, it gives any index that is past it."""
    count, index = keys.shape[0], op.Mul(values, 0)
    for bit in reversed(range(count.bit_length())):
        is_later = op.Less(op.Gather(keys, op.Min(op.Add(index, 2**bit - 1), count - 1)), values)
        index = op.Where(is_later, op.Add(index, 2**bit), index)
    return index


# What torch's exporter lacks.
_TRANSLATIONS: Any = {torch.ops.aten.sort.stable: _sort_stably, torch.ops.aten.searchsorted.Tensor: _search_sorted}
