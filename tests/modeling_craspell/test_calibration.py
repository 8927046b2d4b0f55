"""Scores that say how often an edit is right."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from modeling_craspell import CRASpellConfig
from modeling_craspell.candidates import calibrate_scores, scale_temperature
from tests.helpers import JOINED, PAIRS

TEXTS = [source for source, _ in PAIRS]


def test_a_temperature_of_two_takes_the_root_of_the_odds():
    assert [scale_temperature(p, 2) for p in (0, 0.1, 0.5, 81 / 82, 1, 1 + 1e-7)] == pytest.approx(
        [0, 0.25, 0.5, 0.9, 1, 1]
    )


@given(st.lists(st.floats(1e-4, 1), min_size=2, max_size=5), st.floats(1, 4))
def test_scores_keep_their_order_and_their_side_of_a_half(weights, temperature):
    probabilities = sorted((weight / sum(weights) for weight in weights[1:]), reverse=True)
    scores = calibrate_scores(torch.tensor([probabilities], dtype=torch.float64), temperature)[0].tolist()
    assert scores == pytest.approx(sorted(scores, reverse=True))
    assert sum(scores) <= 1 + 1e-9
    assert all((score - 0.5) * (p - 0.5) >= -1e-12 for score, p in zip(scores, probabilities, strict=True))
    assert scale_temperature(scores[0], 1 / temperature) == pytest.approx(probabilities[0])


@pytest.mark.parametrize("settings", [JOINED | {"edit_bias": 5}, {}])
def test_the_threshold_applies_to_the_calibrated_score(make_model, tokenizer, settings):
    def edits(temperature, threshold):
        model = make_model(**settings, score_temperature=temperature)
        corrector = pipeline("text2text", model=model, tokenizer=tokenizer, dtype="float32", threshold=threshold)
        return {
            (i, edit["start"]): edit["score"] for i, result in enumerate(corrector(TEXTS)) for edit in result["edits"]
        }

    plain, scores = edits(1, 0.1), edits(2, 0.25)
    assert scores and min(scores.values()) > 0.25
    assert scores.keys() <= plain.keys()
    assert max(scores.values()) == pytest.approx(scale_temperature(max(plain.values()), 2))


def test_a_temperature_must_be_positive():
    with pytest.raises(Exception, match="`score_temperature` must be above 0"):
        CRASpellConfig(score_temperature=0)
