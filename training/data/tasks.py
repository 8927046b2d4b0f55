"""The classification tasks of ReLM's multi-task experiments, and their templates."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

import torch
from datasets import Dataset
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedTokenizerBase

from craspell_io.pairs.records import read_records
from craspell_io.text_files import InputError

PROMPT_LENGTH = 3


TaskHead = Literal["mlm", "probe", "cls"]


class TaskSettings(TypedDict):
    """A task's entry in `config.tasks`. See `TaskHeads`."""

    label_words: list[list[int]]
    head: TaskHead
    prompt_length: int


class Task(NamedTuple):
    fields: tuple[str, ...]
    label_words: dict[str, str]


_NEWS_LABELS = "100 101 102 103 104 106 107 108 109 110 112 113 114 115 116"
_NEWS_WORDS = "故事 文化 娱乐 体育 金融 楼市 汽车 教育 科技 军事 旅行 世界 股票 农业 游戏"
TASKS = {
    "afqmc": Task(("sentence1", "sentence2"), {"0": "否", "1": "是"}),
    "tnews": Task(("sentence",), dict(zip(_NEWS_LABELS.split(), _NEWS_WORDS.split(), strict=True))),
}


def build_task_settings(
    name: str, tokenizer: PreTrainedTokenizerBase, head: TaskHead, has_prompt: bool
) -> TaskSettings:
    words = [tokenizer.encode(word, add_special_tokens=False) for word in TASKS[name].label_words.values()]
    if any(tokenizer.unk_token_id in word for word in words):
        raise ValueError(f"The vocabulary lacks some of the label words of the task {name!r}.")
    return {"label_words": words, "head": head, "prompt_length": PROMPT_LENGTH * has_prompt}


def read_task_dataset(name: str, source: Path | str) -> Dataset:
    """Return rows of `task`, `texts`, `answer` and `length`, from CLUE's JSON Lines."""
    fields, label_words = TASKS[name]
    labels = list(label_words)
    rows: list[dict[str, Any]] = []
    for line_number, record in read_records(source):
        texts = [record.get(field) for field in fields] if isinstance(record, dict) else [None]
        if not all(isinstance(text, str) for text in texts) or str(record.get("label")) not in labels:
            raise InputError(f"{source}:{line_number}: expected {', '.join(fields)} and a label of {', '.join(labels)}")
        rows.append({"task": name, "texts": texts, "answer": labels.index(str(record["label"]))})
    if not rows:
        raise InputError(f"{source}: has no rows")
    return Dataset.from_list([row | {"length": sum(map(len, row["texts"]))} for row in rows])


def collate_task(
    rows: Sequence[Mapping[str, Any]], tokenizer: PreTrainedTokenizerBase, settings: TaskSettings
) -> dict[str, Tensor]:
    """`[CLS] a [SEP] b [SEP]`, with b of token type 1; then the prompt and the masks, if the head has any."""
    masks = [] if settings["head"] == "cls" else [tokenizer.mask_token_id] * len(settings["label_words"][0])
    suffix = [tokenizer.pad_token_id] * settings["prompt_length"] + masks
    columns: dict[str, list[list[int]]] = {"input_ids": [], "token_type_ids": [], "is_prompt": [], "attention_mask": []}
    for row in rows:
        first, *rest = tokenizer(row["texts"])["input_ids"]
        second = rest[0][1:] if rest else []
        columns["input_ids"].append(first + second + suffix)
        columns["token_type_ids"].append([0] * len(first) + [1] * len(second) + [0] * len(suffix))
        columns["is_prompt"].append([0] * len(first + second) + [1] * settings["prompt_length"] + [0] * len(masks))
        columns["attention_mask"].append([1] * len(first + second + suffix))
    batch = {name: pad_sequence(list(map(torch.tensor, values)), batch_first=True) for name, values in columns.items()}
    return batch | {"answers": torch.tensor([row["answer"] for row in rows])}
