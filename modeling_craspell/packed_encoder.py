"""Runs BERT's layers on non-padding tokens only, and runs [MASK] slots over the keys and values of that pass."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.compiler import is_exporting
from torch.nn import functional
from transformers import BertModel
from transformers.models.bert.modeling_bert import BertLayer

IGNORE_INDEX = -100  # the label of [CLS], [SEP] and padding
# From (tokens, 3, heads, head size) queries, keys and values, and a dropout rate, to (tokens, hidden size).
Attention = Callable[[Tensor, float], Tensor]


def scatter_to_padded(values: Tensor, mask: Tensor) -> Tensor:
    """Put one of `values` at each true element of `mask`, and zeros elsewhere."""
    padded = values.new_zeros((*mask.shape, *values.shape[1:]))
    padded[mask] = values
    return padded


def get_character_masks(token_mask: Tensor) -> tuple[Tensor, Tensor]:
    """Return the masks of each row's characters and of its final [SEP]."""
    rank = token_mask.cumsum(1)
    is_end = token_mask & (rank == rank[:, -1:])
    return token_mask & (rank > 1) & ~is_end, is_end


class Packing:
    """Converts between a padded (batch, length, ...) tensor and the flat (tokens, ...) one of its unmasked elements."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask
        self.rows, self.columns = mask.nonzero(as_tuple=True)
        self.token_count = self.rows.shape[0]
        self.is_full = not is_exporting() and self.token_count == mask.numel()
        if not self.is_full:
            self._pack_indices = self.rows * mask.shape[1] + self.columns
            # Padding repeats a token, which is cheaper than zeroing it. Attention masks it.
            self._unpack_indices = (mask.flatten().cumsum(0) - 1).clamp(min=0)

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self.is_full else flat.index_select(0, self._pack_indices)

    def unpack(self, packed: Tensor) -> Tensor:
        flat = packed if self.is_full else packed.index_select(0, self._unpack_indices)
        return flat.unflatten(0, tuple(self.mask.shape))

    def split_into_blocks(self) -> list[Packing]:
        """Return the groups of consecutive rows that attention processes in one call.

        For inference on a CPU, each has rows of one length. Then attention needs no copies, and no padding, which
        would change the last bits of its sums. int8 layers amplify such changes into other edits near the threshold.
        """
        if self.is_full or not self.mask.is_cpu or torch.is_grad_enabled() or is_exporting():
            return [self]
        runs = groupby(self.mask.sum(1).tolist())
        return [Packing(self.mask.new_ones(len(list(rows)), length)) for length, rows in runs]


class EncoderOutput(NamedTuple):
    hidden_states: list[Tensor]  # the embeddings, then each layer's output, each (tokens, hidden size)
    packing: Packing
    blocks: list[Packing]
    key_values: list[list[Tensor]]  # for each layer and block, (rows, length, 2, heads, head size)

    @property
    def last_hidden_state(self) -> Tensor:
        return self.hidden_states[-1]


def encode_tokens(
    bert: BertModel,
    input_ids: Tensor,
    token_mask: Tensor,
    use_cache: bool = False,
    inputs_embeds: Tensor | None = None,
    token_type_ids: Tensor | None = None,
    position_ids: Tensor | None = None,
) -> EncoderOutput:
    """Encode the tokens where `token_mask` is true. With `use_cache`, keep the keys and values for `encode_slots`."""
    if input_ids.shape[1] > (limit := bert.config.max_position_embeddings):
        raise ValueError(
            f"`input_ids` must have at most {limit} tokens in a row, but got {input_ids.shape[1]}. "
            "The pipeline splits long text."
        )
    packing = Packing(token_mask)
    blocks, key_values = packing.split_into_blocks(), []

    def attend(projections: Tensor, dropout: float) -> Tensor:
        padded = [block.unpack(part) for block, part in zip(blocks, _split_by_block(projections, blocks), strict=True)]
        if use_cache:
            key_values.append([part[:, :, 1:] for part in padded])
        contexts = []
        for block, part in zip(blocks, padded, strict=True):
            mask = None if block.is_full else block.mask[:, None, None, :]
            contexts.append(block.pack(_compute_attention(part[:, :, 0], part[:, :, 1:], mask, dropout)))
        return _concatenate(contexts)

    inputs = {"input_ids": input_ids} if inputs_embeds is None else {"inputs_embeds": inputs_embeds}
    inputs["token_type_ids"] = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
    positions = packing.columns if position_ids is None else packing.pack(position_ids.expand_as(input_ids))
    hidden_states = [_embed(bert, positions, **{name: packing.pack(padded) for name, padded in inputs.items()})]
    for layer in bert.encoder.layer:
        hidden_states.append(_run_layer(layer, hidden_states[-1], attend))
    return EncoderOutput(hidden_states, packing, blocks, key_values)


def encode_slots(
    bert: BertModel,
    encoded: EncoderOutput,
    slot_mask: Tensor,
    mask_token_id: int,
    get_max_slot_count: Callable[[int], int] = lambda length: 0,
) -> Tensor:
    """Encode one slot for each true element of `slot_mask` (batch, length), in row-major order.

    A slot has the position of its token, and attends to itself and to all of the row but that token.

    Args:
        get_max_slot_count: Given a row's length, the count that its slots are padded to. If no row has more, a
            row's result does not depend on its batch.
    """
    block_masks = _split_by_block(encoded.packing.pack(slot_mask), encoded.blocks)
    plans = [
        (index, *_plan_slots(block, block.unpack(mask) & block.mask, get_max_slot_count))
        for index, (block, mask) in enumerate(zip(encoded.blocks, block_masks, strict=True))
        if is_exporting() or mask.any()
    ]
    slot_blocks = [slots for _, slots, _ in plans]

    def attend(text_key_values: list[Tensor], projections: Tensor, dropout: float) -> Tensor:
        contexts = []
        for (index, slots, mask), part in zip(plans, _split_by_block(projections, slot_blocks), strict=True):
            padded = slots.unpack(part)
            key_values = torch.cat([text_key_values[index], padded[:, :, 1:]], dim=1)
            contexts.append(slots.pack(_compute_attention(padded[:, :, 0], key_values, mask, dropout)))
        return _concatenate(contexts)

    positions = slot_mask.nonzero()[:, 1]
    hidden = _embed(bert, positions, input_ids=torch.full_like(positions, mask_token_id))
    for layer, key_values in zip(bert.encoder.layer, encoded.key_values, strict=True):
        hidden = _run_layer(layer, hidden, partial(attend, key_values))
    return hidden


def _plan_slots(block: Packing, slot_mask: Tensor, get_max_slot_count: Callable[[int], int]) -> tuple[Packing, Tensor]:
    """Return the packing of a block's slots, and their attention mask over the text and then the slots."""
    slot_counts, (row_count, length) = slot_mask.sum(1, keepdim=True), slot_mask.shape
    width = slot_counts.max().item()
    indices = torch.arange(max(width, get_max_slot_count(length)) if block.is_full else width, device=slot_mask.device)
    slots = Packing(indices < slot_counts)
    is_own_token = slots.unpack(slot_mask.nonzero()[:, 1])[..., None] == torch.arange(length, device=slot_mask.device)
    self_mask = (indices[:, None] == indices).expand(row_count, -1, -1)
    return slots, torch.cat([block.mask[:, None] & ~is_own_token, self_mask], dim=-1)[:, None]


