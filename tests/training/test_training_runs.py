"""Whole runs of the training entry point on a tiny BERT."""

import json
import shutil
import subprocess
import sys
import time

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer, BertConfig, BertForMaskedLM, pipeline

from modeling_craspell.training.arguments import parse_arguments
from tests.helpers import JOINED, PAIRS
from tests.helpers import run_training as run

LAUNCH = [sys.executable, "-m", "accelerate.commands.launch"]


@pytest.fixture
def gamma_base(bert_directory, tmp_path):
    """As bert-base-chinese does, it calls a LayerNorm's weights gamma and beta, and checkpoints inherit the names."""
    path = shutil.copytree(bert_directory, tmp_path / "base") / "model.safetensors"
    renamed = {
        name.replace("LayerNorm.weight", "LayerNorm.gamma").replace("LayerNorm.bias", "LayerNorm.beta"): tensor.clone()
        for name, tensor in load_file(path).items()
    }
    save_file(renamed, path, metadata={"format": "pt"})
    return ["--model_name_or_path", path.parent]


def test_accelerate_launch_learns_the_pairs(flags, tmp_path):
    launch = [*LAUNCH, "-m", "modeling_craspell.training"]
    settings = ["--method", "craspell", "--max_steps", "120", "--learning_rate", "1e-2", "--save_strategy", "no"]
    subprocess.run([*launch, *flags, *settings], check=True, cwd=tmp_path)

    corrector = pipeline("text2text", model=str(tmp_path / "out"))
    assert [result["generated_text"] for result in corrector([source for source, _ in PAIRS])] == [
        target for _, target in PAIRS
    ]
    assert len(AutoTokenizer.from_pretrained(tmp_path / "out")("ab12 [MASK]")["input_ids"]) == 13
    config = corrector.model.config
    assert (config.generator_head, config.second_look, config.error_model) == ("linear", False, False)


@pytest.mark.parametrize("as_delta", ["false", "true"])
def test_lora_result_equals_the_trained_model(flags, tokenizer, tmp_path, as_delta):
    settings = ["--lora_rank", 4, "--max_steps", 5, "--learning_rate", 1e-2, "--config_overrides", json.dumps(JOINED)]
    trained = run(*flags, *settings, "--save_delta", as_delta).model.eval()
    inputs = tokenizer("今天天汽很好", return_tensors="pt")
    assert trained.bert.encoder.layer[0].output.dense.lora_B["default"].weight.abs().sum() > 0
    assert (tmp_path / "out/model.safetensors").exists() == (as_delta == "false")
    for directory in ("out", "out/checkpoint-5"):
        loaded = AutoModel.from_pretrained(tmp_path / directory)
        torch.testing.assert_close(loaded(**inputs).logits, trained(**inputs).logits, atol=0.02, rtol=1e-3)


@pytest.mark.parametrize(("rank", "weights"), [(0, "model.safetensors"), (4, "delta.safetensors")])
def test_a_resumed_run_ends_on_the_same_weights(flags, gamma_base, tmp_path, rank, weights):
    settings = [*flags, *gamma_base, "--lora_rank", rank, "--max_steps", 6, "--save_steps", 3]
    settings += ["--per_device_train_batch_size", 2]
    run(*settings)
    run(*settings, "--resume_from_checkpoint", tmp_path / "out/checkpoint-3", "--output_dir", tmp_path / "again")
    uninterrupted, resumed = (load_file(tmp_path / name / "checkpoint-6" / weights) for name in ("out", "again"))
    torch.testing.assert_close(resumed, uninterrupted, atol=0, rtol=0)


def test_a_killed_run_resumes_to_the_same_weights(flags, tmp_path):
    settings = [*flags, "--method", "relm", "--max_steps", "60", "--save_steps", "5"]
    settings += ["--per_device_train_batch_size", "3"]
    settings += ["--config_overrides", '{"hidden_dropout_prob": 0.1}', "--resume_from_checkpoint", "last"]
    with subprocess.Popen([sys.executable, "-m", "modeling_craspell.training", *settings], cwd=tmp_path) as job:
        while job.poll() is None and not (tmp_path / "out/checkpoint-10").exists():  # most likely half written
            time.sleep(0.002)
        job.kill()
    assert (tmp_path / "out/checkpoint-5/trainer_state.json").exists()
    assert not (tmp_path / "out/model.safetensors").exists()
    settings += ["--save_strategy", "no"]
    resumed, uninterrupted = run(*settings).model, run(*settings, "--output_dir", tmp_path / "uninterrupted").model
    torch.testing.assert_close(resumed.state_dict(), uninterrupted.state_dict())


