"""The scores as a module for `evaluate.load`."""

from collections.abc import Sequence

import datasets
import evaluate

from modeling_craspell.eval.metrics import all_scores

_INPUTS = """
Args:
    sources: The sentences to correct.
    predictions: The corrector's outputs.
    references: The target sentences.
"""


class Csc(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="Chinese spelling correction: character-level, sentence-level and official SIGHAN scores.",
            citation="",
            inputs_description=_INPUTS,
            features=datasets.Features(
                {name: datasets.Value("string") for name in ("sources", "predictions", "references")}
            ),
        )

    def _compute(self, **columns: Sequence[str]) -> dict[str, float]:
        return all_scores(*(list(columns[name]) for name in ("sources", "references", "predictions")))
