"""The LanguageTool interface, as its clients use it."""

import json

import language_tool_python
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from craspell.formats.prose import Finding, Splice
from craspell.server.limits import MAX_REQUEST_CHARACTERS
from craspell.server.suggestions import group_by_word
from tests.craspell.server.helpers import UNPAIRED_MESSAGE, run_server


def post_check(url, path="/v2/check", **fields):
    return requests.post(url + path, {"language": "zh-CN", **fields})


def summarize_matches(response):
    assert response.status_code == 200, response.text
    return [
        (match["offset"], match["length"], [replacement["value"] for replacement in match["replacements"]])
        for match in response.json()["matches"]
    ]


def test_python_client(url):
    with language_tool_python.LanguageTool("zh-CN", remote_server=url) as tool:
        text = "😀𠮷这里天汽很好。天汽"
        assert [(match.offset, match.replacements) for match in tool.check(text)] == [
            (4, ["天气", "天器"]),
            (9, ["天气", "天器"]),
        ]
        assert tool.correct(text) == text.replace("汽", "气")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("😀这里天汽好", (4, 2, ["天气", "天器"])),
        ("深刻的印。", (3, 1, ["印象"])),
        ("我的的书", (2, 1, [""])),
    ],
)
def test_match_covers_the_word_and_has_a_speller_rule_id(url, text, expected):
    response = post_check(url, text=text)
    assert summarize_matches(response) == [expected]
    assert response.json()["matches"][0]["rule"]["id"].endswith("_SPELLER_RULE")


@settings(max_examples=300)
@given(st.lists(st.tuples(*[st.sampled_from(["", "天", "气", "天气", "预报", "的", "。", "😀"])] * 3), max_size=6))
def test_word_spans_are_disjoint_and_contain_their_findings(segments):
    source, findings = "好", []
    for unchanged, original, replacement in segments:
        source += unchanged
        if original != replacement and (unchanged or original):
            findings.append(Finding({}, Splice(len(source), len(source) + len(original), replacement)))
        source += original
    spans = group_by_word(source, findings)
    assert [finding for span in spans for finding in span.findings] == findings
    previous_end = 0
    for start, end, members in spans:
        assert previous_end <= start <= members[0].splice.start <= members[-1].splice.end <= end <= len(source)
        assert start < end
        previous_end = end


def test_request_forms(url):
    expected = [(0, 2, ["天气", "天器"])]
    form_header = {"Content-Type": "application/x-www-form-urlencoded"}
    h2c_headers = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    fields = {"language": "zh", "text": "天汽"}
    responses = {
        "unescaped UTF-8": requests.post(f"{url}/v2/check", "language=zh-CN&text=天汽".encode(), headers=form_header),
        "h2c upgrade": requests.post(f"{url}/v2/check", fields, headers=h2c_headers),
        "no /v2": post_check(url, "/check", text="天汽"),
        "GET": requests.get(f"{url}/v2/check", fields),
        "POST query": requests.post(f"{url}/v2/check", params=fields),
        "query overrides body": post_check(url, "/v2/check?language=zh", language="en", text="天汽"),
        "multipart": requests.post(f"{url}/v2/check", files={name: (None, value) for name, value in fields.items()}),
        "data with text": post_check(url, data=json.dumps({"text": "天汽"})),
    }
    assert {name: summarize_matches(response) for name, response in responses.items()} == dict.fromkeys(
        responses, expected
    )
    assert summarize_matches(post_check(url, text="")) == []


@pytest.mark.parametrize(
    ("fields", "expected_count"),
    [
        ({"mode": "textLevelOnly"}, 0),
        ({"mode": "allButTextLevelOnly"}, 1),
        ({"disabledRules": "X, CRASPELL"}, 0),
        ({"disabledRules": "CRASPELL_SPELLER_RULE"}, 0),
        ({"disabledCategories": "TYPOS"}, 0),
        ({"enabledOnly": "true", "enabledRules": "X"}, 0),
        ({"enabledOnly": "true", "enabledRules": "CRASPELL"}, 1),
        ({"enabledCategories": "PUNCTUATION"}, 3),
        ({"enabledCategories": "PUNCTUATION", "enabledOnly": "true"}, 2),
    ],
)
def test_rule_selection(url, fields, expected_count):
    assert len(summarize_matches(post_check(url, text="天汽,好,好", **fields))) == expected_count


def test_finding_without_fix_has_a_message_and_no_replacement():
    with run_server(default_options={"punctuation": True}) as url:
        response = post_check(url, text="好,（好")
        assert summarize_matches(response) == [(1, 1, ["，"]), (2, 1, [])]
        match = response.json()["matches"][1]
        assert (match["message"], match["rule"]["id"]) == (UNPAIRED_MESSAGE, "CRASPELL_PUNCTUATION_RULE")
        assert summarize_matches(post_check(url, text="好,（好", disabledCategories="PUNCTUATION")) == []


def test_annotation_markup_is_skipped(url):
    parts = [{"markup": "<😀天汽>"}, {"text": "天"}, {"markup": "<b>"}, {"text": "汽天"}]
    parts += [{"markup": "<p>", "interpretAs": "\n"}, {"text": "汽很好，真好。"}]
    [(offset, length, _)] = summarize_matches(post_check(url, data=json.dumps({"annotation": parts})))
    assert (offset, length) in [(10, 1), (10, 2)]


@pytest.mark.parametrize("line_break", [{"text": "\n"}, {"markup": "\n", "interpretAs": " "}])
def test_wrapped_annotation_lines_are_joined_as_in_text(url, line_break):
    lines = ["我们出门的时候，外面的天", "汽很好，于是去了公园。"]
    expected = summarize_matches(post_check(url, text="\n".join(lines)))
    parts = [{"text": lines[0]}, line_break, {"text": lines[1]}]
    assert len(expected) == 1
    assert summarize_matches(post_check(url, data=json.dumps({"annotation": parts}))) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"language=en-US&text=a", "en-US"),
        (b"text=a", "`language`"),
        (b"language=zh", "`text`"),
        (b"language=zh&data=[", "`data`"),
        (b"language=zh&text=a&mode=some", "`mode`"),
        ("language=zh&text=天汽".encode("gbk"), "UTF-8"),
        (b"language=zh&text=%CC%EC", "UTF-8"),
    ],
)
def test_invalid_request_gets_400(url, body, expected):
    response = requests.post(f"{url}/v2/check", body)
    assert (response.status_code, expected in response.json()["detail"]) == (400, True)


@pytest.mark.parametrize(("character_count", "expected"), [(0, 200), (1, 413), (50_000, 413), (200_000, 413)])
def test_size_limit(url, character_count, expected):
    assert post_check(url, text="好" * (MAX_REQUEST_CHARACTERS + character_count)).status_code == expected


def test_fix_that_would_leave_empty_markup_has_a_message_and_no_replacement(url):
    parts = [{"text": "我的"}, {"markup": "<b>"}, {"text": "的"}, {"markup": "</b>"}, {"text": "书"}]
    response = post_check(url, data=json.dumps({"annotation": parts}))
    assert summarize_matches(response) == [(5, 1, [])]
    assert "请手动修改" in response.json()["matches"][0]["message"]
