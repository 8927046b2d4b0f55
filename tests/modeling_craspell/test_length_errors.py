"""Missing, extra and swapped characters."""

import re

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional
from transformers import pipeline

from modeling_craspell.decoding import Candidate, DecodingState, select_edits
from modeling_craspell.length_errors import LENGTH_ERRORS, LengthError, insert_masks
from modeling_craspell.schema import HAN, LENGTH_KINDS, apply_edits
from modeling_craspell.training.data.collator import PairCollator
from tests.helpers import JOINED, PAIRS


@pytest.fixture(scope="module")
def corrector(make_model, tokenizer):
    model = make_model(
        **JOINED, length_edits=True, length_bias=9, edit_bias=2, rounds=2, round_reach=1, window_length=20
    )
    return pipeline("text2text", model=model, tokenizer=tokenizer, threshold=0.01, dtype=torch.float32)


def test_masks_are_inserted_at_the_given_positions():
    ids = torch.tensor([[2, 5, 6, 3], [2, 7, 3, 0]])
    inserted_ids, token_mask, is_inserted = insert_masks(ids, ids > 0, torch.tensor([1, 2]), torch.tensor([2, 1]), 4)
    assert [row[mask].tolist() for row, mask in zip(inserted_ids, token_mask, strict=True)] == [
        [2, 4, 4, 5, 6, 3],
        [2, 7, 4, 3],
    ]
    assert is_inserted.equal(inserted_ids == 4)


def test_the_loss_is_the_cross_entropy_of_tags_plus_insertions(make_model, tokenizer):
    model, tag = make_model(**JOINED, length_edits=True), LENGTH_ERRORS.index(LengthError("missing", 2))
    row = {"source": "今天很好", "target": "今天很好", "length_tag": tag, "length_error_start": 2, "missing": "天气"}
    batch = PairCollator(tokenizer)([row, row | {"length_tag": 0, "missing": ""}])
    hidden = model.bert(batch["input_ids"][:1]).last_hidden_state[0]
    tags = functional.pad(model.length_head.output(hidden) - 8, (1, 0)).log_softmax(-1)
    masked = tokenizer("今天天气很好", return_tensors="pt")["input_ids"]
    missing, masked[0, 3:5] = masked[0, 3:5].clone(), tokenizer.mask_token_id
    insertions = model.cls(model.bert(masked).last_hidden_state[0, 3:5]).log_softmax(-1)[[0, 1], missing]
    expected = [-tags[range(6), [0, 0, 0, tag, 0, 0]].sum() - insertions.sum(), -tags[:, 0].sum()]
    torch.testing.assert_close(model(**batch).length_losses.sum(1), torch.stack(expected), rtol=1e-4, atol=1e-4)


@given(st.text(st.sampled_from("今天天气很好我们公园学校，。a1 \n😀"), max_size=70))
def test_edits_never_overlap_and_touch_han_alone(corrector, text):
    text += "\n他在学校里认真学西。"  # always edited, so that no example passes on an empty result
    [result] = corrector(text, protect=["公园"])
    edits = result["edits"]
    assert edits
    assert apply_edits(text, edits) == result["generated_text"]
    assert HAN.sub("", result["generated_text"]) == HAN.sub("", text)
    assert result["generated_text"].count("公园") >= text.count("公园")
    assert all(a["end"] <= b["start"] and a["start"] < b["start"] for a, b in zip(edits, edits[1:], strict=False))
    assert all(text[edit["start"] : edit["end"]] == edit["original"] != edit["replacement"] for edit in edits)


def test_kinds_choose_among_length_edits_and_japanese_has_none(corrector):
    texts = [text for pair in PAIRS for text in pair]

    def get_edit_kinds(kinds):
        return {edit["kind"] for result in corrector(texts, kinds=kinds) for edit in result["edits"]}

    assert get_edit_kinds(LENGTH_KINDS) > {"extra"}
    assert get_edit_kinds(["extra"]) == {"extra"}
    assert get_edit_kinds(["sound", "shape", "other"]).isdisjoint(LENGTH_KINDS)
    assert not corrector("今天の天气很好，我们の公园")[0]["edits"]


@pytest.mark.parametrize(("score", "expected"), [(0.95, "会议室讨论"), (0.6, "会议教室讨论")])
def test_the_likelier_of_two_conflicting_edits_is_made(score, expected):
    state = DecodingState("会议议室讨论")
    candidates = [Candidate(2, "", score, "extra"), Candidate(2, "教", 0.8, "sound")]
    state.apply_round(candidates, 3, is_last_round=False)
    state.apply_round(candidates, 3, is_last_round=True)
    assert apply_edits(state.original, state.edits) == expected


@pytest.mark.parametrize(
    ("marked", "kind", "is_made"),
    [
        ("深刻的印[>象]。", "missing", True),
        ("深刻的印[>象] \r\n象。", "missing", False),
        ("深刻的印\n\u3000\u3000[>印]象。", "missing", False),
        ("蓝牙耳[>机]", "missing", False),
        ("[>蓝]牙耳机", "missing", False),
        ("法律文书[脱>]\n责", "extra", False),
        ("蓝牙耳机[耳机>]", "extra", True),
        ("应尽的[任责>责任]", "order", True),
        ("三一[一>]事件", "extra", False),
        ("共[十三>三十]人", "order", False),
        ("共三[>十]人", "missing", False),
        ("第十二条[条>]规定", "extra", True),
    ],
)
def test_numbers_and_words_cut_by_a_line_end_are_left_alone(marked, kind, is_made):
    before, original, replacement, after = re.split(r"[\[>\]]", marked)
    candidate = Candidate(len(before), replacement, 0.9, kind, span=len(original))
    assert len(select_edits(before + original + after, [candidate])) == is_made