def _split_by_block(packed: Tensor, blocks: Sequence[Packing]) -> Sequence[Tensor]:
    return [packed] if len(blocks) == 1 else packed.split([block.token_count for block in blocks])


def _concatenate(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _embed(bert: BertModel, positions: Tensor, **inputs: Tensor) -> Tensor:
    embedded = bert.embeddings(position_ids=positions[None], **{name: row[None] for name, row in inputs.items()})[0]
    return embedded.to(next(bert.encoder.parameters()).dtype)


def _run_layer(layer: nn.Module, hidden: Tensor, attend: Attention) -> Tensor:
    if not isinstance(layer, BertLayer):
        return layer(hidden, attend)  # an int8 layer
    attention = layer.attention.self
    projections = torch.stack([linear(hidden) for linear in (attention.query, attention.key, attention.value)], dim=1)
    dropout = attention.dropout.p if layer.training else 0.0
    context = attend(projections.unflatten(-1, (attention.num_attention_heads, -1)), dropout)
    hidden = layer.attention.output(context, hidden)
    return layer.output(layer.intermediate(hidden), hidden)


def _compute_attention(queries: Tensor, key_values: Tensor, mask: Tensor | None, dropout: float) -> Tensor:
    """Take (rows, length, heads, head size) `queries`, and return (rows, length, hidden size)."""
    query, key, value = (part.transpose(1, 2) for part in (queries, *key_values.unbind(2)))
    if query.is_cpu and query.requires_grad:
        # On a CPU, the fused kernel's backward pass is slower than that of plain products.
        scores = query * query.shape[-1] ** -0.5 @ key.mT
        if mask is not None:
            scores = scores.masked_fill(~mask, torch.finfo(scores.dtype).min)
        context = functional.dropout(scores.softmax(-1), dropout) @ value
    else:
        context = functional.scaled_dot_product_attention(query, key, value, mask, dropout)
    return context.transpose(1, 2).flatten(2)
