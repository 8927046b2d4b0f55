"""Every paper's recipe, for a few steps on a tiny model."""

import json
import os
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

import pytest
from transformers import AutoModel, pipeline

from craspell.cli import main
from modeling_craspell.training.arguments import parse_arguments
from modeling_craspell.training.recipe import RECIPES, read_recipes
from tests.helpers import PAIRS, run_training

NAMES = sorted(path.relative_to(RECIPES).as_posix() for path in RECIPES.glob("*/*.yaml"))
SOURCES, TARGETS = (list(side) for side in zip(*PAIRS, strict=True))
CRASPELL, TAGGER, RELM = {"correction", "consistency"}, {"correction"}, {"slot", "source"}
TASKS = {"afqmc", "tnews"}
# Each ablation, with the recipe that it is compared with, its loss terms and whether it has a copy gate.
ABLATIONS = [
    ("craspell/craspell", "craspell/copy", CRASPELL, True),
    ("craspell/copy", "craspell/tagger", TAGGER, True),
    ("craspell/noise", "craspell/craspell", CRASPELL, False),
    ("craspell/tagger", "craspell/noise", TAGGER, False),
    ("craspell/noise_train", "craspell/tagger", TAGGER, False),
    ("craspell/random_characters", "craspell/noise", CRASPELL, False),
    ("craspell/random_positions", "craspell/noise", CRASPELL, False),
    ("craspell/rdrop", "craspell/noise", CRASPELL, False),
    ("relm/mask_any", "relm/relm", RELM, False),
    ("relm/mask_typos", "relm/relm", RELM, False),
    ("relm/prompts", "relm/relm", RELM, False),
    ("relm/masked_fine_tuning", "relm/tagger", TAGGER, False),
    ("relm/causal_tagging", "relm/causal_rephrasing", TAGGER, False),
    ("relm/multi_task_prompts", "relm/multi_task", RELM | TASKS, False),
    ("relm/multi_task_tagger", "relm/multi_task", TAGGER | TASKS, False),
]


@pytest.fixture(scope="module")
def run_recipes(bert_directory, gpt2_directory, data_dir):
    def run_briefly(output_directory, names, *more_flags, base=None):
        recipe = read_recipes(names.split())
        base = base or (gpt2_directory if recipe.get("method") == "causal" else bert_directory)
        flags = ["--model_name_or_path", base, "--data_dir", data_dir, "--output_dir", output_directory, "--use_cpu", 1]
        flags += ["--max_steps", 2, "--per_device_train_batch_size", 8, "--gradient_accumulation_steps", 1]
        flags += ["--validation_pairs", 2, "--eval_steps", 2] if "validation_pairs" in recipe else []
        return run_training(*names.split(), *flags, *more_flags)

    return run_briefly


@pytest.fixture
def run(run_recipes, tmp_path):
    return partial(run_recipes, tmp_path / "out")


@pytest.fixture(scope="module")
def get_trainer(run_recipes, tmp_path_factory):
    """Runs each recipe once for all tests."""
    return cache(lambda names: run_recipes(tmp_path_factory.mktemp("run"), names, "--logging_steps", 2))


def get_loss_terms(trainer):
    entry = trainer.state.log_history[0]
    return {name.removesuffix("_loss"): value for name, value in entry.items() if name.endswith("_loss")}


@pytest.mark.parametrize(
    "names", [*NAMES, "craspell/craspell.yaml laptop_tagger.yaml", "relm/multi_task_prompts.yaml laptop.yaml"]
)
def test_recipe_trains_and_its_result_loads_in_the_pipeline(get_trainer, names):
    trainer, recipe = get_trainer(names), read_recipes(names.split())
    assert trainer.state.global_step == 2
    assert sum(get_loss_terms(trainer).values()) > 0
    corrector = pipeline("text2text", model=trainer.args.output_dir)
    assert len(corrector("天汽 ok")[0]["generated_text"]) == 5
    settings = recipe.get("config_overrides", {}) | recipe.get("decoding_overrides", {})
    assert {name: getattr(corrector.model.config, name) for name in settings} == settings
    results = json.loads(Path(trainer.args.output_dir, "eval_results.json").read_bytes())
    assert {f"{task}_accuracy" for task in recipe.get("task_files", ())} <= set(results)


