"""Estimates P(observed | intended): for typing from real typos, and for OCR from visual similarity."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor, nn

from craspell_io.pairs import Pair
from modeling_craspell.candidates import LOG_ZERO
from modeling_craspell.lookup_tables import SHAPE, SOUND
from modeling_craspell.text_utils import Script, is_in_script

from .error_table import ErrorTable
from .pair_features import PairFeatures

NETWORK_PSEUDOCOUNT = 12  # the network's distribution for a character has the weight of this many observed typos
SHAPE_FRACTION = 0.06  # few typing errors are visual
OCR_CANDIDATES = 144
_STEP_COUNT, _BATCH_SIZE, _CHUNK_SIZE = 600, 48, 512

# The weights of the features in the logit of a visual error.
_TYPING_SHAPE_WEIGHTS = {"stroke_similarity": 12, "look_alike": 2, "shared_component": 2, "observed_frequency": 3}
_OCR_WEIGHTS = _TYPING_SHAPE_WEIGHTS | {"stroke_similarity": 9}  # OCR confuses less similar characters than people do
_OCR_GLYPH_WEIGHTS = {
    "glyph_similarity": 7.5,
    "stroke_similarity": 4.5,
    "shared_component": 1,
    "observed_frequency": 3.5,
}

Features = Mapping[str, Tensor]
# Maps a chunk's intended indices, its features and the mask to normalize over, to P(observed | intended).
Estimator = Callable[[Tensor, Features, Tensor], Tensor]


def count_typos(pairs: Iterable[Pair]) -> Counter[tuple[str, str]]:
    """Count each (intended, observed)."""
    columns = (column for pair in pairs for column in zip(pair.target, pair.source, strict=True))
    return Counter((intended, observed) for intended, observed in columns if intended != observed)


def fit_error_table(pairs: Iterable[Pair], features: PairFeatures, candidate_count: int) -> ErrorTable:
    counts = features.build_matrix(count_typos(pairs))
    if not counts.any():
        raise ValueError("--fit_error_model requires pairs with typos, but the training pairs have none.")
    network = _fit_network(features, counts, _get_script_mask(features, Script.SIMPLIFIED))

    def estimate(intended: Tensor, chunk: Features, support: Tensor) -> Tensor:
        observed_counts = counts[features.simplified[intended]][:, features.simplified]
        prior = _normalize(network(_stack_features(chunk))[..., 0].exp(), support)
        typing = _normalize(observed_counts + NETWORK_PSEUDOCOUNT * prior, support)
        return (1 - SHAPE_FRACTION) * typing + SHAPE_FRACTION * _apply_softmax(chunk, _TYPING_SHAPE_WEIGHTS, support)

    return _build_table(features, estimate, candidate_count)


def build_ocr_table(
    features: PairFeatures, glyphs: Tensor | None = None, candidate_count: int = OCR_CANDIDATES
) -> ErrorTable:
    """OCR errors depend on shape alone, so this needs no pairs. `glyphs`, from `embed_glyphs`, improves the table."""

    def estimate(intended: Tensor, chunk: Features, support: Tensor) -> Tensor:
        if glyphs is None:
            return _apply_softmax(chunk, _OCR_WEIGHTS, support)
        return _apply_softmax({**chunk, "glyph_similarity": glyphs[intended] @ glyphs.T}, _OCR_GLYPH_WEIGHTS, support)

    return _build_table(features, estimate, candidate_count)


@torch.no_grad()
def _build_table(features: PairFeatures, estimate: Estimator, candidate_count: int) -> ErrorTable:
    """Keep the `candidate_count` likeliest intended characters for each observed one."""
    character_count = len(features.characters)
    simplified, traditional = (_get_script_mask(features, script) for script in (Script.SIMPLIFIED, Script.TRADITIONAL))
    log_probs, kinds = [], []
    for intended in torch.arange(character_count).split(_CHUNK_SIZE):
        chunk, is_other = features(intended), _get_off_diagonal_mask(intended, character_count)
        # Each script is normalized separately, so that neither takes probability from the other.
        support = torch.where(simplified[intended, None], simplified, traditional) & is_other
        is_same_script = (simplified[intended, None] & simplified) | (traditional[intended, None] & traditional)
        log_probs.append(estimate(intended, chunk, support).log().masked_fill(~(is_same_script & is_other), LOG_ZERO))
        kinds.append(_classify_pairs(chunk))
    by_observed, kinds_by_observed = torch.cat(log_probs).T, torch.cat(kinds).T

    # Frequency has half its weight, since the language model can still select a rare character.
    best = (by_observed + features.log_frequency / 2).topk(min(candidate_count, character_count)).indices
    best_log_probs = by_observed.gather(1, best)
    columns = ((best + 1) * (best_log_probs > LOG_ZERO), best_log_probs, kinds_by_observed.gather(1, best))
    return ErrorTable(features.characters, *(nn.functional.pad(column, (0, 0, 1, 0)) for column in columns))


def _get_script_mask(features: PairFeatures, script: Script) -> Tensor:
    return torch.tensor([is_in_script(character, script) for character in features.characters])


def _fit_network(features: PairFeatures, counts: Tensor, simplified: Tensor) -> nn.Module:
    intended = counts.sum(1).nonzero()[:, 0]
    inputs = _stack_features(features(intended))[:, simplified]
    is_other = _get_off_diagonal_mask(intended, len(counts))[:, simplified]
    # The counts already model the frequent pairs. The square root makes the network fit the rare ones too.
    targets = counts[intended][:, simplified].sqrt()
    network = nn.Sequential(nn.Linear(inputs.shape[-1], 16), nn.Tanh(), nn.Linear(16, 1))
    optimizer = torch.optim.AdamW(network.parameters(), lr=0.03)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.02, _STEP_COUNT)
    for _ in range(_STEP_COUNT):
        rows = torch.randint(len(intended), (_BATCH_SIZE,))
        log_probs = network(inputs[rows])[..., 0].masked_fill(~is_other[rows], LOG_ZERO).log_softmax(-1)
        optimizer.zero_grad()
        (-(targets[rows] * log_probs).sum() / _BATCH_SIZE).backward()
        optimizer.step()
        schedule.step()
    return network


def _get_off_diagonal_mask(intended: Tensor, character_count: int) -> Tensor:
    return intended[:, None] != torch.arange(character_count)


def _stack_features(features: Features) -> Tensor:
    return torch.stack(list(features.values()), dim=-1)


def _normalize(weights: Tensor, support: Tensor) -> Tensor:
    return weights / (weights * support).sum(1, keepdim=True)


def _apply_softmax(features: Features, weights: Mapping[str, float], support: Tensor) -> Tensor:
    return _normalize(torch.stack([weight * features[name] for name, weight in weights.items()]).sum(0).exp(), support)


def _classify_pairs(features: Features) -> Tensor:
    """Return each pair's index into `KINDS_BY_SIMILARITY`."""
    is_homophone = features["fuzzy_pinyin"] > 0
    is_visual = (features["stroke_similarity"] >= 0.6) | (features["look_alike"] + features["shared_component"] > 0)
    is_near_homophone = (features["pinyin_similarity"] >= 0.6) & ~is_visual
    return (SOUND * (is_homophone | is_near_homophone) + SHAPE * is_visual).byte()
