import itertools
import pickle

import pytest
import torch
from datasets import Dataset, Features
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional
from transformers import pipeline
from transformers.pipelines.pt_utils import KeyDataset

from modeling_craspell import get_correction_features, quantization
from modeling_craspell.quantization import build_inference_model, get_fastest_dtype
from modeling_craspell.schema import HAN
from tests.helpers import CHARACTERS, JOINED, PAIRS

TEXTS = [source for source, _ in PAIRS]
ODD_PIECES = ["[MASK]", "[SEP]", "iPhone12", "\r\n", " ", "𠮷", "👨‍👩‍👧", "\ud800", "\ufeff", "İ", "\0"]


@pytest.fixture(
    scope="module", params=[{}, JOINED | {"edit_bias": 5, "rounds": 3, "round_reach": 2}], ids=["paper", "joined"]
)
def corrector(request, make_model, tokenizer):
    model = make_model(**request.param, window_length=24)
    return pipeline("text2text", model=model, tokenizer=tokenizer, dtype=torch.float32, device="cpu", threshold=0.02)


def get_texts(results):
    return [result["generated_text"] for result in results]


@given(st.lists(st.sampled_from(CHARACTERS + TEXTS + ODD_PIECES) | st.characters(), max_size=40).map("".join))
def test_only_han_characters_named_by_an_edit_change(corrector, text):
    [result] = corrector(text)
    expected = list(text)
    for edit in result["edits"]:
        assert edit["original"] == text[edit["start"] : edit["end"]] != edit["replacement"]
        assert HAN.fullmatch(edit["original"])
        assert HAN.fullmatch(edit["replacement"])
        assert 0.02 < edit["score"] <= 1
        expected[edit["start"]] = edit["replacement"]
    assert result["generated_text"] == "".join(expected)


def test_every_kind_of_input_gives_the_results_of_single_calls(corrector):
    expected = [corrector(text)[0]["generated_text"] for text in TEXTS]
    assert expected != TEXTS
    dataset = Dataset.from_dict({"text": TEXTS})
    for inputs in (TEXTS, tuple(TEXTS), iter(TEXTS), dataset["text"], KeyDataset(dataset, "text")):
        assert get_texts(corrector(inputs)) == expected
    assert get_texts(corrector(TEXTS, batch_size=3)) == expected


def test_an_endless_generator_is_read_lazily(corrector):
    assert next(corrector(itertools.repeat("abc" * 100))) == {"generated_text": "abc" * 100, "edits": []}


def test_long_text_is_corrected_to_its_end(corrector):
    text = "今天天汽很好我们去公园散步" * 200
    [result] = corrector(text)
    assert len(result["generated_text"]) == len(text)
    assert result["edits"][-1]["start"] > len(text) - 50


def test_empty_input(corrector):
    assert corrector("") == [{"generated_text": "", "edits": []}]
    assert corrector([]) == []


@pytest.mark.parametrize(
    ("inputs", "message"),
    [(["好", "好", None], "index 2 is NoneType"), (5, "index 0 is int"), (b"a", "is bytes"), ({"a": "好"}, "is dict")],
)
def test_non_string_input_is_rejected_with_its_index(corrector, inputs, message):
    with pytest.raises(TypeError, match=message):
        corrector(inputs)


def test_a_generators_results_come_before_its_error(corrector):
    results = corrector(iter(["abc", 1.5]))
    assert next(results)["generated_text"] == "abc"
    with pytest.raises(TypeError, match="index 1 is float"):
        next(results)


def test_options_are_checked(corrector):
    assert get_texts(corrector(TEXTS, threshold=1)) == TEXTS
    for threshold in (2, -0.1, float("nan"), "high"):
        with pytest.raises(ValueError, match="probability"):
            corrector("好", threshold=threshold)
    with pytest.raises(TypeError, match="treshold"):
        corrector("好", treshold=0.5)


