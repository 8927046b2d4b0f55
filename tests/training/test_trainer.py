import pytest
import torch
from torch.nn import functional
from transformers import pipeline

from modeling_craspell.training import CRASpellTrainer, CRASpellTrainingArguments, PairCollator, build_dataset
from modeling_craspell.training.tables.word_table import install_word_model
from modeling_craspell.training.trainers.base_trainer import mask_source
from modeling_craspell.training.trainers.craspell_trainer import compute_consistency_weights
from tests.helpers import JOINED, PAIRS


@pytest.fixture
def make_trainer(tokenizer, tmp_path):
    def make(model, **options):
        arguments = CRASpellTrainingArguments(str(tmp_path), use_cpu=True, save_strategy="no", **options)
        return CRASpellTrainer(model, arguments, processing_class=tokenizer, train_dataset=build_dataset(PAIRS, 64))

    return make


@pytest.fixture
def batch(tokenizer):
    return PairCollator(tokenizer)(list(build_dataset(PAIRS, 64)))


def test_alpha_is_zero_at_noised_positions_and_special_tokens():
    ids, noised = torch.tensor([[2, 7, 8, 9, 3]]), torch.tensor([[2, 7, 5, 9, 3]])
    weights = compute_consistency_weights(ids, noised, torch.tensor([[-100, 6, 8, 9, -100]]), 0.05)
    assert weights[0].tolist() == pytest.approx([0, 0.05, 0, 0.05, 0])


def test_loss_is_the_papers(make_model, make_trainer, batch):
    model = make_model(consistency_weight=0.3).train()
    trainer = make_trainer(model)
    noised = trainer.add_batch_noise(batch)["noised_input_ids"]
    assert (noised != batch["input_ids"]).any()

    def generator(ids):
        return model.generator(model.bert(ids, batch["attention_mask"]).last_hidden_state).softmax(-1)

    clean_p, noised_p = generator(batch["input_ids"]), generator(noised)
    log_p = model(batch["input_ids"], batch["attention_mask"]).logits
    losses = []
    for row, i in (batch["labels"] != -100).nonzero().tolist():
        p, q = clean_p[row, i], noised_p[row, i]
        divergence = (
            functional.kl_div(q.log(), p, reduction="sum") + functional.kl_div(p.log(), q, reduction="sum")
        ) / 2
        alpha = 0.3 if noised[row, i] == batch["input_ids"][row, i] else 0
        losses.append((1 - alpha) * -log_p[row, i, batch["labels"][row, i]] + alpha * divergence)
    expected = torch.stack(losses).mean()

    actual = trainer.compute_loss(model, batch)
    torch.testing.assert_close(actual, expected)
    gradients = [torch.autograd.grad(loss, model.generator.weight)[0] for loss in (actual, expected)]
    torch.testing.assert_close(*gradients)


def test_consistency_weight_argument_overrides_the_config(make_model, make_trainer, batch):
    def compute_loss(config_weight, **options):
        model = make_model(consistency_weight=config_weight).train()
        return make_trainer(model, **options).compute_loss(model, batch)

    assert compute_loss(0.05, consistency_weight=0.3) == compute_loss(0.3) != compute_loss(0.05)
    assert compute_loss(0.05, consistency_weight=0) == compute_loss(0)
    with pytest.raises(ValueError, match="`consistency_weight` must be from 0 to 1, but got 2"):
        compute_loss(0.05, consistency_weight=2)


def test_mask_rescoring_loss_matches_a_reference_computation(make_model, make_trainer, tokenizer):
    # In one layer, a slot's context is only embeddings, so a stock BERT with a [MASK] in its position is equivalent.
    weights = {"slot_weight": 0.7, "slot_loss_weight": 3, "gate_loss_weight": 2}
    options = {"num_hidden_layers": 1, "suspect_threshold": 1, "consistency_weight": 0}
    model = make_model(generator_head="mlm", second_look=True, **weights, **options).train()
    batch = PairCollator(tokenizer)([{"source": "今天天汽很好", "target": "今天天气很好"}])
    ids, labels, error_index = batch["input_ids"][0, 1:-1], batch["labels"][0, 1:-1], 3

    hidden = model.bert(batch["input_ids"]).last_hidden_state[0, 1:-1]
    generated, copy = model.cls(hidden).softmax(-1), model.copy_gate(hidden).sigmoid()
    correction = -(copy * (ids == labels) + (1 - copy) * generated[range(6), labels]).log().sum()
    gate = -torch.where(ids == labels, copy, 1 - copy).log().sum()
    masked_ids = batch["input_ids"].index_fill(1, torch.tensor(error_index + 1), tokenizer.mask_token_id)
    slot_logits = model.cls(model.bert(masked_ids).last_hidden_state[0, error_index + 1])
    slot = functional.cross_entropy(0.7 * slot_logits + 0.3 * generated[error_index].log(), labels[error_index])

    expected = (correction + 2 * gate + 3 * slot) / 6
    torch.testing.assert_close(make_trainer(model).compute_loss(model, batch), expected)


def test_decoding_settings_do_not_enter_the_loss(make_model, make_trainer, tokenizer):
    vocabulary, losses = tokenizer.get_vocab(), []
    rows = [
        {"source": source, "target": target, "length_tag": 3, "length_error_start": 1, "missing": ""}
        for source, target in PAIRS
    ]
    pair_biases = [[vocabulary["汽"], vocabulary["气"], 2]]
    for settings in ({}, {"edit_bias": 3, "word_weight": 1, "length_bias": 2, "pair_biases": pair_biases}):
        model = make_model(**JOINED, length_edits=True, **settings).train()
        install_word_model(model, {"天气": 10, "好": 90}, vocabulary)
        losses.append(make_trainer(model).compute_loss(model, PairCollator(tokenizer)(rows)))
    assert losses[0] == losses[1]


