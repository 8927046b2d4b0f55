"""`craspell adapt`, on a tiny model."""

import random
from itertools import product
from pathlib import Path

import pytest
import torch

from craspell.cli import main
from craspell.loading import load_pipeline
from craspell_io.pairs import Pair
from modeling_craspell.eval.report import predict_outputs, score_outputs
from modeling_craspell.training import adaptation
from modeling_craspell.training.adaptation import AdaptationExamples, AdaptationInputs, adapt_model, build_examples
from modeling_craspell.training.tables.word_table import add_phrases, get_two_character_words, install_word_model
from tests.helpers import JOINED, PAIRS

LINES = [
    "".join(parts)
    for parts in product(("他", "我们", "她"), ("今天", "明天"), ("在公园", "去学校", "在家里"), ("看书", "散步"))
]


def test_nothing_held_out_is_trained_on(make_model, tokenizer):
    pairs = [Pair(line.replace("天", "汽"), line) for line in LINES]
    inputs = AdaptationInputs(LINES * 2, pairs)
    train_pairs, test_sets, phrase_texts, _ = build_examples(inputs, make_model(**JOINED), tokenizer, 60)
    held_out = {pair.target for test_set in test_sets.values() for pair in test_set}
    assert [len(test_set) for test_set in test_sets.values()] == [4, 4]
    assert held_out.isdisjoint(pair.target for pair in train_pairs)
    assert held_out.isdisjoint(phrase_texts)
    assert any(pair.source != pair.target for pair in train_pairs if pair not in pairs)


def test_words_are_read_back_from_the_model(make_model, tokenizer):
    model = make_model(**JOINED)
    install_word_model(model, {"公园": 3, "天气": 2, "认真学习": 1}, tokenizer.get_vocab())
    assert sorted(get_two_character_words(model, tokenizer.get_vocab())) == ["公园", "天气"]


def test_recurring_phrases_join_the_words_and_favor_their_spelling(make_model, tokenizer):
    model, vocabulary = make_model(**JOINED), tokenizer.get_vocab()
    install_word_model(model, {"天气": 2}, vocabulary)
    add_phrases(model, ["在公园", "公园，里", "学校", "园里", "𠮷鑫鑫鑫"], vocabulary)
    assert sorted(get_two_character_words(model, vocabulary)) == ["公园", "天气"]
    ids = tokenizer("去公元", return_tensors="pt")["input_ids"]
    gains = model.word_model(ids, ids == vocabulary["元"], torch.tensor([[vocabulary["园"], vocabulary["校"]]]))
    assert gains[0, 0] > gains[0, 1] == 0


def test_the_command_writes_a_model_and_reports(
    make_model, tokenizer, tiny_model_directory, tmp_path, monkeypatch, capsys
):
    with_words = make_model(**JOINED, edit_bias=5, threshold=0.02)
    install_word_model(with_words, {"天气": 2}, tokenizer.get_vocab())
    with_words.save_pretrained(tiny_model_directory)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.md").write_bytes("\n\n".join(LINES).encode("utf-16"))
    (tmp_path / "pairs.tsv").write_bytes("\n".join(map("\t".join, PAIRS)).encode())
    (tmp_path / "terms.txt").write_bytes("公园\n认真学习\n".encode())
    command = ["adapt", "text.md", "--pairs", "pairs.tsv", "--terms", "terms.txt"]
    command += ["-o", "out", "--model", tiny_model_directory]
    assert main(command) == 0
    report = capsys.readouterr().out
    assert (report.count(": before"), report.count(": after")) == (3, 3)
    assert report.split()[:2] == ["test", "set"]
    assert report.strip() in (tmp_path / "out/README.md").read_text("utf-8")

    before, after = (load_pipeline(name).model for name in (tiny_model_directory, "out"))
    assert {"天气", "公园"} <= set(get_two_character_words(after, tokenizer.get_vocab()))
    assert after.config.edit_bias == before.config.edit_bias == 5
    assert not torch.equal(*(model.bert.encoder.layer[0].output.dense.weight for model in (before, after)))
    assert main(command) == 2
    assert "already exists" in capsys.readouterr().err


def test_training_stops_when_the_time_limit_is_reached(tiny_model_directory, tmp_path):
    fractions, examples = [], AdaptationExamples([Pair(*pair) for pair in PAIRS] * 50, {})
    adapt_model(tiny_model_directory, examples, tmp_path / "out", 1e-9, fractions.append)
    assert fractions == [1]


def test_adapting_raises_f1_on_unseen_sentences(make_model, tokenizer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(adaptation, "_LEARNING_RATE", 5e-3)  # the default suits a model 24 times as wide
    clauses = [clause for clause in LINES if "园" in clause]
    pairs = [Pair(f"{a}，{b}".replace("园", "元", 1), f"{a}，{b}") for a, b in product(clauses, LINES)]
    random.Random(0).shuffle(pairs)
    train_pairs, test_pairs = pairs[40:200], pairs[:20] + [Pair(target, target) for _, target in pairs[20:40]]
    Path("train.tsv").write_bytes("\n".join(map("\t".join, train_pairs)).encode())
    make_model(**JOINED).save_pretrained("base")
    tokenizer.save_pretrained("base")
    assert main(["adapt", "--pairs", "train.tsv", "--model", "base", "-o", "adapted"]) == 0

    before, after = (
        score_outputs(name, test_pairs, predict_outputs(load_pipeline(name), test_pairs)).scores
        for name in ("base", "adapted")
    )
    assert before["sentence_correction_f1"] < 0.1
    assert after["sentence_correction_f1"] > 0.9
    assert after["false_positive_rate"] == 0


@pytest.mark.parametrize(("paths", "cause"), [([], "give files"), (["few.txt"], "at least 20"), (["no.txt"], "no.txt")])
def test_insufficient_input_is_rejected(tiny_model_directory, tmp_path, monkeypatch, capsys, paths, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "few.txt").write_bytes("天气很好。\n".encode() * 50)
    assert main(["adapt", *paths, "-o", "out", "--model", tiny_model_directory]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.glob("out/*"))
