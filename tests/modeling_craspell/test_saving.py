"""Saving pipelines, and loading deltas from a subfolder or a Hub repository."""

import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import save_file
from transformers import AutoModel, pipeline

import modeling_craspell
from modeling_craspell import delta_loading
from tests.helpers import FIXTURES, PAIRS

TEXT = PAIRS[0][0]
WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["modeling_craspell"] = None  # makes importing it fail
from transformers import pipeline
def load(directory):
    return pipeline("text2text", model=directory, trust_remote_code=True, dtype="float32")
first = load("saved")
first.save_pretrained("by_pipeline")
first.model.save_pretrained("by_model")
first.tokenizer.save_pretrained("by_model")
names = ("saved", "by_pipeline", "by_model", "export")
print(json.dumps([load(name)(sys.argv[1])[0]["generated_text"] for name in names]))
"""


@pytest.fixture(autouse=True)
def enter_checkpoint_directory(tmp_path, monkeypatch):
    shutil.unpack_archive(FIXTURES / "format_1.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)


def test_saved_pipeline_and_format_1_export_load_without_the_package(tmp_path):
    corrector = pipeline("text2text", model="full", dtype="float32")
    corrector.save_pretrained("saved")
    assert modeling_craspell.DEFAULT_MODEL not in (tmp_path / "saved/config.json").read_text()
    expected = corrector(TEXT)[0]["generated_text"]
    assert pipeline("text2text", model="saved", dtype="float32")(TEXT)[0]["generated_text"] == expected != TEXT

    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "home")}
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_THE_PACKAGE, TEXT], env=environment)
    assert json.loads(output) == [expected] * 4


def test_subfolder_selects_that_delta(tmp_path):
    shutil.copytree("lora_checkpoint", "delta/checkpoint-1")
    loaded = AutoModel.from_pretrained("delta", subfolder="checkpoint-1")
    torch.testing.assert_close(loaded.state_dict(), AutoModel.from_pretrained("lora_checkpoint").state_dict())


def test_delta_loads_by_repository_id(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    commit, repository = "a" * 40, tmp_path / "cache/models--owner--delta"
    shutil.copytree("delta", repository / "snapshots" / commit)
    loaded = AutoModel.from_pretrained("owner/delta", revision=commit, cache_dir="cache", local_files_only=True)
    torch.testing.assert_close(loaded.state_dict(), AutoModel.from_pretrained("delta").state_dict())


def test_hub_that_never_answers_gives_advice_in_two_languages(tmp_path, monkeypatch):
    shutil.rmtree("base")
    monkeypatch.setattr(delta_loading, "_HUB_TIMEOUT", 0.2)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(OSError, match="HF_ENDPOINT.*\n.*镜像") as raised:
            AutoModel.from_pretrained("delta", cache_dir=tmp_path / "cache")
    assert "did not answer" in str(raised.value.__cause__)


def test_delta_may_resize_a_table_of_its_base(tmp_path):
    base = AutoModel.from_pretrained("full")
    base.config.update({"delta_base": "full", "word_count": 2})
    base.config.save_pretrained("resized")
    tensors = {"word_model.keys": torch.tensor([7, 9]), "word_model.cohesions": torch.ones(2)}
    save_file(tensors | {"base_sample": delta_loading.get_base_sample(base)}, "resized/delta.safetensors")
    assert AutoModel.from_pretrained("resized").word_model.keys.tolist() == [7, 9]