def test_the_papers_model_decodes_by_argmax(make_model, bert_tokenizer, tokenizer):
    model = make_model()
    model.copy_gate.output_norm.bias.data = -model.copy_gate.output.weight.data[0].sign()  # a low ω
    corrector = pipeline("text2text", model=model, tokenizer=bert_tokenizer, dtype=torch.float32, device="cpu")
    edit_count = 0
    for text in TEXTS:
        p = model(**tokenizer(text, return_tensors="pt")).logits[0, 1:-1].exp()
        for edit in corrector(text)[0]["edits"]:
            source, target = tokenizer.convert_tokens_to_ids([edit["original"], edit["replacement"]])
            assert edit["score"] == pytest.approx(p[edit["start"], target].item(), abs=1e-4)
            assert edit["score"] > p[edit["start"], source]
            edit_count += 1
    assert edit_count > 0


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int8])
def test_inference_model_is_close_and_leaves_the_original_unchanged(make_model, tokenizer, dtype):
    if dtype == torch.int8 != get_fastest_dtype(torch.device("cpu")):
        pytest.skip("this CPU has no int8 kernel")
    model = make_model(**JOINED)
    inputs = tokenizer(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        rounded, exact = (
            build_inference_model(model, dtype, tokenizer)(**inputs).copy_probability,
            model(**inputs).copy_probability,
        )
    assert 0 < (rounded - exact).abs().max() < 0.05
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float32}


def test_default_precision_is_the_fastest_and_the_pipeline_can_be_pickled(make_model, tokenizer):
    corrector = pipeline("text2text", model=make_model(**JOINED, edit_bias=5), tokenizer=tokenizer, device="cpu")
    assert corrector.encoder_dtype == get_fastest_dtype(torch.device("cpu"))
    results = corrector(TEXTS)
    assert pickle.loads(pickle.dumps(corrector))(TEXTS) == results


def test_data_frame_is_rejected(corrector):
    with pytest.raises(TypeError, match="DataFrame"):
        corrector(Dataset.from_dict({"天汽": TEXTS}).to_pandas())


def test_standard_pipeline_arguments_and_run_single_work(corrector):
    expected = corrector(TEXTS[0])
    assert corrector(TEXTS[0], num_workers=2) == expected
    assert corrector.run_single(TEXTS[0], {}, {"threshold": 0.02}, {}) == expected


def test_dtype_in_model_kwargs_keeps_full_precision(tiny_model_directory):
    corrector = pipeline("text2text", model=tiny_model_directory, model_kwargs={"dtype": "float32"})
    assert corrector.encoder_dtype == torch.float32


def test_device_is_used_inside_a_process_group(make_model, tokenizer, tmp_path):
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        corrector = pipeline("text2text", model=make_model(), tokenizer=tokenizer, device="meta")
    finally:
        torch.distributed.destroy_process_group()
    assert corrector.device.type == corrector.model.device.type == "meta"


def test_dataset_map_returns_edits_when_its_first_batch_has_none(corrector):
    dataset = Dataset.from_dict({"text": ["abc", TEXTS[0]]})
    features = Features(dataset.features | get_correction_features())
    mapped = dataset.map(lambda row: corrector(row["text"])[0], features=features, writer_batch_size=1)
    expected = corrector(TEXTS[0])[0]["edits"]
    assert expected
    assert list(mapped["edits"]) == [[], [edit | {"message": None} for edit in expected]]


def test_progress_counts_each_character_once(corrector):
    counts = []
    corrector(TEXTS, progress=counts.append)
    assert sum(counts) == sum(map(len, TEXTS))


def test_punctuation_is_opt_in_and_respects_protected_terms(corrector):
    text = "今天天气很好,我们去公园,看书。"
    assert corrector(text, threshold=1)[0]["generated_text"] == text
    for options in ({"punctuation": True, "threshold": 1}, {"kinds": ["punctuation"]}):
        if "kinds" not in options or corrector.model.supported_sources:
            [result] = corrector(text, protect=["公园,看"], **options)
            assert result["generated_text"] == "今天天气很好，我们去公园,看书。"


@pytest.mark.parametrize("max_weight_level", [63, 127])
def test_int8_linear_is_close_to_float(monkeypatch, max_weight_level):
    if get_fastest_dtype(torch.device("cpu")) != torch.int8 or max_weight_level > quantization.get_max_weight_level():
        pytest.skip("this CPU has no kernel for these weights")
    monkeypatch.setattr(quantization, "get_max_weight_level", lambda: max_weight_level)
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(48, 64) / 8, torch.randn(48), torch.randn(50, 64)
    for is_after_gelu in (False, True):
        samples = functional.gelu(inputs) if is_after_gelu else inputs
        expected = functional.linear(samples, weight, bias)
        actual = quantization.Int8Linear(weight, bias, samples, is_after_gelu)(samples.clone())
        torch.testing.assert_close(actual, expected, atol=0.08, rtol=0)
