"""Missing, extra and transposed characters."""

import random

import torch
from transformers import pipeline

from craspell_io.pairs import Pair
from modeling_craspell.length_errors import LENGTH_ERRORS
from modeling_craspell.training.data.length_synthesis import LengthErrorSynthesizer
from tests.helpers import run_training


def test_every_label_corrects_its_synthetic_error():
    target = "我们高高兴兴地在公园公园里散步，天气很好abc。" * 9
    add_length_error, seen = LengthErrorSynthesizer(["我们", "公园", "散步", "天气"], [target], random.Random(0)), set()
    for _ in range(500):
        row = add_length_error(Pair(target, target))
        error, start, source = LENGTH_ERRORS[row["length_tag"]], row["length_error_start"], row["source"]
        old = source[start : start + error.span]
        new = old[error.size :] + old[: error.size] if error.kind == "order" else row["missing"]
        assert source[:start] + new + source[start + error.span :] == target
        assert row["target"] == source
        if error.size and error.kind != "order":  # no later position gives the same correction
            assert (old + new)[0] != source[start + error.span :][:1]
        seen.add(error)
    assert seen >= set(LENGTH_ERRORS[1:])


def test_a_run_trains_and_saves_the_length_head(bert_directory, data_dir, tmp_path):
    trainer = run_training(
        *("--model_name_or_path", bert_directory, "--train_file", data_dir / "pairs.tsv.xz", "--output_dir", tmp_path),
        *("--config_overrides", '{"length_edits": true}', "--lora_rank", 2, "--save_delta", "--pair_repeats", 40),
        *("--max_steps", 4, "--logging_steps", 4, "--learning_rate", 0.01),
    )
    assert trainer.state.log_history[0]["length_loss"] > 0
    saved = pipeline("text2text", model=str(tmp_path)).model.length_head.output.bias
    assert saved.any()
    torch.testing.assert_close(saved.cpu(), trainer.model.length_head.output.bias.cpu(), atol=1e-3, rtol=0)
