"""`craspell export --onnx`, and the example that runs its result."""

import subprocess
import sys

import pytest
import torch

from craspell.cli import main
from craspell.loading import load_pipeline
from modeling_craspell.training.tables.word_table import install_word_model
from tests.helpers import JOINED, PAIRS, REPOSITORY

onnxruntime = pytest.importorskip("onnxruntime", reason="it has no build for Python 3.15")
TEXTS = [source for source, _ in PAIRS] + ["他[MASK]😀 公元abc", "abc", ""]


@pytest.fixture(scope="module")
def exported(make_model, tokenizer, tmp_path_factory):
    source, directory = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("onnx")
    model = make_model(**JOINED, edit_bias=6, threshold=0.5, word_weight=0.5, score_temperature=2.0)
    model.config.pair_biases = [[*tokenizer.convert_tokens_to_ids(["汽", "气"]), 3]]
    words = {"公园": 30, "天气": 20, "学校": 9, "明天": 5, "认真学习": 1, "的": 900}
    install_word_model(model, words, tokenizer.get_vocab())
    model.save_pretrained(source)
    tokenizer.save_pretrained(source)
    assert main(["export", str(directory), "--onnx", "--model", str(source)]) == 0
    return directory


@pytest.mark.parametrize("texts", [TEXTS, TEXTS[:1], ["abc"]])
def test_the_graph_gives_the_pipelines_edits_and_scores(exported, tokenizer, texts):
    inputs = dict(tokenizer(texts, padding=True, return_tensors="np"))
    replacement_ids, scores = onnxruntime.InferenceSession(exported / "model.onnx").run(None, inputs)
    results = load_pipeline(str(exported), dtype=torch.float32)(texts)
    for result, row_ids, row_scores in zip(results, replacement_ids[:, 1:], scores[:, 1:], strict=True):
        positions = (row_scores > 0.5).nonzero()[0].tolist()
        found = [
            (i, tokenizer.convert_ids_to_tokens(int(row_ids[i])), pytest.approx(row_scores[i], abs=1e-3))
            for i in positions
        ]
        assert [(edit["start"], edit["replacement"], edit["score"]) for edit in result["edits"]] == found


def test_the_example_prints_the_pipelines_text(exported):
    example = REPOSITORY / "docs/run_onnx.py"
    printed = subprocess.check_output([sys.executable, example, exported, *TEXTS], encoding="utf-8").splitlines()
    expected = [result["generated_text"] for result in load_pipeline(str(exported), dtype=torch.float32)(TEXTS)]
    assert printed == expected != TEXTS


def test_a_model_without_mask_rescoring_is_rejected(make_model, tokenizer, tmp_path, capsys):
    make_model().save_pretrained(tmp_path / "tagger")
    tokenizer.save_pretrained(tmp_path / "tagger")
    assert main(["export", str(tmp_path / "out"), "--onnx", "--model", str(tmp_path / "tagger")]) == 2
    assert "second_look=True" in capsys.readouterr().err
