from collections import Counter

import pytest
import torch

from modeling_craspell import CRASpellConfig
from modeling_craspell.modeling_craspell import CRASpellNoiseHead

PLAIN, TYPO, SOUND, SHAPE, ANY = 10, 11, 20, 30, 40


def sample_noise(typos, rows=4000, length=30, sets=True, **settings):
    """Noise `rows` copies of one sentence, with [CLS] and [SEP] at its ends."""
    head = CRASpellNoiseHead(CRASpellConfig(**settings))
    head.set_confusions({PLAIN: [SOUND]} if sets else {}, {PLAIN: [SHAPE]} if sets else {}, [ANY])
    ids, labels = torch.full((2, rows, length), PLAIN)
    ids[:, typos] = TYPO
    labels[:, [0, -1]] = -100
    torch.manual_seed(0)
    noised = head(ids, labels)
    return noised, noised != ids


def test_each_typo_gets_one_replacement_spread_evenly_within_five_positions():
    _, changed = sample_noise([15])
    assert (changed.sum(1) == 1).all()
    fractions = changed.float().mean(0)
    assert fractions.nonzero()[:, 0].tolist() == [10, 11, 12, 13, 14, 16, 17, 18, 19, 20]
    assert fractions[fractions > 0].tolist() == pytest.approx([0.1] * 10, abs=0.02)


def test_replacements_are_70_15_15():
    noised, changed = sample_noise([15])
    counts = Counter(noised[changed].tolist())
    assert [counts[token] / 4000 for token in (SOUND, SHAPE, ANY)] == pytest.approx([0.7, 0.15, 0.15], abs=0.02)


@pytest.mark.parametrize(("typos", "count"), [([], 0), ([10, 15], 0), ([5, 20], 2), ([3, 4, 20], 1)])
def test_only_a_typo_alone_in_its_window_gets_noise(typos, count):
    assert (sample_noise(typos, rows=200)[1].sum(1) == count).all()


def test_special_tokens_are_spared():
    assert sample_noise([1], rows=200, length=5)[1].any(0).tolist() == [False, False, True, True, False]


def test_a_character_without_candidates_stays():
    assert sample_noise([15], sets=False)[1].sum() / 4000 == pytest.approx(0.15, abs=0.02)


def test_random_positions_cover_the_whole_sentence():
    _, changed = sample_noise([15], noise_anywhere=True)
    assert (changed.sum(1) == 1).all()
    assert changed.any(0).nonzero()[:, 0].tolist() == [i for i in range(1, 29) if i != 15]


def test_sentence_rate():
    assert sample_noise([15], noise_sentence_rate=0.25)[1].sum() / 4000 == pytest.approx(0.25, abs=0.02)


def test_missing_confusion_sets_are_an_error_and_not_silence():
    with pytest.raises(RuntimeError, match="set_confusions"):
        CRASpellNoiseHead(CRASpellConfig())(torch.tensor([[1]]), torch.tensor([[2]]))
