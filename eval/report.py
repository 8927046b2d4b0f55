"""Scores a corrector on sets of pairs and formats the scores."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from craspell_io.pairs import Pair
from modeling_craspell.schema import Correction

from .metrics import aggregate_scores, bootstrap_scores, count_outcomes

_BOOTSTRAP_SAMPLE_COUNT = 1000

Corrector = Callable[..., list[Correction]]  # a pipeline, called on a list of texts


class Result(NamedTuple):
    name: str
    pair_count: int
    skipped_count: int
    scores: dict[str, float]
    samples: dict[str, np.ndarray]

    def compute_interval(self, score: str) -> list[float]:
        """Return the 95% bootstrap interval."""
        return np.percentile(self.samples[score], [2.5, 97.5]).tolist()

    def to_dict(self) -> dict[str, object]:
        intervals = {score: self.compute_interval(score) for score in self.scores}
        counts = {"pairs": self.pair_count, "skipped": self.skipped_count}
        return {"file": self.name, **counts, "scores": self.scores, "intervals": intervals}


def is_aligned(pair: Pair) -> bool:
    return len(pair.source) == len(pair.target)


def predict_outputs(corrector: Corrector, pairs: Sequence[Pair]) -> list[str]:
    return [correction["generated_text"] for correction in corrector([pair.source for pair in pairs])]


def score_outputs(name: str, pairs: Sequence[Pair], outputs: Sequence[str], skipped_count: int = 0) -> Result:
    counts = count_outcomes([pair.source for pair in pairs], [pair.target for pair in pairs], outputs)
    scores = aggregate_scores(counts)
    rng = np.random.default_rng(counts.sum(0))  # reproducible, and independent between files
    return Result(name, len(pairs), skipped_count, scores, bootstrap_scores(counts, _BOOTSTRAP_SAMPLE_COUNT, rng))


def append_mean(results: Sequence[Result]) -> list[Result]:
    """Add the unweighted mean of several results."""
    if len(results) < 2:
        return list(results)
    scores = {name: float(np.mean([result.scores[name] for result in results])) for name in results[0].scores}
    samples = {name: np.mean([result.samples[name] for result in results], axis=0) for name in scores}
    return [
        *results,
        Result("mean", sum(r.pair_count for r in results), sum(r.skipped_count for r in results), scores, samples),
    ]


def format_table(results: Sequence[Result], family: str = "sentence_correction", heading: str = "file") -> str:
    """Format one line for each result, in percent."""
    columns = {column: f"{family}_{column.lower()}" for column in ("precision", "recall", "F1", "accuracy")}
    columns = {column: score for column, score in columns.items() if score in results[0].scores}
    columns["FPR"] = "false_positive_rate"
    width = max(len(heading), *(len(result.name) for result in results))
    headings = "".join(f"{column:>10}" for column in ("pairs", "skipped", *columns))
    lines = [f"{heading:{width}}{headings}  95% interval of F1"]
    for result in results:
        percentages = "".join(f"{100 * result.scores[score]:10.1f}" for score in columns.values())
        low, high = (100 * bound for bound in result.compute_interval(f"{family}_f1"))
        lines.append(
            f"{result.name:{width}}{result.pair_count:10}{result.skipped_count:10}{percentages}  {low:.1f}-{high:.1f}"
        )
    return "\n".join(lines)
