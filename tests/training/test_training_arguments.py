"""Flags of `TrainingArguments` that the trainers or the driver must implement."""

import json
import shutil
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from huggingface_hub import HfApi
from transformers import AutoModel

from tests.helpers import JOINED, run_training


@pytest.fixture
def hub_repository(monkeypatch, tmp_path):
    """A directory that receives the commits of a mocked Hub."""
    directory = tmp_path / "repository"

    def upload_folder(self, *, repo_id, folder_path, ignore_patterns=(), **_):
        assert repo_id == "owner/model"
        shutil.copytree(folder_path, directory, ignore=shutil.ignore_patterns(*ignore_patterns), dirs_exist_ok=True)
        (future := Future()).set_result(None)
        return future

    monkeypatch.setattr(HfApi, "create_repo", lambda _, repo_id, **__: SimpleNamespace(repo_id=repo_id))
    monkeypatch.setattr(HfApi, "upload_folder", upload_folder)
    return directory


@pytest.mark.parametrize("rank", [0, 2])
def test_push_to_hub_uploads_the_final_model_card_and_scores(flags, hub_repository, tmp_path, rank):
    run_training(
        *(*flags, "--lora_rank", rank, "--max_steps", 2, "--validation_file", flags[3]),
        *("--decoding_overrides", '{"threshold": 0.7}', "--push_to_hub", "--hub_model_id", "owner/model"),
    )
    pushed, local = (AutoModel.from_pretrained(directory) for directory in (hub_repository, tmp_path / "out"))
    torch.testing.assert_close(pushed.state_dict(), local.state_dict())
    assert pushed.config.threshold == 0.7
    assert "| `threshold` | 0.7 |" in (hub_repository / "README.md").read_text("utf-8")
    assert "eval_sentence_correction_f1" in json.loads((hub_repository / "eval_results.json").read_bytes())
    assert not list(hub_repository.glob("checkpoint-*"))


def test_pushing_a_delta_over_a_local_base_is_rejected(flags, hub_repository):
    with pytest.raises(ValueError, match="requires a base on the Hub"):
        run_training(*flags, "--lora_rank", 2, "--save_delta", "--push_to_hub")


def test_metrics_are_equal_however_batches_are_collected(flags, data_dir, tmp_path):
    tasks = json.dumps({"afqmc": str(data_dir / "tasks/afqmc_train.jsonl.xz")})
    settings = [*flags, "--validation_file", flags[3], "--task_files", tasks, "--task_test_files", tasks]
    settings += ["--config_overrides", json.dumps(JOINED | {"edit_bias": 20}), "--per_device_eval_batch_size", 3]
    results = []
    for options in ([], ["--batch_eval_metrics"], ["--eval_do_concat_batches", "false"]):
        trainer = run_training(*settings, *options, "--max_steps", 1)
        metrics = json.loads(Path(trainer.args.output_dir, "eval_results.json").read_bytes())
        results.append({name: value for name, value in metrics.items() if not name.endswith(("runtime", "second"))})
    assert 0 < results[0]["eval_character_detection_f1"] < 1 and 0 < results[0]["afqmc_accuracy"] < 1
    assert results[1] == results[2] == results[0]


@pytest.mark.parametrize(("method", "term"), [("relm", "slot_loss"), ("causal", "correction_loss")])
def test_label_smoothing_is_linear_in_its_factor(flags, bert_directory, gpt2_directory, method, term):
    base = gpt2_directory if method == "causal" else bert_directory
    settings = [*flags, "--model_name_or_path", base, "--method", method, "--max_steps", 1, "--logging_steps", 1]
    none, half, full = (
        run_training(*settings, "--label_smoothing_factor", factor).state.log_history[0][term] for factor in (0, 0.5, 1)
    )
    assert abs(full - none) > 1e-4
    assert half == pytest.approx((none + full) / 2, abs=1e-5)
