"""The model's two tables, which are fitted and not trained: the error model and the word model."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .candidates import LOG_ZERO, CandidateSet
from .configuration_craspell import CRASpellConfig
from .schema import Kind

SOUND, SHAPE = 1, 2  # the bits of a pair's similarity
KINDS_BY_SIMILARITY: tuple[tuple[Kind, ...], ...] = (("other",), ("sound",), ("shape",), ("sound", "shape"))
MAX_WORD_LENGTH = 4
WORD_RADIUS = MAX_WORD_LENGTH - 1


class CRASpellErrorModel(nn.Module):
    """A sparse table of P(observed | intended): for each observed character, the likeliest intended ones.

    Row 0 is empty, and serves every token that has no row of its own.
    """

    def __init__(self, config: CRASpellConfig, candidate_count: int) -> None:
        super().__init__()
        shape = (config.error_model_characters + 1, candidate_count)
        self.row_of_token = nn.Buffer(torch.zeros(config.vocab_size, dtype=torch.int32))
        self.candidate_rows = nn.Buffer(torch.zeros(shape, dtype=torch.int32))
        self.token_of_row = nn.Buffer(torch.zeros(shape[0], dtype=torch.int32))
        self.log_probs = nn.Buffer(torch.zeros(shape))
        self.kinds = nn.Buffer(torch.zeros(shape, dtype=torch.uint8))

    def forward(self, observed_ids: Tensor, sound_only: bool = False) -> CandidateSet:
        rows = self.row_of_token[observed_ids].long()
        candidate_rows, similarities = self.candidate_rows[rows].long(), self.kinds[rows].long()
        is_excluded = candidate_rows == 0
        if sound_only:
            is_excluded |= similarities & SOUND == 0
        return CandidateSet(
            ids=torch.cat([observed_ids[:, None], self.token_of_row[candidate_rows]], dim=1),
            log_prior=functional.pad(self.log_probs[rows].float().masked_fill(is_excluded, LOG_ZERO), (1, 0)),
            source_column=torch.zeros_like(observed_ids),
            similarities=functional.pad(similarities, (1, 0)),
        )


def compute_word_keys(token_ids: Tensor, vocab_size: int) -> Tensor:
    """Return one integer for each word along the last dimension."""
    powers = (vocab_size + 1) ** torch.arange(token_ids.shape[-1], device=token_ids.device)
    return ((token_ids + 1) * powers).sum(-1)


class CRASpellWordModel(nn.Module):
    """A sorted table of words. The stored `cohesions` are their PMI: log P(word) − Σ log P(character)."""

    def __init__(self, config: CRASpellConfig) -> None:
        super().__init__()
        self.vocab_size = config.vocab_size
        self.keys = nn.Buffer(torch.zeros(config.word_count, dtype=torch.int64))
        self.cohesions = nn.Buffer(torch.zeros(config.word_count))

    def forward(self, input_ids: Tensor, position_mask: Tensor, replacement_ids: Tensor) -> Tensor:
        """Return the PMI that the text around each of N positions gains from each of its (N, k) `replacement_ids`."""
        windows = functional.pad(input_ids, (WORD_RADIUS, WORD_RADIUS)).unfold(1, 2 * WORD_RADIUS + 1, 1)
        texts = windows[position_mask][:, None].repeat(1, 1 + replacement_ids.shape[1], 1)
        texts[:, 1:, WORD_RADIUS] = replacement_ids
        totals = self.score_segmentation(texts)
        return totals[:, 1:] - totals[:, :1]

    def score_segmentation(self, texts: Tensor) -> Tensor:
        """Return the maximum total PMI of words that do not overlap, along the last dimension."""
        words = {size: self.get_pmi(texts.unfold(-1, size, 1)) for size in range(2, MAX_WORD_LENGTH + 1)}
        best = [torch.zeros(texts.shape[:-1], device=texts.device)]
        for end in range(1, texts.shape[-1] + 1):
            totals = [best[end - size] + words[size][..., end - size] for size in words if size <= end]
            best.append(torch.stack([best[-1], *totals]).amax(0))
        return best[-1]

    def get_pmi(self, token_ids: Tensor) -> Tensor:
        """Return the PMI of each word along the last dimension, or 0 if it is not in the table."""
        keys = compute_word_keys(token_ids, self.vocab_size)
        indices = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        return self.cohesions[indices].float() * (self.keys[indices] == keys)
