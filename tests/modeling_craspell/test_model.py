"""Each equation against a value computed another way, mostly through the library's own BERT."""

import math

import pytest
import torch
from torch.nn import functional
from transformers import AutoModel, BertForMaskedLM

from modeling_craspell import CRASpellConfig, CRASpellForCorrection
from modeling_craspell.modeling_craspell import compute_symmetric_kl, mix_with_copy
from modeling_craspell.packed_encoder import encode_slots, encode_tokens
from modeling_craspell.training import PairCollator
from modeling_craspell.training.tables.word_table import install_word_model
from tests.helpers import JOINED, PAIRS

VARIANTS = [{}, {"generator_head": "mlm"}, {"error_model": True}, {"second_look": True}, {"copy_gate": False}, JOINED]


@pytest.fixture
def batch(tokenizer):
    return PairCollator(tokenizer)([{"source": source, "target": target} for source, target in PAIRS])


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=2e-4, rtol=1e-4)


def encode_with_bert(model, batch):
    return model.bert(batch["input_ids"], batch["attention_mask"]).last_hidden_state


def compute_paper_gate(gate, hidden):
    def norm(values, layer):
        centered = values - values.mean(-1, keepdim=True)
        return centered / centered.square().mean(-1, keepdim=True).sqrt() * layer.weight + layer.bias

    u = norm(hidden, gate.input_norm) @ gate.dense.weight.T + gate.dense.bias
    return torch.sigmoid(norm(u * (1 + torch.erf(u / 2**0.5)) / 2, gate.output_norm) @ gate.output.weight.T)


def encode_slot_with_bert(model, ids, position):
    """Text and one slot through the library's BERT, in one call with a 4-D mask."""
    length = len(ids)
    visible = torch.ones(length + 1, length + 1, dtype=torch.bool)
    visible[:length, length] = visible[length, position] = False
    return model.bert(
        torch.cat([ids, torch.tensor([model.config.mask_token_id])])[None],
        attention_mask=visible[None, None],
        position_ids=torch.tensor([[*range(length), position]]),
    ).last_hidden_state[0, length]


def get_dense_log_prior(table, tokenizer, source_id):
    prior = torch.full((len(tokenizer),), -torch.inf)
    row = table.characters.find(tokenizer.convert_ids_to_tokens(source_id)) + 1
    for candidate, log_prob in zip(table.candidate_rows[row].tolist(), table.log_probs[row].tolist(), strict=True):
        if candidate:
            prior[tokenizer.convert_tokens_to_ids(table.characters[candidate - 1])] = log_prob
    prior[source_id] = 0
    return prior


@pytest.mark.parametrize("with_gradients", [False, True])
def test_packed_encoder_equals_bert(make_model, batch, with_gradients):
    model, token_mask = make_model(), batch["attention_mask"].bool()
    with torch.set_grad_enabled(with_gradients):
        packed = encode_tokens(model.bert, batch["input_ids"], token_mask, use_cache=False).last_hidden_state
    assert_close(packed, encode_with_bert(model, batch)[token_mask])


def test_slots_over_kept_keys_equal_bert_with_a_mask(make_model, batch):
    model, token_mask = make_model(**JOINED), batch["attention_mask"].bool()
    slots = [(0, 1), (0, 4), (0, 5), (2, 3), (6, 2)]
    slot_mask = torch.zeros_like(token_mask)
    for slot in slots:
        slot_mask[slot] = True
    encoded = encode_tokens(model.bert, batch["input_ids"], token_mask, use_cache=True)
    expected = [
        encode_slot_with_bert(model, batch["input_ids"][row, token_mask[row]], position) for row, position in slots
    ]
    assert_close(encode_slots(model.bert, encoded, slot_mask, model.config.mask_token_id), torch.stack(expected))


def test_default_config_is_the_papers_model(make_model, batch):
    model, token_mask = make_model(), batch["attention_mask"].bool()
    hidden = encode_with_bert(model, batch)
    generated = (hidden @ model.generator.weight.T + model.generator.bias).softmax(-1)
    omega = compute_paper_gate(model.copy_gate, hidden)
    p = omega * functional.one_hot(batch["input_ids"], model.config.vocab_size) + (1 - omega) * generated

    outputs = model(**batch)
    assert_close(outputs.copy_probability[token_mask], omega[token_mask][:, 0])
    assert_close(outputs.logits[token_mask], p[token_mask].log())
    assert_close(outputs.loss, functional.nll_loss(p.log().flatten(0, 1), batch["labels"].flatten()))


