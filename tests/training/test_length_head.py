"""The length head's features, its training examples, and fitting it over a frozen encoder."""

import json
import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from craspell_io.pairs import Pair
from modeling_craspell.delta_loading import OCR_TABLE_NAME, SUPPLEMENT_NAMES, compute_delta_digest
from modeling_craspell.length_errors import LENGTH_ERRORS, compute_length_features
from modeling_craspell.training import length_fitting
from modeling_craspell.training.data.length_examples import (
    TaggedRow,
    build_clean_row,
    find_valid_repeats,
    generate_tagged_rows,
)
from modeling_craspell.training.data.length_synthesis import LengthErrorSynthesizer
from modeling_craspell.training.tables.word_table import install_word_model
from tests.helpers import JOINED, PAIRS, run_training

GAINS, REPEATS = slice(0, 6), slice(24, 27)  # gains: deleting 1, 2 or 3, transposing 1 or 2, inserting


@pytest.fixture(scope="module")
def model(make_model, tokenizer):
    model = make_model(**JOINED, length_edits=True, length_context_size=8, length_bias=8)
    install_word_model(model, {"公园": 50, "天气": 50, "认真学习": 9, "好": 900}, tokenizer.get_vocab())
    return model


def train_delta(base, data_dir, directory, *flags):
    run_training(
        *("--model_name_or_path", base, "--data_dir", data_dir, "--train_file", "pairs.tsv.xz"),
        *("--output_dir", directory, "--lora_rank", 2, "--save_delta", "--max_steps", 1, *flags),
    )


@pytest.mark.parametrize(
    ("text", "position", "signs", "repeats"),
    [
        ("在园公里", 1, [0, 0, 0, 1, 0, 0], [0, 0, 0]),
        ("在公好园里", 2, [1, 0, 0, 1, 0, 0], [0, 0, 0]),
        ("学习认真", 0, [0, 0, 0, 0, 1, 0], [0, 0, 0]),
        ("在公园里", 2, [-1, -1, -1, -1, -1, -1], [0, 0, 0]),
        ("看书看书", 2, [0, 0, 0, 0, 0, 0], [0, 1, 0]),
    ],
)
def test_features_show_which_correction_forms_a_word(model, tokenizer, text, position, signs, repeats):
    ids = tokenizer(text, return_tensors="pt")["input_ids"]
    features = compute_length_features(ids, ids > 0, model.word_model)[1 + position]
    assert (features[GAINS].sign().tolist(), features[REPEATS].tolist()) == (signs, repeats)


@given(st.lists(st.text(st.sampled_from("公园天气好，"), min_size=1, max_size=12), min_size=2, max_size=4))
def test_length_errors_are_independent_of_the_batch(model, tokenizer, texts):
    def predict_errors(texts):
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        predictions = model.predict_candidates(
            batch["input_ids"], batch["attention_mask"], batch["input_ids"] > 4, 0.05, 1
        )
        return {(error.position, error.tag): score for error, score, _ in predictions.length_errors if error.row == 0}

    texts = ["在公园园里" + texts[0], *texts[1:]]
    expected = predict_errors(texts[:1])
    assert expected
    assert predict_errors(texts) == pytest.approx(expected, abs=1e-4)


def test_applying_the_tags_restores_the_target():
    target, rng = "我们高高兴兴地在公园里散步今天天气很好" * 5, random.Random(0)
    add_length_error = LengthErrorSynthesizer(["我们", "公园", "散步", "天气"], [target], rng)
    rows = list(
        generate_tagged_rows([Pair(target, target)] * 200, add_length_error, lambda text: Pair(text, text), rng)
    )
    for text, tags in rows:
        for position, tag in reversed(list(enumerate(tags))):
            text = (
                text[:position]
                + "." * LENGTH_ERRORS[tag].insertion_length
                + LENGTH_ERRORS[tag].correct_prefix(text[position:])
            )
        assert all(actual in (expected, ".") for actual, expected in zip(text, target, strict=True))
    assert {0, 3} <= {sum(map(bool, row.tags)) for row in rows}


def test_valid_repeats_are_complete_clauses_without_duplicates():
    lines = ["今天下雨了，我们几个人商量商量再说吧，不着急。", "我们几个人商量商量再说吧，不着急。", "没有重复。"]
    assert find_valid_repeats(lines, random.Random(0)) == ["我们几个人商量商量再说吧，"]


def test_fitted_head_detects_errors_and_changes_no_delta(bert_directory, data_dir, tokenizer, tmp_path, monkeypatch):
    base, child = tmp_path / "base", tmp_path / "child"
    train_delta(bert_directory, data_dir, base, "--config_overrides", json.dumps(JOINED))
    train_delta(base, data_dir, child, "--config_overrides", '{"length_edits": true}')
    digest, before = compute_delta_digest(base), AutoModel.from_pretrained(child).state_dict()

    monkeypatch.setattr(length_fitting, "_EPOCHS", 300)
    rows = [build_clean_row(target) for _, target in PAIRS]
    rows += [
        TaggedRow(
            text[:position] + text[position - 1 :],
            [LENGTH_ERRORS.index(("extra", 1)) * (i == position) for i in range(len(text) + 2)],
        )
        for _, text in PAIRS
        for position in range(1, 5)
    ]
    length_fitting.add_length_head(base, rows, torch.device("cpu"))

    ids = tokenizer("他在公园园里看书", return_tensors="pt")["input_ids"]
    [(error, *_)] = AutoModel.from_pretrained(base).predict_candidates(ids, ids > 0, ids > 4, 0.1, 1).length_errors
    assert (error.position, LENGTH_ERRORS[error.tag]) == (5, ("extra", 1))
    assert compute_delta_digest(base) == digest
    torch.testing.assert_close(AutoModel.from_pretrained(child).state_dict(), before)


def test_run_fits_the_head_and_next_run_removes_stale_supplements(bert_directory, data_dir, tmp_path):
    train_delta(bert_directory, data_dir, tmp_path, "--length_text", '{"clean.txt.xz": 300}')
    assert AutoModel.from_pretrained(tmp_path).length_head.context
    (tmp_path / OCR_TABLE_NAME).touch()
    train_delta(bert_directory, data_dir, tmp_path)
    assert not any((tmp_path / name).exists() for name in SUPPLEMENT_NAMES)
