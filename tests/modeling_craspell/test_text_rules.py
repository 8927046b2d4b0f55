"""Normalization, word knowledge, repeats, particles and classical Chinese."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from modeling_craspell.candidates import CandidateSet
from modeling_craspell.hints import standardize_replacement
from modeling_craspell.normalization import find_compatibility_edits, remove_character_spacing
from modeling_craspell.repeats import find_repeats
from modeling_craspell.schema import apply_edits
from modeling_craspell.text_utils import Script, get_simplified_form, is_in_script, is_safe_edit
from modeling_craspell.word_forms import WORD_FORMS
from tests.helpers import JOINED


@pytest.fixture(scope="module")
def corrector(make_model, tokenizer):
    """A random model with text tables that make every repeat an error."""
    settings = {"length_edits": True, "length_bias": 7, "edit_bias": 2, "rounds": 2, "round_reach": 1}
    model = make_model(**JOINED, **settings, window_length=20, ngram_bucket_count=16, repeat_bias=9)
    model.text_tables.repeat_weights.fill_(1)
    return pipeline("text2text", model=model, tokenizer=tokenizer, threshold=0.05, dtype=torch.float32)


@given(
    st.lists(st.sampled_from([*"天气的地公园⼈⻄増，, a\n\ud800", "今 天 天 汽 很 好", "布署", "好好"]), max_size=25)
)
def test_edits_from_all_stages_are_sorted_disjoint_and_exact(corrector, pieces):
    text = "".join(pieces) + "\n看书书。"
    [result] = corrector(text, protect=["公园"], confusions={"气的": "气地"}, punctuation=True)
    edits = result["edits"]
    assert edits
    assert all(first["end"] <= second["start"] for first, second in zip(edits, edits[1:], strict=False))
    assert all(text[edit["start"] : edit["end"]] == edit["original"] for edit in edits)
    assert result["generated_text"].count("公园") >= text.count("公园")
    assert result["generated_text"].count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("这个⽅法可以提⾼⼯作效率。", "这个方法可以提高工作效率。"),
        ("⽤⼾在⻄安", "用户在西安"),
        ("這位⽤⼾", "這位用戶"),
        ("这条道\uf937很长", "这条道路很长"),
        ("部首“⼝”有三画", "部首“⼝”有三画"),
        ("这是⼝字旁", "这是⼝字旁"),
        ("これは\uf9dc盛です", "これは\uf9dc盛です"),
    ],
)
def test_compatibility_characters_become_standard_in_chinese_words(text, expected):
    assert apply_edits(text, find_compatibility_edits(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("请 大 家 注 意 安 全", "请大家注意安全"),
        ("好\n用 Python 3 读 取 文 件 。", "好\n用Python 3读取文件。"),
        ("我们 今天 去 学 校 看书", "我们 今天 去 学 校 看书"),
        ("姓 名", "姓 名"),
    ],
)
def test_only_spaces_between_all_characters_are_removed(text, expected):
    compact = remove_character_spacing(text)
    assert compact.text == expected == "".join(text[offset] for offset in compact.offsets[:-1])


def test_runs_of_exactly_two_copies_are_repeats():
    text = "哈哈哈，我的的书已经已经到了"
    assert [text[start:end] for _, start, end in find_repeats(text)] == ["的的", "已经已经"]


def test_repeat_in_unpunctuated_text_is_kept(corrector):
    text = "我们今天在学校看书看书很好我们明天去公园散步"
    assert "看书看书" in corrector(text, kinds=["extra"], threshold=0.9)[0]["generated_text"]
    assert (
        "看书看书" not in corrector(f"{text[:12]}，{text[12:]}。", kinds=["extra"], threshold=0.9)[0]["generated_text"]
    )


def test_hint_sets_a_prior_or_replaces_the_last_candidate():
    ids, log_prior = torch.tensor([[5, 6, 7]] * 3), torch.tensor([[0.0, -1, -2]] * 3)
    candidates = CandidateSet(ids, log_prior, torch.zeros(3).long(), torch.ones_like(ids))
    hinted = candidates.add_hints(torch.tensor([6, 9, -1]), torch.tensor([3.0, 4, 5]))
    assert hinted.ids.tolist() == [[5, 6, 7], [5, 6, 9], [5, 6, 7]]
    assert hinted.log_prior.tolist() == [[0, 3, -2], [0, -1, 4], [0, -1, -2]]
    assert hinted.similarities[:, 2].tolist() == [1, 0, 1]


def test_word_forms_are_consistent():
    assert len(WORD_FORMS) > 500
    for form, standard in WORD_FORMS.items():
        assert len(form) == len(standard) and not any(other in standard for other in WORD_FORMS)
        assert all(is_in_script(character, Script.SIMPLIFIED) for character in standard.replace("瞭", ""))
    assert standardize_replacement("能显善降低", 2, "着") == "著"


@pytest.mark.parametrize("pair", ["着著", "幺么"])
def test_regional_variants_are_distinct_only_in_simplified_text(pair):
    assert "".join(map(get_simplified_form, pair)) == pair
    assert is_safe_edit(*pair, Script.SIMPLIFIED)
    assert not is_safe_edit(*pair, Script.TRADITIONAL) and not is_safe_edit(*pair[::-1], Script.TRADITIONAL)


@pytest.mark.parametrize(
    ("text", "source", "expected"),
    [
        ("这是我的的书。", "typing", "这是我的书。"),
        ("会议已经已经结束了。", "typing", "会议已经结束了。"),
        ("他慢慢的走进了教室。", "typing", "他慢慢地走进了教室。"),
        ("该药能显善降低血压。", "typing", "该药能显著降低血压。"),
        ("我们全家打算去海南渡假。", "typing", "我们全家打算去海南度假。"),
        ("这种做法无异于饮鸠止渴。", "typing", "这种做法无异于饮鸩止渴。"),
        ("我们要认真检査每一台设备。", "typing", "我们要认真检查每一台设备。"),
        ("请 大 家 注 意 安 全 不 要 拥 济", "typing", "请 大 家 注 意 安 全 不 要 拥 挤"),
        ("这是—个非常重要的决定。", "ocr", "这是一个非常重要的决定。"),
        ("大家对这个结果+分满意。", "ocr", "大家对这个结果十分满意。"),
    ],
)
def test_default_model_corrects_each_kind(default_pipeline, text, source, expected):
    assert default_pipeline(text, source=source)[0]["generated_text"] == expected


@pytest.mark.parametrize("source", ["typing", "speech", "ocr"])
def test_default_model_keeps_valid_lookalikes(default_pipeline, source):
    texts = [
        "我们回头再商量商量。",
        "咱们讨论讨论吧。",
        "这样做的目的的确是为了大家。",
        "他在在职期间表现很好。",
        "我们先看第一个问题问题的关键在于成本成本降不下来产品就卖不出去",
        "学而时习之，不亦说乎？",
        "师者，所以传道受业解惑也。",
        "随着名气越来越大，他持续改善自身条件。",
        "我們打算去墾丁渡假。",
        "北京—天津的列车已经开通。",
    ]
    assert [result["generated_text"] for result in default_pipeline(texts, source=source)] == texts
