"""The candidates for a token, and the conversion of their probabilities to scores and decisions."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from .schema import Source

LOG_ZERO = -1e4  # finite, so that 0 · log 0 is never NaN, and representable in float16
_MIN_PLAUSIBLE_PROBABILITY = 0.002


def scale_temperature[P: (float, Tensor)](probability: P, temperature: float) -> P:
    """Divide the log-odds of `probability` by `temperature`. The reciprocal is the inverse."""
    positive, negative = ((part * (part > 0)) ** (1 / temperature) for part in (probability, 1 - probability))
    return positive / (positive + negative)


def calibrate_scores(probabilities: Tensor, temperature: float) -> Tensor:
    """Temperature-scale the best of (N, k) sorted `probabilities`. The others keep their fractions of the rest."""
    best = probabilities[:, :1]
    score = scale_temperature(best, temperature)
    return torch.cat([score, probabilities[:, 1:] * torch.where(best < 1, (1 - score) / (1 - best), 1)], dim=1)


class HintBatch(NamedTuple):
    """Proposed replacements for each token."""

    token_ids: Tensor  # (batch, length, hints), -1 where there is none. The last wins the spare candidate.
    log_priors: Tensor  # like `token_ids`
    is_forced: Tensor  # (batch, length)


class CandidateSet(NamedTuple):
    """The tokens that each of N source tokens may have been intended as, itself included."""

    ids: Tensor  # (N, candidates)
    log_prior: Tensor  # broadcasts to `ids`: log P(source | candidate), and 0 for the source token
    source_column: Tensor  # (N,)
    similarities: Tensor | None = None  # like `ids`. It is `None` if the set is the whole vocabulary.

    @classmethod
    def from_vocabulary(cls, source_ids: Tensor, vocab_size: int) -> Self:
        ids = torch.arange(vocab_size, device=source_ids.device).expand(len(source_ids), -1)
        return cls(ids, torch.zeros(1, 1, device=source_ids.device), source_ids)

    @property
    def is_vocabulary(self) -> bool:
        return self.similarities is None

    @property
    def is_source(self) -> Tensor:
        return torch.arange(self.ids.shape[1], device=self.ids.device) == self.source_column[:, None]

    def find_columns(self, token_ids: Tensor) -> tuple[Tensor, Tensor]:
        """Return the column of each of N `token_ids`, and whether it is among its row's candidates."""
        if self.is_vocabulary:
            return token_ids, torch.ones_like(token_ids, dtype=torch.bool)
        matches = (self.ids == token_ids[:, None]) & (self.log_prior > LOG_ZERO)
        return matches.byte().argmax(1), matches.any(1)

    def add_hints(self, token_ids: Tensor, log_priors: Tensor) -> Self:
        """Set the prior of each of N `token_ids` that is not -1. One that is absent replaces the last candidate."""
        assert self.similarities is not None
        columns, is_present = self.find_columns(token_ids)
        indices = torch.arange(self.ids.shape[1], device=self.ids.device)
        is_hint = (indices == columns.where(is_present, indices[-1])[:, None]) & (token_ids >= 0)[:, None]
        return self._replace(
            ids=torch.where(is_hint, token_ids[:, None], self.ids),
            log_prior=torch.where(is_hint, log_priors[:, None], self.log_prior),
            similarities=self.similarities.masked_fill(is_hint & ~is_present[:, None], 0),
        )

    def compute_logits(self, features: Tensor, output_layer: nn.Linear) -> Tensor:
        """Apply only the rows of `output_layer` that are some token's candidates."""
        if self.is_vocabulary:
            return output_layer(features).float()
        used_ids, columns = self.ids.unique(return_inverse=True)
        logits = functional.linear(features, output_layer.weight.index_select(0, used_ids), output_layer.bias[used_ids])
        return logits.gather(1, columns).float()

    def scatter_to_vocabulary(self, log_probs: Tensor, vocab_size: int) -> Tensor:
        if self.is_vocabulary:
            return log_probs
        return log_probs.new_full((len(log_probs), vocab_size), LOG_ZERO).scatter_reduce(1, self.ids, log_probs, "amax")


class LengthErrorPrediction(NamedTuple):
    row: int
    position: int
    tag: int  # an index into `LENGTH_ERRORS`
    probability: float
    inserted_ids: tuple[int, ...] = ()


class PredictionRequest(NamedTuple):
    """See `CorrectorPreTrainedModel.predict_candidates`."""

    input_ids: Tensor
    token_mask: Tensor
    editable_mask: Tensor
    min_probability: float  # a model may omit the positions where no replacement can have more
    top_k: int
    source: Source
    length_edits: bool
    hints: HintBatch | None


class CandidateScores(NamedTuple):
    """What a model computes for N detected positions."""

    position_mask: Tensor  # (batch, length), with N true elements
    candidates: CandidateSet
    log_probs: Tensor  # like `candidates.ids`
    length_errors: Sequence[LengthErrorPrediction] = ()


class DecisionRule(NamedTuple):
    """Turns probabilities into calibrated scores, and says which of them are high enough for an edit."""

    threshold: float | None  # `None` is argmax
    temperature: float

    @property
    def min_probability(self) -> float:
        """A candidate needs more than this. Under argmax it must beat the source token, which has at least ω."""
        return 0.5 if self.threshold is None else scale_temperature(self.threshold, 1 / self.temperature)

    def apply(self, scored: CandidateScores, top_k: int) -> Predictions:
        candidates, probabilities = scored.candidates, scored.log_probs.exp()
        source_column = candidates.source_column[:, None]
        keep_probabilities = probabilities.gather(1, source_column)
        best = probabilities.scatter(1, source_column, 0).topk(min(top_k, probabilities.shape[1]))
        scores = calibrate_scores(best.values, self.temperature)
        limit = scale_temperature(keep_probabilities, self.temperature) if self.threshold is None else self.threshold
        is_accepted = scores > limit
        similarities = torch.zeros_like(candidates.ids) if candidates.similarities is None else candidates.similarities
        rows, positions = scored.position_mask.nonzero(as_tuple=True)
        return Predictions(
            rows=rows,
            positions=positions,
            is_plausible=is_accepted[:, 0] | (best.values[:, 0] > _MIN_PLAUSIBLE_PROBABILITY),
            token_ids=candidates.ids.gather(1, best.indices).long(),
            scores=scores,
            is_accepted=is_accepted,
            similarities=similarities.gather(1, best.indices),
            length_errors=[
                (
                    error,
                    scale_temperature(error.probability, self.temperature),
                    error.probability > self.min_probability,
                )
                for error in scored.length_errors
            ],
        )


class Predictions(NamedTuple):
    """The best k replacements for each of N detected positions, best first."""

    rows: Tensor  # (N,)
    positions: Tensor  # (N,)
    is_plausible: Tensor  # (N,): whether an edit nearby could lift a candidate over the threshold
    token_ids: Tensor  # (N, k)
    scores: Tensor  # (N, k)
    is_accepted: Tensor  # (N, k): whether the score is high enough for an edit
    similarities: Tensor  # (N, k): indices into `KINDS_BY_SIMILARITY`
    length_errors: Sequence[tuple[LengthErrorPrediction, float, bool]]  # each with its score, and whether accepted