def test_without_the_gate_it_is_a_plain_tagger(make_model, batch):
    model = make_model(copy_gate=False)
    logits = model.generator(encode_with_bert(model, batch))
    assert_close(model(**batch).loss, functional.cross_entropy(logits.flatten(0, 1), batch["labels"].flatten()))


def test_mixture_and_kl_by_hand():
    log_p, log_q = torch.tensor([0.5, 0.5]).log(), torch.tensor([0.9, 0.1]).log()
    assert_close(
        mix_with_copy(log_q, torch.tensor(0.75).logit(), torch.tensor([False, True])).exp(),
        torch.tensor([0.225, 0.775]),
    )
    assert_close(compute_symmetric_kl(log_p, log_q), torch.tensor((0.510826 + 0.368064) / 2))


def test_a_saturated_gate_keeps_the_loss_finite():
    assert mix_with_copy(torch.tensor(-200.0), torch.tensor(200.0), torch.tensor(False)) == -400


def predict_probabilities(model, input_ids, editable_mask):
    """Return {(position, token id): probability}. With a temperature of 1, scores are probabilities."""
    predictions = model.predict_candidates(input_ids, input_ids > 0, editable_mask, top_k=200)
    rows = zip(predictions.positions.tolist(), predictions.token_ids.tolist(), predictions.scores.tolist(), strict=True)
    return {(at, token): score for at, *row in rows for token, score in zip(*row, strict=True) if score > 0}


def predict_log_odds(model, input_ids, editable_mask):
    probabilities = predict_probabilities(model, input_ids, editable_mask)
    keep = {at: 1 - sum(p for (other, _), p in probabilities.items() if other == at) for at, _ in probabilities}
    return {(at, token): math.log(p / keep[at]) for (at, token), p in probabilities.items()}


def test_rescoring_joins_slot_first_pass_and_error_model(make_model, tokenizer, error_table):
    model = make_model(**JOINED, slot_weight=0.7, edit_bias=0.5, characters_per_suspect=1, suspect_threshold=0)
    batch = PairCollator(tokenizer)([{"source": "今天天汽很好", "target": "今天天气很好"}])
    ids, target_id = batch["input_ids"][0], int(batch["labels"][0, 4])
    hidden = encode_with_bert(model, batch)[0, 4]
    omega = compute_paper_gate(model.copy_gate, hidden)[0]
    scores = 0.7 * model.cls(encode_slot_with_bert(model, ids, 4)) + 0.3 * model.cls(hidden)
    scores = scores + get_dense_log_prior(error_table, tokenizer, int(ids[4]))

    outputs = model(**batch)
    assert_close(outputs.slot_losses[0, 4], -model.config.slot_loss_weight * scores.log_softmax(-1)[target_id])
    assert_close(outputs.gate_losses[0, 4], -(1 - omega).log())
    scores[ids[4]] -= 0.5  # `edit_bias` applies in prediction alone
    probabilities = predict_probabilities(model, ids[None], (torch.arange(len(ids)) == 4)[None])
    assert probabilities[4, target_id] == pytest.approx(scores.softmax(-1)[target_id].item(), rel=1e-3)


def test_decoding_settings_do_not_change_the_loss(make_model, tokenizer, batch):
    model = make_model(**JOINED, length_edits=True)
    install_word_model(model, {"天": 10, "天气": 10}, tokenizer.get_vocab())
    batch |= {"length_tags": torch.zeros_like(batch["labels"]), "inserted_ids": torch.full((len(PAIRS), 1), -100)}
    expected = model(**batch).loss
    pair_biases = [[*tokenizer.convert_tokens_to_ids(["汽", "气"]), 3]]
    model.config.update({"edit_bias": 2, "word_weight": 1, "length_bias": 4, "pair_biases": pair_biases})
    assert model(**batch).loss == expected