@pytest.mark.parametrize("temperature", [0.5, 4])
def test_evaluation_makes_the_pipelines_substitutions(make_model, make_trainer, tokenizer, temperature):
    model = make_model(**JOINED, edit_bias=8, threshold=0.6, score_temperature=temperature, keep_pronouns=False)
    sources = [source for source, _ in PAIRS]
    results = pipeline("text2text", model=model, tokenizer=tokenizer, dtype=torch.float32, device="cpu")(sources)
    expected = {(row, e["start"] + 1) for row, result in enumerate(results) for e in result["edits"]}
    output_ids, input_ids = make_trainer(model).predict(build_dataset(PAIRS, 64)).predictions
    assert expected
    assert set(zip(*(output_ids != input_ids).nonzero(), strict=True)) == expected


@pytest.mark.parametrize("error_model", [False, True])
def test_label_smoothing_is_cross_entropys_over_the_candidates(make_model, make_trainer, batch, error_model):
    model = make_model(consistency_weight=0, error_model=error_model).train()
    is_labeled = batch["labels"] != -100
    log_probs, losses = model(batch["input_ids"], batch["attention_mask"]).logits[is_labeled], []
    for row, label in zip(log_probs, batch["labels"][is_labeled], strict=True):
        columns = (row > -1000).nonzero()[:, 0]
        if label in columns:
            losses.append(
                functional.cross_entropy(row[columns], (columns == label).byte().argmax(), label_smoothing=0.2)
            )
    actual = make_trainer(model, label_smoothing_factor=0.2).compute_loss(model, batch)
    torch.testing.assert_close(actual, sum(losses) / len(log_probs))


@pytest.mark.parametrize(
    ("variant", "terms"),
    [({}, ["correction", "consistency"]), (JOINED, ["correction", "consistency", "slot", "gate"])],
)
def test_training_moves_every_parameter_and_logs_terms_that_add_up(make_model, make_trainer, variant, terms):
    model = make_model(**variant)
    before = {name: parameter.clone() for name, parameter in model.named_parameters()}
    trainer = make_trainer(
        model,
        max_steps=4,
        logging_steps=2,
        weight_decay=0,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
    )
    trainer.train()
    # A key bias shifts all of a query's scores alike, so it has no gradient in any transformer.
    assert [n for n, p in model.named_parameters() if p.equal(before[n]) and not n.endswith("key.bias")] == []
    for entry in trainer.state.log_history[:2]:
        assert all(entry[f"{term}_loss"] > 0 for term in terms)
        assert sum(entry[f"{term}_loss"] for term in terms) == pytest.approx(entry["loss"], rel=1e-3)


def test_accumulation_equals_one_large_batch(make_model, make_trainer):
    updates = []
    for size, steps in ((8, 1), (2, 4)):
        model = make_model(**JOINED)
        options = {"optim": "sgd", "learning_rate": 0.1, "warmup_steps": 0, "max_grad_norm": 0, "max_steps": 1}
        make_trainer(model, per_device_train_batch_size=size, gradient_accumulation_steps=steps, **options).train()
        initial = make_model(**JOINED).state_dict()
        updates.append({name: parameter - initial[name] for name, parameter in model.named_parameters()})
    assert (
        min(updates[0][f"{layer}.dense.weight"].abs().max() for layer in ("copy_gate", "bert.encoder.layer.0.output"))
        > 1e-3
    )
    torch.testing.assert_close(*updates)


@pytest.mark.parametrize(("mode", "rates"), [("correct", (0.3, 0)), ("typos", (0, 0.3)), ("any", (0.3, 0.3))])
def test_source_masking_has_its_rate_and_skips_special_tokens(make_model, mode, rates):
    config = make_model(source_mask_rate=0.3, source_mask_mode=mode).config
    torch.manual_seed(0)
    masked = mask_source(torch.full((4000, 3), 9), torch.tensor([9, 8, -100]).expand(4000, 3), config)
    assert (masked == config.mask_token_id).float().mean(0).tolist() == pytest.approx([*rates, 0], abs=0.025)


def test_noise_is_drawn_anew_at_each_step(make_model, make_trainer, batch):
    trainer = make_trainer(make_model())
    first = trainer.add_batch_noise(batch)["noised_input_ids"]
    trainer.state.global_step += 1
    assert not trainer.add_batch_noise(batch)["noised_input_ids"].equal(first)


def test_noise_train_learns_from_the_noised_text(make_model, make_trainer, batch):
    noised = make_trainer(make_model(train_on_noise=True, consistency_weight=0)).add_batch_noise(batch)
    assert noised.keys() == batch.keys()
    assert not noised["input_ids"].equal(batch["input_ids"])
    assert noised["labels"].equal(batch["labels"])


def test_rdrop_compares_two_draws_of_dropout(make_model, make_trainer, batch):
    model = make_model(copy_gate=False, noise_sentence_rate=0, hidden_dropout_prob=0.1).train()
    inputs = make_trainer(model).add_batch_noise(batch)
    assert inputs["noised_input_ids"].equal(batch["input_ids"])
    assert (model(**inputs).divergences[batch["labels"] != -100] > 0).all()


def test_long_pairs_are_split_and_not_cut():
    source, target = "今天天汽很好。" * 30, "今天天气很好。" * 30
    dataset = build_dataset([(source, target)], 40)
    assert max(dataset["length"]) <= 40
    assert ("".join(dataset["source"]), "".join(dataset["target"])) == (source, target)


def test_collator_rejects_unequal_sides(tokenizer):
    with pytest.raises(ValueError, match="differ in length"):
        PairCollator(tokenizer)([{"source": "天气", "target": "天气好"}])
