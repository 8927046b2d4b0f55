"""The error model's fitting, and the synthetic typos that are sampled from it."""

import random
from collections import Counter

import pytest
import torch

from craspell_io.pairs import Pair
from modeling_craspell.training.data.confusion_sets import ConfusionSets
from modeling_craspell.training.data.typo_synthesis import CHARACTERS_PER_TYPO, TypoSynthesizer, sample_rows
from modeling_craspell.training.tables import lexicon
from modeling_craspell.training.tables.error_fitting import count_typos, fit_error_table
from modeling_craspell.training.tables.pair_features import PairFeatures
from tests.helpers import PAIRS

REAL_PAIRS = [Pair(*pair) for pair in PAIRS]


def test_stroke_patterns_give_their_first_sequence(data_dir):
    assert lexicon.read_strokes(data_dir) == {"己": "515", "已": "515", "们": "32325"}


def test_fitted_model_is_a_distribution_that_favors_observed_typos(data_dir):
    torch.manual_seed(0)
    characters = "气汽习西明名园元己已在再步布书看"
    table = fit_error_table(REAL_PAIRS, PairFeatures(characters, Counter(characters), data_dir), 100)
    substitutions = {c.observed: c for c in table.iterate_confusions(-1000) if c.intended == "气"}
    assert sum(torch.tensor(substitution.log_prob).exp() for substitution in substitutions.values()) == pytest.approx(
        1, abs=1e-4
    )
    assert max(substitutions.values(), key=lambda substitution: substitution.log_prob).observed == "汽"
    assert (substitutions["汽"].kind, substitutions["看"].kind) == ("sound", "other")


def test_default_confusion_sets(error_table, tokenizer):
    vocabulary = tokenizer.get_vocab()
    sound, shape = ConfusionSets.from_table(error_table).convert_to_ids(vocabulary)
    assert vocabulary["汽"] in sound[vocabulary["气"]]
    assert vocabulary["氣"] not in sound[vocabulary["气"]]
    assert vocabulary["已"] in shape[vocabulary["己"]]


def test_synthetic_typos_keep_length_and_come_at_the_stated_rate(error_table, data_dir):
    add_typos = TypoSynthesizer(error_table, REAL_PAIRS, lexicon.read_homophone_groups(data_dir), random.Random(0))
    pairs = [add_typos("他今天在公园里看书，她明天去学校认真学习。" * 2) for _ in range(1000)]
    typos = count_typos(pairs)
    assert typos.total() / sum(len(pair.target) for pair in pairs) == pytest.approx(1 / CHARACTERS_PER_TYPO, rel=0.2)
    assert typos["园", "元"] > 0
    assert not any(set(typo) <= set("他她它") for typo in typos)


def test_rows_fill_the_budget_from_a_short_file():
    assert list(sample_rows(["天气很好", "", "abc"], 10, random.Random(0))) == ["天气很好"] * 3
    with pytest.raises(ValueError, match="no Chinese"):
        list(sample_rows(["abc"], 10, random.Random(0)))
