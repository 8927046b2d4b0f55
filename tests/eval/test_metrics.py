import evaluate
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_craspell.eval import METRIC_MODULE
from modeling_craspell.eval.metrics import all_scores, bootstrap_scores, count_outcomes

# The SIGHAN 2015 tool's toy example, as truth and system, with letters for its characters.
TOY = [
    ({}, {}),
    ({3: "a", 26: "b", 35: "c"}, {3: "a", 25: "b", 35: "c"}),
    ({}, {}),
    ({15: "d"}, {15: "d"}),
    ({16: "e", 48: "f"}, {16: "e", 48: "g"}),
    ({49: "h"}, {}),
    ({}, {8: "i"}),
    ({45: "j"}, {45: "j"}),
    ({33: "k"}, {}),
    ({17: "l", 18: "m"}, {17: "l", 18: "m"}),
]
SOURCES = ["-" * 50] * len(TOY)
TARGETS, OUTPUTS = (["".join(row[side].get(i, "-") for i in range(50)) for row in TOY] for side in (0, 1))


@pytest.mark.parametrize(
    ("family", "precision", "recall"),
    [
        ("sighan_detection", 4 / 5, 4 / 7),
        ("sighan_correction", 3 / 4, 3 / 7),
        ("sentence_detection", 4 / 6, 4 / 7),
        ("sentence_correction", 3 / 6, 3 / 7),
        ("character_detection", 8 / 10, 8 / 11),
        ("character_correction", 7 / 10, 7 / 11),
        ("character_lenient_correction", 7 / 8, 7 / 11),
    ],
)
def test_the_official_test_vector(family, precision, recall):
    scores = all_scores(SOURCES, TARGETS, OUTPUTS)
    actual = [scores[f"{family}_{name}"] for name in ("precision", "recall", "f1")]
    assert actual == pytest.approx([precision, recall, 2 * precision * recall / (precision + recall)])


def test_evaluate_module_matches_all_scores():
    scores = evaluate.load(METRIC_MODULE).compute(sources=SOURCES, predictions=OUTPUTS, references=TARGETS)
    assert scores == all_scores(SOURCES, TARGETS, OUTPUTS)
    names = ("false_positive_rate", "sighan_detection_accuracy", "sighan_correction_accuracy")
    assert [scores[name] for name in names] == pytest.approx([1 / 3, 0.6, 0.5])


def test_zero_denominator_gives_zero():
    assert {score for name, score in all_scores(["甲"], ["甲"], ["甲"]).items() if "accuracy" not in name} == {0}


@given(st.text("ab", min_size=4, max_size=4), st.text("ab", min_size=4, max_size=4), st.text("ab", max_size=6))
def test_only_an_exact_output_is_a_true_positive(source, target, output):
    scores = all_scores([source], [target], [output])
    assert scores["sentence_correction_f1"] == (source != target == output)
    assert scores["false_positive_rate"] == (source == target != output)


def test_bootstrap_samples_spread_as_a_binomial():
    counts = count_outcomes(["a"] * 400, ["b"] * 400, ["a", "b"] * 200)
    recalls = bootstrap_scores(counts, 4000, np.random.default_rng(0))["sentence_correction_recall"]
    assert (recalls.mean(), recalls.std()) == pytest.approx((0.5, 0.025), abs=0.002)
