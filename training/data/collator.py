"""Pads rows into batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from modeling_craspell.packed_encoder import IGNORE_INDEX

from .tasks import TaskSettings, collate_task

Batch = dict[str, Any]  # keyword arguments of a model's `forward`


class PairRow(TypedDict):
    source: str
    target: str  # as long as `source`
    labeled_positions: NotRequired[list[int]]  # by default, all of them
    length_tag: NotRequired[int]  # an index into `LENGTH_ERRORS`
    length_error_start: NotRequired[int]
    missing: NotRequired[str]  # the characters to insert at that position


@dataclass
class PairCollator:
    """Pads each `PairRow` into `input_ids`, `attention_mask` and `labels`.

    Rows with a length error also give `length_tags` and `inserted_ids`. Rows with a `task` are collated into `tasks`.
    """

    tokenizer: PreTrainedTokenizerBase
    tasks: Mapping[str, TaskSettings] | None = None  # as in the model's config

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        pair_rows = [row for row in rows if not row.get("task")]
        batch = self._collate_pairs(pair_rows) if pair_rows else {}
        for name, settings in (self.tasks or {}).items():
            if task_rows := [row for row in rows if row.get("task") == name]:
                batch.setdefault("tasks", {})[name] = collate_task(task_rows, self.tokenizer, settings)
        return batch

    def _collate_pairs(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        for row in rows:
            if len(row["source"]) != len(row["target"]):
                raise ValueError(f"`source` and `target` differ in length: {row['source']!r} and {row['target']!r}")
        labels = self._encode_labels([row["target"] for row in rows])
        for row_labels, row in zip(labels, rows, strict=True):
            if row.get("labeled_positions"):
                is_ignored = torch.ones_like(row_labels, dtype=torch.bool)
                is_ignored[torch.tensor(row["labeled_positions"]) + 1] = False  # [CLS] comes first
                row_labels[is_ignored] = IGNORE_INDEX
        batch = {**self.tokenizer([row["source"] for row in rows], padding=True, return_tensors="pt"), "labels": labels}
        if "length_tag" in rows[0]:
            starts, tags = torch.tensor([(row["length_error_start"] + 1, row["length_tag"]) for row in rows]).T[
                ..., None
            ]
            batch["length_tags"] = torch.zeros_like(labels).scatter(1, starts, tags)
            batch["inserted_ids"] = self._encode_labels([row["missing"] for row in rows])[:, 1:]
        return batch

    def _encode_labels(self, texts: list[str]) -> Tensor:
        encoded = self.tokenizer(texts, padding=True, return_special_tokens_mask=True, return_tensors="pt")
        return encoded["input_ids"].masked_fill(encoded["special_tokens_mask"].bool(), IGNORE_INDEX)
