"""Adds a length head to a finished delta directory. The encoder is frozen, so substitution edits do not change."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm
from transformers import AutoTokenizer, PreTrainedTokenizerBase, get_linear_schedule_with_warmup

from modeling_craspell import CRASpellConfig, CRASpellForCorrection
from modeling_craspell.delta_loading import LENGTH_HEAD_NAME
from modeling_craspell.length_errors import CRASpellLengthHead, compute_length_features
from modeling_craspell.packed_encoder import encode_tokens
from modeling_craspell.quantization import build_inference_model, get_fastest_dtype
from modeling_craspell.text_utils import split_into_batches

from .data.length_examples import TaggedRow
from .data.length_synthesis import CHARACTERS_PER_LENGTH_ERROR

_CONTEXT_SIZE = 104  # keeps the default model under 25 MB
_BATCH_TOKENS = 1024
_EPOCHS, _LEARNING_RATE, _WEIGHT_DECAY, _WARMUP_FRACTION = 5, 2e-3, 0.1, 0.05


class EncodedBatch(NamedTuple):
    states: Tensor
    features: Tensor
    token_mask: Tensor
    tags: Tensor


def add_length_head(delta_directory: Path, rows: Sequence[TaggedRow], device: torch.device) -> None:
    config = CRASpellConfig.from_pretrained(delta_directory)
    config.update({"length_edits": True, "length_context_size": config.length_context_size or _CONTEXT_SIZE})
    head = CRASpellLengthHead(config)
    # Joint training has a lower error rate than `rows`. With this bias the head learns the log-odds of that rate.
    error_rate = sum(tag > 0 for row in rows for tag in row.tags) / sum(len(row.text) for row in rows)
    bias = math.log(max(error_rate * CHARACTERS_PER_LENGTH_ERROR, 1))

    tokenizer = AutoTokenizer.from_pretrained(delta_directory)
    model = CRASpellForCorrection.from_pretrained(delta_directory).to(device)
    model = build_inference_model(model, get_fastest_dtype(device), tokenizer)  # the precision that users get
    fit_head(head, list(_encode_rows(model, tokenizer, head, rows)), bias)

    tensors = {name: tensor.half() for name, tensor in head.state_dict(prefix="length_head.").items()}
    save_file(tensors, delta_directory / LENGTH_HEAD_NAME, {"format": "pt"})
    config.save_pretrained(delta_directory)


@torch.no_grad()
def _encode_rows(
    model: CRASpellForCorrection,
    tokenizer: PreTrainedTokenizerBase,
    head: CRASpellLengthHead,
    rows: Sequence[TaggedRow],
) -> Iterator[EncodedBatch]:
    rows = sorted(rows, key=lambda row: -row.length)
    batches = list(split_into_batches(rows, [row.length for row in rows], _BATCH_TOKENS))
    for batch in tqdm(batches, "Encoding for the length head", disable=None):
        inputs = tokenizer([row.text for row in batch], padding=True, return_tensors="pt").to(model.device)
        input_ids, token_mask = inputs["input_ids"], inputs["attention_mask"].bool()
        states = head.select_states(encode_tokens(model.bert, input_ids, token_mask).hidden_states)
        features = compute_length_features(input_ids, token_mask, model.word_model)
        tags = torch.tensor([tag for row in batch for tag in (0, *row.tags)])  # [CLS] comes first
        yield EncodedBatch(states.half().cpu(), features.cpu(), token_mask.cpu(), tags)


def fit_head(head: CRASpellLengthHead, batches: Sequence[EncodedBatch], bias: float) -> None:
    order = torch.cat([torch.randperm(len(batches)) for _ in range(_EPOCHS)]).tolist()
    optimizer = torch.optim.AdamW(head.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, _WARMUP_FRACTION * len(order), len(order))
    for index in tqdm(order, "Fitting the length head", disable=None):
        states, features, token_mask, tags = batches[index]
        log_probs = head(states, features, token_mask, bias)
        (functional.nll_loss(log_probs, tags, reduction="sum") / _BATCH_TOKENS).backward()
        nn.utils.clip_grad_norm_(head.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
