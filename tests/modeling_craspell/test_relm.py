"""ReLM and its tasks, against the library's own BERT on the paper's layouts."""

import pytest
import torch
from torch.nn import functional

from modeling_craspell import ReLMConfig, ReLMForCorrection
from modeling_craspell.training import CRASpellTrainingArguments, PairCollator, ReLMTrainer, build_dataset
from modeling_craspell.training.data.tasks import TASKS, build_task_settings
from tests.helpers import NO_DROPOUT, PAIRS, TINY

ROWS = [{"source": source, "target": correct} for source, correct in PAIRS]
TASK_ROWS = [
    {"task": "afqmc", "texts": ["天气", "很好的"], "answer": 1},
    {"task": "tnews", "texts": ["学校"], "answer": 7},
    {"task": "tnews", "texts": ["公园散步"], "answer": 0},
]


@pytest.fixture
def make_relm(tokenizer):
    def make(**overrides):
        torch.manual_seed(0)
        defaults = {"vocab_size": len(tokenizer), "mask_token_id": tokenizer.mask_token_id}
        model = ReLMForCorrection(ReLMConfig(**defaults | TINY | NO_DROPOUT | overrides))
        for parameter in model.parameters():
            parameter.data += 0.2 * torch.randn_like(parameter)
        return model.eval()

    return make


def close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=1e-4)


def embed(model, tokenizer, *tokens):
    return model.get_input_embeddings()(torch.tensor(tokenizer.convert_tokens_to_ids(list(tokens))))


def prompt_vectors(encoder):
    return encoder.mlp(encoder.lstm(encoder.table.weight)[0])


@pytest.mark.parametrize("prompt_length", [0, 2])
def test_slots_and_loss_are_the_papers(make_relm, tokenizer, prompt_length):
    model, batch = make_relm(prompt_length=prompt_length), PairCollator(tokenizer)(ROWS)
    batch["input_ids"][:, 2] = tokenizer.mask_token_id
    outputs, losses = model(**batch), []
    for row, (source, correct) in enumerate(PAIRS):
        n, target = len(source), torch.tensor(tokenizer.convert_tokens_to_ids(list(correct)))
        first, source = embed(model, tokenizer, "[CLS]"), embed(model, tokenizer, source[0], "[MASK]", *source[2:])
        middle, rest = embed(model, tokenizer, "[SEP]"), embed(model, tokenizer, *["[MASK]"] * n, "[SEP]")
        if prompt_length:
            before, middle = prompt_vectors(model.prompt).chunk(2)
            first = torch.cat([first, before])
        logits = model.cls(model.bert(inputs_embeds=torch.cat([first, source, middle, rest])[None])[0][0])
        close(outputs.logits[row, 1 : n + 1], logits[-n - 1 : -1].log_softmax(-1))
        losses += functional.cross_entropy(logits[-n - 1 : -1], target, reduction="none")
        losses.append(functional.cross_entropy(logits[len(first) + 1], target[1]))
    close(outputs.loss, torch.stack(losses).mean())


def test_the_longest_row_fits_the_positions(make_relm, tokenizer):
    for prompt_length in (0, 3):
        model = make_relm(max_position_embeddings=32, prompt_length=prompt_length)
        assert model(**tokenizer("好" * model.config.row_length, return_tensors="pt")).logits.isfinite().all()


def test_task_templates_are_read_through_their_label_words(make_relm, tokenizer):
    tasks = {name: build_task_settings(name, tokenizer, "mlm", has_prompt=True) for name in TASKS}
    model = make_relm(tasks=tasks)
    found = model(**PairCollator(tokenizer, tasks)(TASK_ROWS)).task_logits

    def logits(name, text, masks, token_types=None):
        parts = [embed(model, tokenizer, *text), prompt_vectors(model.task_heads.prompts[name])]
        words = torch.cat([*parts, embed(model, tokenizer, *["[MASK]"] * masks)])[None]
        return model.cls(model.bert(inputs_embeds=words, token_type_ids=token_types)[0][0, -masks:])

    ids = tokenizer.convert_tokens_to_ids
    types = torch.tensor([[0] * 4 + [1] * 4 + [0] * 4])
    close(
        found["afqmc"][0],
        logits("afqmc", ["[CLS]", *"天气", "[SEP]", *"很好的", "[SEP]"], 1, types)[0, ids(["否", "是"])],
    )
    news = logits("tnews", ["[CLS]", *"学校", "[SEP]"], 2)
    close(found["tnews"][0, 7], news[0, ids("教")] + news[1, ids("育")])


def test_the_loss_is_the_mean_of_each_tasks_mean(make_relm, tokenizer, tmp_path):
    tasks = {name: build_task_settings(name, tokenizer, "mlm", has_prompt=False) for name in TASKS}
    model = make_relm(tasks=tasks).train()
    trainer = ReLMTrainer(model, CRASpellTrainingArguments(str(tmp_path), use_cpu=True), processing_class=tokenizer)
    batch = trainer.data_collator(ROWS + TASK_ROWS)
    outputs = model(**trainer.add_batch_noise(batch))
    assert outputs.source_losses.sum() > 0
    others = [functional.cross_entropy(outputs.task_logits[n], batch["tasks"][n]["answers"]) for n in TASKS]
    close(trainer.compute_loss(model, batch), (outputs.loss + sum(others)) / 3)


def test_accumulation_equals_one_large_batch(make_relm, tokenizer, tmp_path):
    weights = []
    for size, steps in ((8, 1), (2, 4)):
        options = {"optim": "sgd", "learning_rate": 0.1, "warmup_steps": 0, "max_grad_norm": 0, "max_steps": 1}
        options |= {"per_device_train_batch_size": size, "gradient_accumulation_steps": steps, "save_strategy": "no"}
        model, arguments = make_relm(prompt_length=2), CRASpellTrainingArguments(str(tmp_path), use_cpu=True, **options)
        ReLMTrainer(model, arguments, processing_class=tokenizer, train_dataset=build_dataset(PAIRS, 64)).train()
        weights.append(model.state_dict())
    torch.testing.assert_close(*weights)
    assert not weights[0]["prompt.table.weight"].equal(make_relm(prompt_length=2).prompt.table.weight)
