"""The shipped model, over the real base."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest
import torch
import yaml
from safetensors.torch import load_file, save_file
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import cached_file

from modeling_craspell import DEFAULT_MODEL
from modeling_craspell.schema import LENGTH_KINDS
from modeling_craspell.training.recipe import RECIPES

pytestmark = pytest.mark.slow


def test_the_readme_example(default_pipeline):
    edit = {
        "start": 3,
        "end": 4,
        "original": "汽",
        "replacement": "气",
        "score": pytest.approx(1, abs=0.1),
        "kind": "sound",
        "alternatives": ANY,
    }
    assert default_pipeline("今天天汽很好") == [{"generated_text": "今天天气很好", "edits": [edit]}]


def test_correct_text_is_unchanged(default_pipeline, cases):
    texts = [case["text"] for case in cases if case["text"] == case["expected"]]
    assert [result["generated_text"] for result in default_pipeline(texts)] == texts


def test_nine_in_ten_cases_with_errors_are_corrected(default_pipeline, cases):
    errors = [case for case in cases if case["text"] != case["expected"]]
    results = default_pipeline([case["text"] for case in errors])
    assert {edit["kind"] for result in results for edit in result["edits"]} >= {"sound", "shape", *LENGTH_KINDS}
    is_correct = [result["generated_text"] == case["expected"] for result, case in zip(results, errors, strict=True)]
    assert sum(is_correct) >= 0.9 * len(errors)


def test_a_word_that_a_line_end_cuts_is_not_completed(default_pipeline):
    assert not default_pipeline("请大家在公共场所自觉遵守秩\n序，不要大声喧哗。", threshold=0.3)[0]["edits"]


def test_auto_classes_give_log_probabilities():
    model, tokenizer = AutoModel.from_pretrained(DEFAULT_MODEL), AutoTokenizer.from_pretrained(DEFAULT_MODEL)
    outputs = model(**tokenizer("今天天汽很好", return_tensors="pt"))
    assert tokenizer.convert_ids_to_tokens(outputs.logits[0, 1:-1].argmax(-1)) == list("今天天气很好")
    assert outputs.copy_probability[0, 1:-1].argmin() == 3


def test_config_has_the_settings_of_the_recipe():
    assert sum(path.stat().st_size for path in Path(DEFAULT_MODEL).iterdir()) <= 35_000_000
    recipe, config = yaml.safe_load((RECIPES / "default.yaml").read_bytes()), AutoConfig.from_pretrained(DEFAULT_MODEL)
    settings = recipe["config_overrides"] | recipe["decoding_overrides"]
    assert {name: getattr(config, name) for name in settings} == settings
    assert (config.delta_base, config.delta_base_revision) == (recipe["model_name_or_path"], recipe["model_revision"])


def test_a_delta_without_its_heads_is_refused(tmp_path):
    shutil.copytree(DEFAULT_MODEL, tmp_path, dirs_exist_ok=True)
    delta = load_file(Path(DEFAULT_MODEL) / "delta.safetensors")
    del delta["copy_gate.output.weight"]
    save_file(delta, tmp_path / "delta.safetensors")
    with pytest.raises(ValueError, match="copy_gate.output.weight"):
        AutoModel.from_pretrained(tmp_path)


def test_offline_error_gives_advice_and_a_local_base_works(tmp_path):
    def correct(**variables):
        empty = str(tmp_path / "empty")
        environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": empty, "HF_ASSETS_CACHE": empty} | variables
        command = [Path(sys.executable).with_name("craspell"), "correct"]
        return subprocess.run(command, input="天汽很好".encode(), env=environment, capture_output=True)

    rejected = correct(CRASPELL_BASE="")
    assert (rejected.returncode, rejected.stdout) == (2, b"")
    assert b"HF_ENDPOINT" in rejected.stderr
    assert b"CRASPELL_BASE" in rejected.stderr
    assert "镜像".encode() in rejected.stderr

    config = AutoConfig.from_pretrained(DEFAULT_MODEL)
    shutil.copy(cached_file(config.delta_base, "model.safetensors", revision=config.delta_base_revision), tmp_path)
    local = correct(CRASPELL_BASE=str(tmp_path))
    assert (local.stdout.decode(), local.stderr) == ("天气很好", b"")


def test_in_int8_a_text_gets_the_same_edits_in_any_batch(default_pipeline, cases):
    if default_pipeline.encoder_dtype != torch.int8:
        pytest.skip("this hardware does not run int8")
    texts = [case["text"] for case in cases]
    alone = [default_pipeline(text)[0]["generated_text"] for text in texts]
    assert alone == [result["generated_text"] for result in default_pipeline(texts)]