def test_validation_pairs_select_the_best_checkpoint_and_fill_the_card(flags, tmp_path):
    lines = [
        f"{subject}{day}在公园{verb}" for subject in "他她我" for day in ("今天", "明天") for verb in ("看书", "散步")
    ]
    (tmp_path / "pairs.tsv").write_bytes("".join(f"{line.replace('园', '元')}\t{line}\n" for line in lines).encode())
    settings = ["--train_file", tmp_path / "pairs.tsv", "--validation_pairs", 2, "--learning_rate", 1e-2]
    trainer = run(*flags, *settings, "--max_steps", 10, "--eval_strategy", "steps", "--eval_steps", 1)
    assert (len(trainer.train_dataset), len(trainer.eval_dataset)) == (10, 2)
    assert set(trainer.train_dataset["target"]).isdisjoint(trainer.eval_dataset["target"])
    scores = {e["step"]: e["eval_sentence_correction_f1"] for e in trainer.state.log_history[:-1] if "eval_loss" in e}
    assert (scores[1], trainer.state.best_metric) == (0, 1)
    assert 1 < trainer.state.best_global_step == max(scores, key=scores.get) < 10
    card = (tmp_path / "out/README.md").read_text("utf-8")
    assert all(
        fact in card for fact in ("| pairs.tsv |", "| Real pairs | 10 |", "`eval_sentence_correction_f1` | 100.0")
    )
    assert ModelCard(card).data.language == "zh"
    assert str(tmp_path.parent) not in card


def test_result_has_every_weight_of_the_best_checkpoint(flags, gamma_base, tmp_path):
    worst = ["--metric_for_best_model", "loss", "--greater_is_better", "true"]  # so that it is not the last
    trainer = run(*flags, *gamma_base, *worst, "--validation_file", flags[3], "--num_train_epochs", 3)
    best = trainer.state.best_model_checkpoint
    assert not best.endswith(f"-{trainer.state.global_step}")
    result, selected = (AutoModel.from_pretrained(directory).state_dict() for directory in (tmp_path / "out", best))
    torch.testing.assert_close(result, selected, atol=0, rtol=0)


def test_skipped_pairs_are_counted(flags, tmp_path, caplog):
    rows = "天汽\t天气\n天汽好\t天气\nabc\tabd\n学西\t学习\n"
    (tmp_path / "rows.tsv").write_bytes(rows.encode())
    (tmp_path / "test.tsv").write_bytes("学洗\t学习".encode())
    trainer = run(
        *flags, "--train_file", tmp_path / "rows.tsv", "--disjoint_from", tmp_path / "test.tsv", "--max_steps", 1
    )
    assert trainer.train_dataset["source"] == ["天汽"]
    assert all(
        m in caplog.text for m in ("1 of 4 pairs of unequal", "1 of 3 pairs, which share", "1 pairs that have no")
    )


def test_delta_scale_shrinks_the_step_from_the_base(flags, bert_directory, tmp_path):
    settings = ["--lora_rank", 2, "--max_steps", 3, "--learning_rate", 1e-2]
    run(*flags, *settings, "--decoding_overrides", '{"delta_scale": 0.25}')
    base, unscaled, scaled = (
        model.get_parameter(
            next(name for name, _ in model.named_parameters() if name.endswith("0.output.dense.weight"))
        )
        for model in map(AutoModel.from_pretrained, (bert_directory, tmp_path / "out/checkpoint-3", tmp_path / "out"))
    )
    assert not unscaled.equal(base)
    torch.testing.assert_close(scaled - base, (unscaled - base) / 4)


def test_validation_file_selects_the_lora_checkpoint(flags, tmp_path):
    contrary = tmp_path / "contrary.tsv"  # the more the model learns to copy, the worse it does here
    contrary.write_text("今天天气很好\t它它它它它它\n", encoding="utf-8")
    settings = ["--lora_rank", 2, "--num_train_epochs", 4, "--learning_rate", 1e-2, "--metric_for_best_model", "loss"]
    trainer = run(*flags, *settings, "--validation_file", contrary)
    assert trainer.state.best_model_checkpoint.endswith("checkpoint-1")
    best = AutoModel.from_pretrained(trainer.state.best_model_checkpoint)
    assert AutoModel.from_pretrained(tmp_path / "out").generator.weight.equal(best.generator.weight)


