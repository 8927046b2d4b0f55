import io
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from huggingface_hub import HfApi
from transformers import pipeline

from craspell.cli import main

SOURCE = "第一行：今天天汽很好。\r\n\r\nABC 123\t医生建意他每天散步半个小时。"
TARGET = "第一行：今天天气很好。\r\n\r\nABC 123\t医生建议他每天散步半个小时。"

WITHOUT_THE_PACKAGE = """
import json, sys
sys.modules["modeling_craspell"] = sys.modules["craspell"] = None  # makes importing them fail
from transformers import AutoModel, pipeline
assert type(AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True)).__name__ == "CRASpellForCorrection"
print(json.dumps(pipeline("text2text", model=sys.argv[1], trust_remote_code=True)(sys.argv[2])))
"""


@pytest.mark.slow
def test_text_and_threshold(capsys):
    assert main(["correct", "--text", "今天天汽很好"]) == 0
    assert main(["correct", "--text", "今天天汽很好", "--threshold", "1"]) == 0
    assert capsys.readouterr().out == "今天天气很好\n今天天汽很好\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_files_and_standard_input_keep_every_other_byte(
    use_default_pipeline, monkeypatch, capsysbinary, tmp_path, encoding
):
    (tmp_path / "in.txt").write_bytes(SOURCE.encode(encoding))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(SOURCE.encode(encoding))))
    assert main(["correct", str(tmp_path / "in.txt"), "-"]) == 0
    assert capsysbinary.readouterr().out == 2 * TARGET.encode(encoding)
    assert (tmp_path / "in.txt").read_bytes() == SOURCE.encode(encoding)


def test_evaluate(use_default_pipeline, capsys, tmp_path):
    path = tmp_path / "pairs.tsv"
    path.write_bytes("今天天汽很好\t今天天气很好\n我们回家\t他们回家\n你好\t你好\n你好\t你好吗\n".encode())
    assert main(["evaluate", str(path), str(path)]) == 0
    _, first, _, mean = (line.split() for line in capsys.readouterr().out.splitlines())
    assert first[1:7] == ["3", "1", "100.0", "50.0", "66.7", "0.0"]
    assert mean[:7] == ["mean", "6", "2", *first[3:7]]


def test_failures_are_one_line(bert_directory, capsys):
    for argv, message in (
        (["correct", "absent.txt"], "absent.txt"),
        (["correct", "a.txt", "--text", "好"], "not both"),
        (["correct", "--text", "好", "--model", str(bert_directory)], "not a CRASpell model"),
        (["export", str(bert_directory)], "not an empty directory"),
    ):
        assert main(argv) == 2
        [line] = [line for line in capsys.readouterr().err.splitlines() if "skipped" not in line]
        assert message in line


def test_export_works_where_the_package_cannot_be_imported(default_pipeline, tmp_path, capsys):
    directory = tmp_path / "export"
    assert main(["export", str(directory)]) == 0
    assert "delta.safetensors" not in {path.name for path in directory.iterdir()}
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "home")}
    command = [sys.executable, "-c", WITHOUT_THE_PACKAGE, directory, SOURCE]
    finished = subprocess.run(command, env=environment, cwd=tmp_path, stdout=subprocess.PIPE, check=True)
    [exported], [installed] = json.loads(finished.stdout), default_pipeline(SOURCE)
    assert exported["generated_text"] == TARGET
    scores = ([edit["score"] for edit in result["edits"]] for result in (exported, installed))
    assert next(scores) == pytest.approx(next(scores), abs=0.005)

    assert main(["correct", "--model", str(directory), "--text", "今天天汽很好"]) == 0
    assert capsys.readouterr().out == "今天天气很好\n"


def test_push_uploads_the_whole_export_privately(tiny_model_directory, monkeypatch, tmp_path):
    calls = {}
    monkeypatch.setattr(
        HfApi, "create_repo", lambda _, name, **kw: calls.update(kw) or SimpleNamespace(repo_id=f"me/{name}")
    )
    monkeypatch.setattr(HfApi, "upload_folder", lambda _, **kw: calls.update(kw))
    assert main(["export", str(tmp_path / "out"), "--model", tiny_model_directory, "--push", "mine"]) == 0
    assert (calls["repo_id"], calls["private"]) == ("me/mine", True)
    uploaded = {path.name for path in calls["folder_path"].iterdir()}
    assert {"README.md", "config.json", "model.safetensors", "tokenizer.json", "pipeline_craspell.py"} <= uploaded
    assert str(tmp_path) not in (tmp_path / "out/config.json").read_text()


def test_a_failed_push_keeps_the_export(tiny_model_directory, monkeypatch, tmp_path, capsys):
    def raise_unauthorized(*_, **__):
        raise RuntimeError("401 Unauthorized")

    monkeypatch.setattr(HfApi, "create_repo", raise_unauthorized)
    assert main(["export", str(tmp_path / "out"), "--model", tiny_model_directory, "--push", "me/mine"]) == 2
    assert "hf upload me/mine" in capsys.readouterr().err
    assert pipeline("text2text", model=str(tmp_path / "out"), trust_remote_code=True)("abc")[0]["edits"] == []
