import pytest
from hypothesis import given
from hypothesis import strategies as st

from modeling_craspell.schema import apply_edits
from modeling_craspell.user_words import ConfusionList, TermMatcher

SOURCE = "今天天汽很好，医生建意他每天散步。"


@given(st.text("天气汽", max_size=20), st.lists(st.text("天气汽", max_size=4)))
def test_terms_cover_every_occurrence(text, terms):
    starts = [(start, term) for start in range(len(text)) for term in terms if text.startswith(term, start)]
    assert TermMatcher(terms).find_positions(text) == {start + i for start, term in starts for i in range(len(term))}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("哈密和哈密瓜", "哈密瓜和哈密瓜"),
        ("因该因该是", "应该应当是"),
        ("iphone因", "iPhone因"),
        ("起因该案", "起因该案"),
    ],
)
def test_listed_fixes_go_leftmost_and_longest_first(text, expected):
    fixes = ConfusionList({"哈密": "哈密瓜", "因该": "应该", "因该是": "应当是", "iphone": "iPhone", "起因": "起因"})
    assert apply_edits(text, fixes.find_edits(text, set())[0]) == expected


def test_the_pipeline_obeys_both_lists(default_pipeline):
    def corrected(**options):
        [result] = default_pipeline(SOURCE, **options)
        assert apply_edits(SOURCE, result["edits"]) == result["generated_text"]
        return result["generated_text"]

    assert corrected(protect=["天汽"]) == "今天天汽很好，医生建议他每天散步。"
    assert corrected(confusions={"天汽": "的天气", "建意": "建意"}) == "今天的天气很好，医生建意他每天散步。"
    assert corrected(confusions={"天汽": "天气"}, protect={"汽很"}) == corrected(protect=iter(["天汽"]))
    for options in ({"protect": "天汽"}, {"protect": [1]}, {"protect": 1}, {"confusions": ["天汽"]}):
        with pytest.raises(TypeError):
            corrected(**options)