@pytest.mark.parametrize(("name", "baseline", "terms", "has_gate"), ABLATIONS)
def test_ablation_changes_the_loss(get_trainer, name, baseline, terms, has_gate):
    trainer = get_trainer(f"{name}.yaml")
    assert set(get_loss_terms(trainer)) == terms
    assert get_loss_terms(trainer) != get_loss_terms(get_trainer(f"{baseline}.yaml"))
    assert any("copy_gate" in key for key in trainer.model.state_dict()) == has_gate


def test_recipes_with_equal_training_settings_have_equal_losses(get_trainer):
    """The control for the test above: a run is deterministic, so an ignored setting would give equal losses."""
    trainers = [get_trainer(f"craspell/{name}.yaml") for name in ("tagger", "multi_round")]
    assert get_loss_terms(trainers[0]) == get_loss_terms(trainers[1])
    assert [trainer.model.config.rounds for trainer in trainers] == [1, 5]


@pytest.mark.parametrize("name", ["relm/relm.yaml", "relm/causal_rephrasing.yaml"])
def test_rephrasing_learns_the_pairs_and_exports(run, tmp_path, name):
    settings = ["--max_steps", 250, "--learning_rate", 5e-3, "--validation_pairs", 0, "--save_strategy", "no"]
    trainer = run(name, *settings)
    assert trainer.evaluate(trainer.train_dataset)["eval_sentence_correction_f1"] == 1
    assert main(["export", str(tmp_path / "export"), "--model", str(tmp_path / "out")]) == 0
    assert "| Steps | 250 |" in (tmp_path / "export/README.md").read_text("utf-8")
    code = f"""
import json, sys
sys.modules["modeling_craspell"] = None
from transformers import pipeline
print(json.dumps(pipeline("text2text", model="export", trust_remote_code=True)({ascii(SOURCES)})))"""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "home")}
    printed = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, stdout=subprocess.PIPE).stdout
    assert [result["generated_text"] for result in json.loads(printed)] == TARGETS


@pytest.mark.parametrize("name", ["relm/multi_task_prompts.yaml", "relm/tagger.yaml"])
def test_a_probe_trains_its_one_layer_alone(run, tmp_path, name):
    run(name, "--lora_rank", 2, "--save_delta", "--output_dir", tmp_path / "first")
    before = AutoModel.from_pretrained(tmp_path / "first").state_dict()
    after = run(
        "relm/probe.yaml", "--max_steps", 60, "--learning_rate", 0.1, base=tmp_path / "first"
    ).model.state_dict()
    changed = [key for key, value in after.items() if key not in before or not value.equal(before[key])]
    assert changed == ["task_heads.linears.tnews.weight", "task_heads.linears.tnews.bias"]
    assert json.loads((tmp_path / "out/eval_results.json").read_bytes())["tnews_accuracy"] >= 0.75


def test_the_paper_starts_from_cbert(run, get_trainer):
    cbert = get_trainer("craspell/cbert.yaml").args.output_dir
    model = run("craspell/craspell.yaml", base=cbert).model
    assert model.copy_gate is not None and model.config.consistency_weight == 0.05
    with pytest.raises(ValueError, match="is a craspell model"):
        run("relm/relm.yaml", base=cbert)


def test_flags_add_to_a_recipes_config():
    run, training = parse_arguments(["relm/prompts.yaml", "--config_overrides", '{"source_mask_rate": 0.1}'])
    assert run.config_overrides == {"source_mask_rate": 0.1, "keep_pronouns": False, "prompt_length": 10}
    assert (training.save_steps, training.load_best_model_at_end) == (100, True)
