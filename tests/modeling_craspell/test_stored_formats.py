"""Checkpoints written by commit f54018c (format 1) must give the outputs that they gave then."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, pipeline

import modeling_craspell
from tests.helpers import FIXTURES

EXPECTED = json.loads((FIXTURES / "format_1_outputs.json").read_bytes())


@pytest.fixture(autouse=True)
def enter_checkpoint_directory(tmp_path, monkeypatch):
    shutil.unpack_archive(FIXTURES / "format_1.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)  # the stored `delta_base` paths are relative


@pytest.mark.parametrize("name", EXPECTED)
def test_checkpoint_gives_pinned_logits(name):
    expected = EXPECTED[name]
    inputs = AutoTokenizer.from_pretrained(name)(expected["results"][0]["text"], return_tensors="pt")
    best = AutoModel.from_pretrained(name)(**inputs).logits[0, 1:-1].max(-1)
    assert best.indices.tolist() == expected["token_ids"]
    assert best.values.tolist() == pytest.approx(expected["log_probs"], abs=1e-3)


@pytest.mark.parametrize("name", EXPECTED)
def test_checkpoint_gives_pinned_edits(name):
    corrector = pipeline("text2text", model=name, dtype=torch.float32, device="cpu", trust_remote_code=name == "export")
    for expected in EXPECTED[name]["results"]:
        [result] = corrector(expected["text"])
        assert result["generated_text"] == expected["generated_text"]
        assert [edit["score"] for edit in result["edits"]] == pytest.approx(expected["scores"], abs=1e-3)


def test_packaged_delta_keeps_the_digest_that_lora_checkpoints_store():
    delta = Path(modeling_craspell.__file__).parent / "default/delta.safetensors"
    expected = "6e55ad09396437ed13d052dba9281d623ceaff76f0e6ffd7408a23792ee93fa4"
    assert hashlib.sha256(delta.read_bytes()).hexdigest() == expected
