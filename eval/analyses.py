"""Subsets, conventions and probes from the papers."""

import random
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from craspell_io.pairs import Pair
from modeling_craspell.schema import Edit, apply_edits

from .metrics import all_scores, find_changes
from .report import Corrector, Result, score_outputs

DISTANCES = range(1, 11)
THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
_BIN_STARTS = (0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97)


class ScoreBin(NamedTuple):
    edit_count: int
    mean_score: float
    precision: float


def select_multi_typo_subset(pairs: Sequence[Pair]) -> list[int]:
    """Return the indices of every pair with two or more typos, and of as many correct ones, sampled at random."""
    counts = [len(find_changes(*pair)) for pair in pairs]
    multi_typo = [i for i, count in enumerate(counts) if count >= 2]
    clean = [i for i, count in enumerate(counts) if count == 0]
    return sorted(multi_typo + random.Random(0).sample(clean, min(len(multi_typo), len(clean))))


def undo_particle_edits(source: str, output: str) -> str:
    """Undo edits to 地 and 得, as is the convention on SIGHAN13, which labels them poorly."""
    if len(source) != len(output):
        return output
    return "".join(old if new in "地得" else new for old, new in zip(source, output, strict=True))


def find_mistakes(pairs: Sequence[Pair], outputs: Sequence[str]) -> Iterator[dict[str, str]]:
    for (source, target), output in zip(pairs, outputs, strict=True):
        if output != target:
            kind = "false alarm" if source == target else "missed" if output == source else "wrong fix"
            if kind == "wrong fix" and find_changes(source, output).items() < find_changes(source, target).items():
                kind = "half fixed"
            yield {"kind": kind, "typed": source, "output": output, "correct": target}


def compute_threshold_curve(corrector: Corrector, pairs: Sequence[Pair]) -> dict[float, dict[str, float]]:
    """Return the scores at each threshold, from one run at the lowest."""
    sources, targets = [pair.source for pair in pairs], [pair.target for pair in pairs]
    edits = [correction["edits"] for correction in corrector(sources, threshold=THRESHOLDS[0])]

    def apply_threshold(threshold: float) -> list[str]:
        return [apply_edits(t, (e for e in es if e["score"] > threshold)) for t, es in zip(sources, edits, strict=True)]

    return {threshold: all_scores(sources, targets, apply_threshold(threshold)) for threshold in THRESHOLDS}


def compute_reliability(corrector: Corrector, pairs: Sequence[Pair]) -> list[ScoreBin]:
    """Return the precision of the edits in each range of scores, from one run at the lowest."""
    bins: dict[int, list[tuple[float, bool]]] = defaultdict(list)
    for pair, correction in zip(
        pairs, corrector([pair.source for pair in pairs], threshold=_BIN_STARTS[0]), strict=True
    ):
        for edit in correction["edits"]:
            is_correct = _keeps_length(edit) and pair.target[edit["start"] : edit["end"]] == edit["replacement"]
            bins[bisect_right(_BIN_STARTS, edit["score"])].append((edit["score"], is_correct))
    return [ScoreBin(len(edits), *map(fmean, zip(*edits, strict=True))) for _, edits in sorted(bins.items())]


def run_distance_probe(
    corrector: Corrector, pairs: Sequence[Pair], confusions: Mapping[str, Sequence[str]]
) -> dict[int, Result]:
    """Score with one more character corrupted at each distance from each typo. Distance 0 is the unchanged text.

    The corrupted characters are not scored. Length edits are ignored, since they would shift those positions.
    """
    rng, baseline = random.Random(0), _predict_substitutions(corrector, pairs)
    results = {0: score_outputs("0", pairs, baseline)}
    for distance in DISTANCES:
        injected = {i: _sample_noise(pair, distance, confusions, rng) for i, pair in enumerate(pairs)}
        noised = {
            i: Pair(_replace_characters(pairs[i].source, noise), pairs[i].target)
            for i, noise in injected.items()
            if noise
        }
        outputs = list(baseline)
        for i, output in zip(noised, _predict_substitutions(corrector, list(noised.values())), strict=True):
            outputs[i] = _replace_characters(output, {position: pairs[i].source[position] for position in injected[i]})
        results[distance] = score_outputs(str(distance), pairs, outputs)
    return results


def _predict_substitutions(corrector: Corrector, pairs: Sequence[Pair]) -> list[str]:
    sources = [pair.source for pair in pairs]
    return [
        apply_edits(text, [edit for edit in correction["edits"] if _keeps_length(edit)])
        for text, correction in zip(sources, corrector(sources), strict=True)
    ]


def _keeps_length(edit: Edit) -> bool:
    return len(edit["replacement"]) == edit["end"] - edit["start"]


def _sample_noise(
    pair: Pair, distance: int, confusions: Mapping[str, Sequence[str]], rng: random.Random
) -> dict[int, str]:
    typos, injected = find_changes(*pair), {}
    for typo in map(int, typos):
        sides = [i for i in (typo - distance, typo + distance) if 0 <= i < len(pair.source) and i not in typos]
        if sides := [i for i in sides if confusions.get(pair.source[i])]:
            position = rng.choice(sides)
            injected[position] = rng.choice(confusions[pair.source[position]])
    return injected


def _replace_characters(text: str, characters: Mapping[int, str]) -> str:
    return "".join(characters.get(position, character) for position, character in enumerate(text))
