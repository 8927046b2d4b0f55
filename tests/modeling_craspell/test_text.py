"""Tokenizer, windows, scripts and edits: everything between a string and the model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_craspell.decoding import Candidate, DecodingState, select_edits
from modeling_craspell.schema import HAN, apply_edits
from modeling_craspell.text_utils import split_into_windows


@given(st.lists(st.text() | st.sampled_from(["[MASK]", "[SEP]", "İ", "ab12", "\r\n", "😀😀", "e\u0301"])).map("".join))
def test_one_id_per_character(tokenizer, text):
    ids = tokenizer(text)["input_ids"]
    assert len(ids) == len(text) + 2
    assert tokenizer.mask_token_id not in ids


def test_tokenizer_finds_the_nearest_known_character(tokenizer):
    assert tokenizer.tokenize("A“天”") == ["a", "「", "天", "」"]


@given(st.text("天气。，”a \n\r", max_size=300), st.integers(1, 80))
def test_window_cores_cover_each_han_character_once(text, length):
    windows = list(split_into_windows(text, length))
    covered = [i for window in windows for i in range(window.core_start, window.core_end)]
    assert covered == sorted(set(covered))
    assert {match.start() for match in HAN.finditer(text)} <= set(covered)
    for start, core_start, core_end, end in windows:
        assert start <= core_start < core_end <= end <= start + length
        assert "\n" not in text[start:end]


def test_long_text_is_cut_at_sentence_ends_with_context():
    text = "他说：“今天天气很好，我们去公园散步吧。”" * 10
    windows = list(split_into_windows(text, 80))
    assert all(text[: window.core_end].endswith("。”") for window in windows)
    assert all(window.start < window.core_start and window.core_end < window.end for window in windows[1:-1])


@pytest.mark.parametrize(
    ("text", "replacement", "is_made"),
    [
        ("汽很好", "气", True),
        ("汽很好", "氣", False),
        ("汽很好，這裡", "氣", True),
        ("汽很好，這裡", "气", False),
        ("候再說", "后", False),
        ("候再说", "後", False),
        ("汽很好。這裡", "气", False),
        ("汽很好啊这里。這裡們說", "气", True),
        ("們这里说话", "们", False),
        ("她很好", "他", False),
        ("它很好", "她", False),
        ("汽很好", "。", False),
        ("汽很好", "[UNK]", False),
        ("汽很好", "気", False),
        ("汽がいい", "氣", False),
        ("汽予報\nこれは今日の天気です。", "氣", False),
        ("汽経済学", "气", False),
        ("汽很好这里。これはいいですね。", "气", True),
        ("汽很好，约翰・史密斯", "气", True),
    ],
)
def test_only_safe_edits_are_made(text, replacement, is_made):
    assert bool(select_edits(text, [Candidate(0, replacement, 0.9, "sound")])) == is_made


def test_the_likeliest_safe_candidate_wins():
    text, scores = "这天汽好", {"器": 0.1, "氣": 0.6, "气": 0.3}
    candidates = [Candidate(2, replacement, score, "sound") for replacement, score in scores.items()]
    assert apply_edits(text, select_edits(text, candidates)) == "这天气好"


def test_an_edit_waits_a_round_for_a_better_one_nearby():
    state = DecodingState("今天田汽很好，我们去公元")
    first = [Candidate(2, "天", 0.7, "sound"), Candidate(3, "气", 0.9, "sound"), Candidate(11, "园", 0.6, "sound")]
    rejected = [Candidate(4, "恨", 0.1, "sound", False), Candidate(8, "门", 0.1, "sound", False)]
    assert state.apply_round(first + rejected, radius=2, is_last_round=False) == [2, 3, 4]
    assert state.text == "今天田气很好，我们去公园"
    state.apply_round(
        [Candidate(2, "天", 0.8, "sound"), Candidate(3, "器", 0.9, "sound")], radius=2, is_last_round=True
    )
    assert state.text == "今天天气很好，我们去公园"
    assert [(edit["original"], edit["score"]) for edit in state.edits] == [("田", 0.8), ("汽", 0.9), ("元", 0.6)]
