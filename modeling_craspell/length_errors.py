"""Missing, extra and transposed characters: their tags, the head that predicts them, and its features."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .candidates import LengthErrorPrediction
from .configuration_craspell import CRASpellConfig
from .lookup_tables import MAX_WORD_LENGTH, WORD_RADIUS, CRASpellWordModel
from .packed_encoder import scatter_to_padded
from .schema import Kind


class LengthError(NamedTuple):
    """It starts at the tagged token, so missing characters belong just before that token."""

    kind: Kind
    size: int  # the number of characters that are missing, extra, or in each of two transposed halves

    @property
    def span(self) -> int:
        """The number of source characters that its correction replaces."""
        return {"missing": 0, "extra": self.size, "order": 2 * self.size}[self.kind]

    @property
    def insertion_length(self) -> int:
        return self.size * (self.kind == "missing")

    def correct_prefix[Text: (str, list[int])](self, text: Text) -> Text:
        """Correct this error at the start of `text`. Missing characters are not inserted."""
        transposed = text[self.size : self.span] + text[: self.size] if self.kind == "order" else text[:0]
        return transposed + text[self.span :]


# A token's tag is an index into this, so the order is part of the checkpoint format.
LENGTH_ERRORS = (
    LengthError("extra", 0),  # no error
    *(LengthError("missing", size) for size in (1, 2)),
    *(LengthError("extra", size) for size in (1, 2, 3)),
    *(LengthError("order", size) for size in (1, 2)),
)
MAX_INSERTION_LENGTH = max(error.insertion_length for error in LENGTH_ERRORS)
_MAX_ERRORS_PER_ROW = 4

# A token's feature window has `WORD_RADIUS` tokens before it, and as many after the longest error that starts at it.
_WINDOW_SIZE = 2 * WORD_RADIUS + max(error.span for error in LENGTH_ERRORS)
_PREFIX, _SUFFIX = list(range(WORD_RADIUS)), list(range(WORD_RADIUS, _WINDOW_SIZE))
_CORRECTED = [_PREFIX + error.correct_prefix(_SUFFIX) for error in LENGTH_ERRORS if error.span]
# The window's columns: unchanged, under each correction, and on each side of an insertion. `_WINDOW_SIZE` is padding.
_VARIANTS = [
    columns + [_WINDOW_SIZE] * (_WINDOW_SIZE - len(columns))
    for columns in (_PREFIX + _SUFFIX, *_CORRECTED, _PREFIX, _SUFFIX)
]
_WORD_SIZES, _REPEAT_SIZES, _NEIGHBOR_OFFSETS = range(2, MAX_WORD_LENGTH + 1), (1, 2, 3), (-3, -2, 1, 2, 3)
_PMI_FEATURE_COUNT = len(_CORRECTED) + 1 + 2 * len(_WORD_SIZES)
_PMI_SCALE = 8
_FEATURE_COUNT = 2 * _PMI_FEATURE_COUNT + len(_REPEAT_SIZES) + len(_NEIGHBOR_OFFSETS)

_PRIOR_LOG_ODDS = -8.0  # an untrained head predicts no error, so its loss does not disturb the encoder
_CONVOLUTION_COUNT, _KERNEL_SIZE, _DROPOUT = 2, 3, 0.1
_HIDDEN_STATE_SCALE = 0.3  # the hidden states have far more dimensions than the features


def compute_length_features(input_ids: Tensor, token_mask: Tensor, word_model: CRASpellWordModel | None) -> Tensor:
    """Return (tokens, features): PMI gains and repeats. Their order is part of the checkpoint format."""
    padded = functional.pad(input_ids * token_mask, (WORD_RADIUS, len(_SUFFIX) - 1))
    windows = padded.unfold(1, _WINDOW_SIZE, 1)[token_mask]
    pmi = _compute_pmi_gains(windows, word_model) if word_model else windows.new_zeros(len(windows), _PMI_FEATURE_COUNT)
    repeats = [
        (windows[:, WORD_RADIUS - size : WORD_RADIUS] == windows[:, WORD_RADIUS : WORD_RADIUS + size]).all(1)
        for size in _REPEAT_SIZES
    ]
    matches = windows[:, [WORD_RADIUS + offset for offset in _NEIGHBOR_OFFSETS]] == windows[:, WORD_RADIUS, None]
    return torch.cat([(pmi / _PMI_SCALE).asinh(), pmi.sign(), torch.stack(repeats, 1), matches], 1)


def _compute_pmi_gains(windows: Tensor, word_model: CRASpellWordModel) -> Tensor:
    """The gain of each correction and of an insertion, then the PMI of the words that start or end at the token."""
    variants = functional.pad(windows, (0, 1))[:, _VARIANTS]
    unchanged, *corrected, prefix, suffix = word_model.score_segmentation(variants).unbind(1)
    gains = [total - unchanged for total in (*corrected, prefix + suffix)]
    words = (
        windows[:, start : start + size] for size in _WORD_SIZES for start in (WORD_RADIUS, WORD_RADIUS + 1 - size)
    )
    return torch.stack([*gains, *map(word_model.get_pmi, words)], 1)


class CRASpellLengthContext(nn.Module):
    """Convolutions over the hidden states and the features of a token's neighbors."""

    def __init__(self, config: CRASpellConfig) -> None:
        super().__init__()
        size = config.length_context_size
        # Checkpoints store the features' projection under the name `clues`.
        self.states, self.clues = nn.Linear(3 * config.hidden_size, size), nn.Linear(_FEATURE_COUNT, size)
        self.norms = nn.ModuleList(nn.LayerNorm(size) for _ in range(_CONVOLUTION_COUNT))
        self.convolutions = nn.ModuleList(nn.Linear(_KERNEL_SIZE * size, size) for _ in range(_CONVOLUTION_COUNT))
        self.output = nn.Sequential(nn.LayerNorm(size), nn.Linear(size, len(LENGTH_ERRORS) - 1))
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, states: Tensor, features: Tensor, token_mask: Tensor) -> Tensor:
        hidden = self.dropout(_HIDDEN_STATE_SCALE * self.states(states)) + self.clues(features)
        for norm, convolution in zip(self.norms, self.convolutions, strict=True):
            padded = functional.pad(scatter_to_padded(norm(hidden), token_mask), (0, 0, *[_KERNEL_SIZE // 2] * 2))
            neighbors = padded.unfold(1, _KERNEL_SIZE, 1)[token_mask].flatten(1)
            hidden = hidden + self.dropout(functional.gelu(convolution(neighbors)))
        return self.output(hidden)


class CRASpellLengthHead(nn.Module):
    """Tags each token with the length error that starts there, if any."""

    def __init__(self, config: CRASpellConfig) -> None:
        super().__init__()
        self.output = nn.Linear(config.hidden_size, len(LENGTH_ERRORS) - 1)
        self.context = CRASpellLengthContext(config) if config.length_context_size else None

    def select_states(self, hidden_states: Sequence[Tensor]) -> Tensor:
        """Concatenate the outputs of three evenly spaced layers, or, for a linear head, return the last."""
        if not self.context:
            return hidden_states[-1]
        layers = hidden_states[1:]
        return torch.cat([layers[(len(layers) * third - 1) // 3] for third in (1, 2, 3)], dim=1)

    def forward(
        self, states: Tensor, features: Tensor | None, token_mask: Tensor, bias: float | Sequence[float] = 0.0
    ) -> Tensor:
        """Return (tokens, `LENGTH_ERRORS`) log-probabilities. Only a head with `context` needs `features`."""
        states = states.to(self.output.weight.dtype)
        log_odds = self.output(states[:, -self.output.in_features :]).float()
        if self.context and features is not None:
            log_odds = log_odds + self.context(states, features.to(states.dtype), token_mask)
        return functional.pad(log_odds + _PRIOR_LOG_ODDS + log_odds.new_tensor(bias), (1, 0)).log_softmax(-1)


def select_length_errors(
    probabilities: Tensor, editable_mask: Tensor, min_probability: float
) -> list[LengthErrorPrediction]:
    """From (batch, length, tags) `probabilities`, return each row's likeliest errors within `editable_mask`."""
    is_allowed = torch.stack([_get_start_mask(error, editable_mask) for error in LENGTH_ERRORS[1:]], dim=-1)
    by_token = (probabilities[..., 1:] * is_allowed).max(-1)
    best = by_token.values.topk(min(_MAX_ERRORS_PER_ROW, editable_mask.shape[1]))
    is_likely = best.values > min_probability
    tags = 1 + by_token.indices.gather(1, best.indices)
    columns = (is_likely.nonzero()[:, 0], best.indices[is_likely], tags[is_likely], best.values[is_likely])
    return [LengthErrorPrediction(*fields) for fields in zip(*(column.tolist() for column in columns), strict=True)]


def _get_start_mask(error: LengthError, editable_mask: Tensor) -> Tensor:
    # The token before the error, its own tokens, and the token after it.
    window = functional.pad(editable_mask, (1, error.span)).unfold(1, error.span + 2, 1)
    # A deletion must leave a Han neighbor, or it could empty a line or a table cell.
    return window[..., 1:-1].all(-1) & (window[..., 0] | window[..., -1] | (error.kind == "order"))


def insert_masks(
    input_ids: Tensor, token_mask: Tensor, positions: Tensor, counts: Tensor, mask_token_id: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Insert `counts[i]` masks before `positions[i]` in row i. Return the ids, the token mask and the inserted mask."""
    columns = torch.arange(input_ids.shape[1] + MAX_INSERTION_LENGTH, device=input_ids.device)
    is_shifted = columns >= positions[:, None]
    is_inserted = is_shifted & (columns < (positions + counts)[:, None])
    indices = (columns - counts[:, None] * is_shifted).clamp(min=0)
    ids, mask = (functional.pad(part, (0, MAX_INSERTION_LENGTH)).gather(1, indices) for part in (input_ids, token_mask))
    return ids.masked_fill(is_inserted, mask_token_id), mask | is_inserted, is_inserted


def expand_insertions(
    error: LengthErrorPrediction, probabilities: Tensor, top_k: int
) -> Iterator[LengthErrorPrediction]:
    """Yield `error` with each of its `top_k` best insertions, given its masks' (masks, vocabulary) `probabilities`."""
    best = probabilities.topk(min(top_k, probabilities.shape[1]))
    masks = (zip(*mask, strict=True) for mask in zip(best.values.tolist(), best.indices.tolist(), strict=True))
    insertions = [tuple(zip(*tokens, strict=True)) for tokens in product(*masks)]
    for factors, token_ids in sorted(insertions, key=lambda insertion: -math.prod(insertion[0]))[:top_k]:
        yield error._replace(probability=error.probability * math.prod(factors), inserted_ids=token_ids)