def test_word_model_adds_the_pmi_gain(make_model, tokenizer):
    model = make_model(**JOINED, characters_per_suspect=1, suspect_threshold=0)
    counts = {"天": 10, "气": 5, "很": 20, "好": 25, "天天": 10, "天气": 10, "气很": 20}
    install_word_model(model, counts, tokenizer.get_vocab())
    input_ids = tokenizer("天天汽很好", return_tensors="pt")["input_ids"]
    mask, target_id = (torch.arange(7) == 3)[None], tokenizer.convert_tokens_to_ids("气")
    # 天天|汽|很 becomes 天天|气很, which beats 天|天气|很. The gain is the PMI of 气很.
    gain = math.log(0.2 / (0.05 * 0.2))
    assert model.word_model(input_ids, mask, torch.tensor([[target_id]])).item() == pytest.approx(gain)

    expected = predict_log_odds(model, input_ids, mask)[3, target_id] + 0.5 * gain
    model.config.word_weight = 0.5
    assert predict_log_odds(model, input_ids, mask)[3, target_id] == pytest.approx(expected, abs=1e-3)


def test_pair_bias_changes_only_that_edit(make_model, tokenizer):
    model = make_model(**JOINED, characters_per_suspect=1, suspect_threshold=0)
    input_ids = tokenizer("天汽气很好", return_tensors="pt")["input_ids"]
    source_id, target_id = tokenizer.convert_tokens_to_ids(["汽", "气"])
    expected = predict_log_odds(model, input_ids, input_ids > 4)
    expected[2, target_id] += 1.5
    model.config.pair_biases = [[source_id, target_id, 1.5]]
    assert predict_log_odds(model, input_ids, input_ids > 4) == pytest.approx(expected, abs=1e-3)


def test_gate_selects_the_detected_positions(make_model, batch):
    model = make_model(**JOINED, characters_per_suspect=100, suspect_threshold=0)
    inputs = batch["input_ids"], batch["attention_mask"], batch["labels"] != -100
    error_probability = (1 - model(*inputs[:2]).copy_probability) * inputs[2]
    expected = error_probability.topk(2).indices.sort().values.tolist()
    assert model.predict_candidates(*inputs).positions.view(-1, 2).tolist() == expected

    model.config.suspect_threshold = 1
    assert len(model.predict_candidates(*inputs).rows) == 0


def test_forward_takes_the_standard_arguments(make_model, batch):
    model, mask = make_model(**JOINED), batch["attention_mask"].bool()
    inputs = {name: batch[name] for name in ("input_ids", "attention_mask")}
    inputs |= {"position_ids": torch.arange(mask.shape[1])[None] + 3, "token_type_ids": batch["input_ids"] % 2}
    outputs = model(**inputs, output_hidden_states=True)
    expected = model.bert(**inputs, output_hidden_states=True).hidden_states
    assert_close(torch.stack(outputs.hidden_states)[:, mask], torch.stack(expected)[:, mask])
    assert_close(model(**inputs, return_dict=False)[0], outputs.logits)
    inputs_embeds = model.get_input_embeddings()(inputs.pop("input_ids"))
    assert_close(model(**inputs, inputs_embeds=inputs_embeds).logits, outputs.logits)
    with pytest.raises(ValueError, match="`input_ids` or `inputs_embeds`"):
        model(**inputs)


@pytest.mark.parametrize("variant", VARIANTS)
def test_saved_model_loads_through_auto_model_unchanged(make_model, batch, variant, tmp_path):
    model = make_model(**variant)
    model.save_pretrained(tmp_path)
    before, after = model(**batch), AutoModel.from_pretrained(tmp_path)(**batch)
    assert_close(after.logits, before.logits)
    assert_close(after.loss, before.loss)
    totals = after.logits[batch["attention_mask"].bool()].exp().sum(-1)
    assert_close(totals, torch.ones_like(totals))


def test_plain_bert_is_a_base(bert_directory):
    bert = BertForMaskedLM.from_pretrained(bert_directory)
    paper = CRASpellForCorrection.from_pretrained(bert_directory)
    assert_close(paper.generator.weight, bert.get_input_embeddings().weight)
    assert paper.generator.weight.data_ptr() != paper.get_input_embeddings().weight.data_ptr()

    joined = CRASpellForCorrection.from_pretrained(bert_directory, generator_head="mlm")
    hidden = torch.randn(3, bert.config.hidden_size)
    assert_close(joined.cls(hidden), bert.cls(hidden))


def test_unknown_generator_head_is_refused():
    with pytest.raises(Exception, match="'linear' or 'mlm'"):
        CRASpellConfig(generator_head="lstm")
