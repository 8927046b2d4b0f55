"""peft's LoRA layers, and the delta directories that they are saved in."""

import shutil

import pytest
import torch
from safetensors.torch import load_file

from modeling_craspell.training.lora import add_lora
from tests.helpers import FIXTURES, JOINED, run_training

FORMAT_1_FLAGS = ["--model_name_or_path", "delta", "--train_file", "pairs.tsv", "--output_dir", "out", "--use_cpu", 1]
FORMAT_1_FLAGS += ["--max_steps", 4, "--per_device_train_batch_size", 4, "--resume_from_checkpoint", "lora_checkpoint"]


@pytest.fixture
def enter_format_1_directory(tmp_path, monkeypatch):
    shutil.unpack_archive(FIXTURES / "format_1.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)  # the stored `delta_base` paths are relative


def test_format_1_checkpoint_resumes_with_its_optimizer_state(enter_format_1_directory):
    # With gradients clipped to almost 0, each step only multiplies the first moments by β₁.
    trainer = run_training(*FORMAT_1_FLAGS, "--lora_rank", 2, "--max_grad_norm", 1e-20)
    assert trainer.state.global_step == 4
    before, after = (torch.load(f"{name}/optimizer.pt")["state"] for name in ("lora_checkpoint", "out/checkpoint-4"))
    assert {int(state["step"]) for state in after.values()} == {4}
    expected = {index: 0.9**2 * state["exp_avg"] for index, state in before.items()}
    torch.testing.assert_close(
        {index: state["exp_avg"] for index, state in after.items()}, expected, atol=1e-12, rtol=1e-4
    )

    # The state is matched to parameters by index, so they must keep the order of format 1.
    stored, resumed = (load_file(f"{name}/delta.safetensors") for name in ("lora_checkpoint", "out/checkpoint-4"))
    assert {name: tensor.shape for name, tensor in resumed.items()} == {n: t.shape for n, t in stored.items()}
    names = [name for name, parameter in trainer.model.named_parameters() if "lora_" in name]
    projections = ("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense")
    assert names == [
        f"bert.encoder.layer.{layer}.{module}.lora_{factor}.default.weight"
        for layer in range(2)
        for module in (*projections, "intermediate.dense", "output.dense")
        for factor in "AB"
    ]
    name = "bert.encoder.layer.0.output.dense.lora_B"
    assert 0 < (resumed[name] - stored[name]).norm() < stored[name].norm()


def test_resuming_with_another_rank_is_rejected(enter_format_1_directory):
    with pytest.raises(ValueError, match=r"lora_A` of shape \(3, 32\).*--lora_rank"):
        run_training(*FORMAT_1_FLAGS, "--lora_rank", 3)


def test_only_float32_factors_and_heads_are_trainable(make_model):
    model = make_model(**JOINED)
    add_lora(model, 2, frozen_dtype=torch.bfloat16)
    for name, parameter in model.named_parameters():
        assert parameter.requires_grad == ("lora_" in name or name.startswith("copy_gate."))
        is_frozen_in_encoder = name.startswith("bert.encoder.") and not parameter.requires_grad
        assert parameter.dtype == (torch.bfloat16 if is_frozen_in_encoder else torch.float32)