def test_default_recipe_runs_and_training_continues_from_its_result(flags, data_dir, tmp_path):
    small = ["--data_dir", data_dir, "--held_out_pairs", 1, "--clean_text", '{"clean.txt.xz": 200}', "--max_steps", 2]
    first = run("default.yaml", *flags, *small, "--length_text", '{"clean.txt.xz": 200}').model
    second = run(*flags, "--model_name_or_path", tmp_path / "out", "--output_dir", tmp_path / "more", "--max_steps", 1)
    assert second.model.config.second_look
    assert second.model.length_head.context
    assert second.model.word_model.keys.equal(first.word_model.keys)
    assert second.model.error_model.candidate_rows.equal(first.error_model.candidate_rows)
    assert AutoModel.from_pretrained(tmp_path / "more").config.delta_base is None


def test_invalid_options_are_named(flags, tmp_path, capsys):
    recipe = tmp_path / "recipe.yaml"
    recipe.write_text("lora_rnak: 4")
    for argv, message in (([str(recipe)], "lora_rnak"), (flags[2:], "--model_name_or_path"), (["no.yaml"], "no.yaml")):
        with pytest.raises(SystemExit):
            parse_arguments(argv)
        assert message in capsys.readouterr().err.splitlines()[-1]
    with pytest.raises(ValueError, match="`consistency_weight` requires a CRASpell model"):
        run(*flags, "--method", "relm", "--consistency_weight", 0.1)
    with pytest.raises(ValueError, match="second_lock"):
        run(*flags, "--config_overrides", '{"second_lock": true}')


def test_lora_over_a_delta_and_a_changed_base(flags, bert_directory, tokenizer, tmp_path):
    base = shutil.copytree(bert_directory, tmp_path / "base")
    lora = [*flags, "--lora_rank", 2, "--max_steps", 3, "--learning_rate", 1e-2]
    run(*lora, "--model_name_or_path", base, "--save_delta")
    trained = run(*lora, "--model_name_or_path", tmp_path / "out", "--output_dir", tmp_path / "more").model.eval()
    inputs = tokenizer("今天天汽很好", return_tensors="pt")
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path / "more")(**inputs).logits, trained(**inputs).logits)

    AutoModel.from_pretrained(tmp_path / "more/checkpoint-3")
    run(*lora, "--model_name_or_path", base, "--save_delta", "--seed", 1)
    with pytest.raises(ValueError, match="now has other weights"):
        AutoModel.from_pretrained(tmp_path / "more/checkpoint-3")

    BertForMaskedLM(BertConfig.from_pretrained(base)).save_pretrained(base)
    with pytest.raises(ValueError, match="has other weights"):
        AutoModel.from_pretrained(tmp_path / "out")


@pytest.mark.parametrize("method", ["craspell", "relm"])
def test_two_processes_give_the_step_of_one(flags, data_dir, tmp_path, method):
    settings = [*flags, "--method", method, "--max_steps", "1", "--warmup_steps", "0", "--optim", "sgd"]
    if method == "craspell":
        settings += ["--config_overrides", json.dumps(JOINED)]
    else:
        settings += ["--task_files", json.dumps({"tnews": str(data_dir / "tasks/tnews_train.jsonl.xz")})]
        settings += ["--validation_file", str(data_dir / "pairs.tsv.xz"), "--logging_steps", "1"]
    settings += ["--learning_rate", "0.1", "--max_grad_norm", "0"]
    single = run(*settings, "--per_device_train_batch_size", 16, "--output_dir", tmp_path / "single").model
    size = str(len(PAIRS) // 2 if method == "craspell" else len(PAIRS))
    # With --cpu, accelerate would start one process whatever it was asked for.
    processes = ["--multi_gpu", "--num_processes", "2", "-m", "modeling_craspell.training"]
    subprocess.run([*LAUNCH, *processes, *settings, "--per_device_train_batch_size", size], check=True, cwd=tmp_path)
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path / "out").state_dict(), single.state_dict())


def test_full_checkpoint_resumes_after_its_base_gained_text_tables(tiny_model_directory, data_dir, tmp_path):
    arguments = ["--model_name_or_path", tiny_model_directory, "--train_file", data_dir / "pairs.tsv.xz"]
    arguments += ["--output_dir", tmp_path / "out", "--save_steps", 1, "--resume_from_checkpoint", "last"]
    run(*arguments, "--max_steps", 1)
    trainer = run(*arguments, "--max_steps", 2, "--config_overrides", '{"ngram_bucket_count": 8}')
    assert (trainer.state.global_step, len(trainer.model.text_tables.repeat_weights)) == (2, 8)
