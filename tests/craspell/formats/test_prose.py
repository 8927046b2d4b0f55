"""The conversion of edits to changes of the source."""

import pytest

from craspell.formats import Prose
from tests.craspell.formats.assertions import create_edit, read_prose, replace_text

CUE = "1\n00:00:01,000 --> 00:00:02,000\n"


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("我的母亲\n母亲今年六十岁了，身体还很硬朗。", "a.txt"),
        ("**我的母亲**\n母亲今年六十岁了。", "a.md"),
        (CUE + "我的母亲\n母亲今年六十岁了", "a.srt"),
        ("<b>我的母亲</b>\n母亲今年六十岁了。", "a.html"),
        ("我的母亲\n母亲今年六十岁了。", "a.tex"),
        ("我的母亲\n母亲今年六十岁了。", "a.rst"),
        ("a: >\n  我的母亲\n  母亲今年六十岁了。", "zh.yml"),
    ],
)
def test_repeat_across_a_line_break_is_not_an_error(source, name):
    prose = read_prose(source, name)
    start = prose.text.index("母亲母亲")
    for offset, original, replacement in [
        (0, "母亲", ""),
        (2, "母亲", ""),
        (1, "亲母", ""),
        (3, "亲", ""),
        (0, "母亲母亲", "母亲"),
    ]:
        assert list(prose.locate_edits([create_edit(start + offset, original, replacement)])) == []


@pytest.mark.parametrize("source", ["我的母亲  \n母亲今年", "我的母亲\\\n母亲今年", "::: tip 我的母亲\n母亲今年\n:::"])
def test_title_line_is_not_joined(source):
    assert "我的母亲\n母亲今年" in read_prose(source, "a.md").text


@pytest.mark.parametrize(
    ("source", "name", "original", "replacement", "expected"),
    [
        ("**天**\n汽。", "a.md", "天汽", "天气啊", "**天**\n气啊。"),
        ("**天**\n汽。", "a.md", "天汽", "晴", "**晴**\n。"),
        ("我们们去\n学校", "a.md", "我们们", "我们", "我们去\n学校"),
        ("好汽好", "a.md", "汽", "*<b>", "好\\*\\<b\\>好"),
        ("<p>好汽好", "a.html", "汽", "<&>", "<p>好&lt;&amp;&gt;好"),
        ("好汽好", "a.tex", "汽", "5%", "好5\\%好"),
        ('["好汽"]', "zh.json", "汽", '"。', '["好\\"。"]'),
        ("**好**,好", "a.md", ",", "，", "**好**，好"),
        ("好!好", "a.md", "!", "！", "好！好"),
        ("- 注意:\n", "a.md", ":", "：", "- 注意：\n"),
        ("`a` 好...", "a.md", "...", "……", "`a` 好……"),
        ('好"天"好', "a.md", '"天"', "“天”", "好“天”好"),
        ("a: 好,好", "zh.yml", ",", "，", "a: 好，好"),
        ("好,好::\n\n  a", "a.rst", ",", "，", "好，好::\n\n  a"),
        ("# 好(好)\n", "a.py", "(好)", "（好）", "# 好（好）\n"),
    ],
)
def test_edit_is_escaped_and_keeps_the_markup(source, name, original, replacement, expected):
    assert replace_text(source, name, original, replacement)[0] == expected


@pytest.mark.parametrize(
    ("source", "name", "original", "replacement"),
    [
        ("我们**们**去", "a.md", "我们们", "我们"),
        ("我们[们](a)去", "a.md", "我们们", "我们"),
        ("的# 好", "a.md", "的", ""),
        ("[a]的(b)", "a.md", "的", ""),
        ("好**的“好”**", "a.md", "的", ""),
        (CUE + "好\n啊\n去学校。", "a.srt", "好啊", "好"),
        ("天汽\n====", "a.rst", "汽", "气好"),
        ("a: 好汽好", "zh.yml", "汽", ": "),
        ("/* 好汽好 */", "a.c", "汽", "*/"),
    ],
)
def test_edit_that_would_change_the_structure_is_only_reported(source, name, original, replacement):
    corrected, [finding] = replace_text(source, name, original, replacement)
    assert corrected == source
    assert finding.edit["replacement"] == original and replacement in finding.edit["message"]


def test_listed_fix_leaves_no_blank_line_in_a_cue():
    source = CUE + "我们\n们\n去学校。"
    assert replace_text(source, "a.srt", "我们们", "我们")[0] == source


def test_adjacent_deletions_do_not_empty_markup():
    prose = read_prose("好**的的**好", "a.md")
    findings = prose.locate_edits([create_edit(1, "的", ""), create_edit(2, "的", "")])
    assert prose.apply_findings(findings) == "好**的**好"


def test_finding_without_a_fix_is_located_and_never_written():
    prose = read_prose("> **他**说“好`a`汽", "a.md")
    edits = [{**create_edit(2, "“好x汽", "“好x汽"), "message": "unpaired"}, create_edit(5, "汽", "气")]
    findings = list(prose.locate_edits(edits))
    assert (findings[0].edit, findings[0].splice) == (edits[0], (8, 14, "“好`a`汽"))
    assert prose.apply_findings(findings) == "> **他**说“好`a`气"


def test_punctuation_is_inserted_after_any_character():
    prose = read_prose("见 Python", "a.md")
    assert prose.apply_findings(prose.locate_edits([create_edit(8, "", "。", "punctuation")])) == "见 Python。"


def test_url_is_not_editable():
    assert list(Prose.from_text("www.汽").locate_edits([create_edit(4, "汽", "气")])) == []
