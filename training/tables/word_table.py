"""Builds the word model from word lists, and from a user's text."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import torch

from modeling_craspell import CRASpellForCorrection
from modeling_craspell.lookup_tables import MAX_WORD_LENGTH, CRASpellWordModel, compute_word_keys
from modeling_craspell.schema import HAN

_HAN_RUN = re.compile(f"{HAN.pattern}+")
# Relative to a dictionary word's PMI. Medical queries gain up to 4, but above 3 web articles lose their gain.
_PHRASE_WEIGHT = 3


def install_word_model(model: CRASpellForCorrection, counts: Mapping[str, int], vocabulary: Mapping[str, int]) -> None:
    """Build the word model from `counts`, which also has the counts of single-character words."""
    total = sum(counts.values())

    words = (word for word in counts if 1 < len(word) <= MAX_WORD_LENGTH)
    _install_table(model, _index_by_key({word: _compute_pmi(word, counts, total) for word in words}, model, vocabulary))


def add_phrases(model: CRASpellForCorrection, texts: Iterable[str], vocabulary: Mapping[str, int]) -> None:
    """Add to the word model the runs of characters that recur in a user's correct `texts`."""
    runs = [run for text in texts for run in _HAN_RUN.findall(text)]
    sizes = range(1, MAX_WORD_LENGTH + 1)
    counts = Counter(run[i : i + size] for run in runs for size in sizes for i in range(len(run) - size + 1))
    total = max(sum(map(len, runs)), 1)

    phrases = (phrase for phrase, count in counts.items() if len(phrase) > 1 and count > 1)
    phrase_pmis = {phrase: _PHRASE_WEIGHT * _compute_pmi(phrase, counts, total) for phrase in phrases}
    word_model = model.word_model
    pmis = dict(zip(word_model.keys.tolist(), word_model.cohesions.tolist(), strict=True)) if word_model else {}
    for key, pmi in _index_by_key(phrase_pmis, model, vocabulary).items():
        if pmi > pmis.get(key, 0):
            pmis[key] = pmi
    if pmis:
        _install_table(model, pmis)


def _compute_pmi(word: str, counts: Mapping[str, int], total: int) -> float:
    word_log_prob, *character_log_probs = (math.log(counts.get(piece, 1) / total) for piece in (word, *word))
    return word_log_prob - sum(character_log_probs)


def _index_by_key(
    pmis: Mapping[str, float], model: CRASpellForCorrection, vocabulary: Mapping[str, int]
) -> dict[int, float]:
    """Skips the words that have a character outside `vocabulary`."""
    return {
        int(compute_word_keys(torch.tensor([vocabulary[c] for c in word]), model.config.vocab_size)): pmi
        for word, pmi in pmis.items()
        if all(character in vocabulary for character in word)
    }


def _install_table(model: CRASpellForCorrection, pmis: Mapping[int, float]) -> None:
    keys = sorted(pmis)
    model.config.word_count = len(keys)
    model.word_model = CRASpellWordModel(model.config)
    model.word_model.keys.copy_(torch.tensor(keys))
    model.word_model.cohesions.copy_(torch.tensor([pmis[key] for key in keys]))


def get_two_character_words(model: CRASpellForCorrection, vocabulary: Mapping[str, int]) -> list[str]:
    """Decode the word model's keys, which `compute_word_keys` computed."""
    tokens, base = {token_id + 1: token for token, token_id in vocabulary.items()}, model.config.vocab_size + 1
    keys = model.word_model.keys.tolist() if model.word_model else []
    return [tokens[key % base] + tokens[key // base] for key in keys if key < base**2]
