import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling_craspell.punctuation import find_punctuation_edits
from modeling_craspell.schema import apply_edits


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("你好,世界!", "你好，世界！"),
        ("他来了, 我们走吧.", "他来了，我们走吧。"),
        ("他来了.我们走吧.", "他来了。我们走吧。"),
        ("结论 : 方法可行 ?", "结论：方法可行？"),
        ("时间:12:30;地点:三楼。", "时间：12:30；地点：三楼。"),
        ("先安装Python,再运行。", "先安装Python，再运行。"),
        ("到2020年底共有15,其中一半是新的。", "到2020年底共有15，其中一半是新的。"),
        ("真的吗?!", "真的吗？！"),
        ("各县(市、区)负责。", "各县（市、区）负责。"),
        ("世界贸易组织（WTO)成立了。", "世界贸易组织（WTO）成立了。"),
        ("加入WTO(世界贸易组织)以后。", "加入WTO（世界贸易组织）以后。"),
        ("(一)总则", "（一）总则"),
        ('他说:"你好."', "他说：“你好。”"),
        ('他说：“你好"。', "他说：“你好”。"),
        ("他说：“我不说'不'字。”", "他说：“我不说‘不’字。”"),
        ('他說：「好。」她說："不好。"', "他說：「好。」她說：「不好。」"),
        ('"第一段话。\n"第二段话。"', "“第一段话。\n“第二段话。”"),
        ('他说："第一段话。\n第二段话。"', "他说：“第一段话。\n第二段话。”"),
        ("这叫”哈希“。", "这叫“哈希”。"),
        ("这叫“哈希“。", "这叫“哈希”。"),
        ("好，，我们走。。", "好，我们走。"),
        ("好,，我们走。", "好，我们走。"),
        ("太好了！！！！！", "太好了！！！"),
        ("他想了想...没说话。", "他想了想……没说话。"),
        ("他想了想......", "他想了想……"),
        ("他想了想。。。", "他想了想……"),
        ("他想了想…没说话。", "他想了想……没说话。"),
        ("他的身份--教师。", "他的身份——教师。"),
        ("我读了<<红楼梦>>。", "我读了《红楼梦》。"),
        ("我读了《红楼梦>>。", "我读了《红楼梦》。"),
        ("有苹果、香蕉、等水果。", "有苹果、香蕉等水果。"),
        ("见https://example.com/a?b=1，很好,对吧。", "见https://example.com/a?b=1，很好，对吧。"),
        ("第一行,很好\r\n第二行,也好", "第一行，很好\r\n第二行，也好"),
    ],
)
def test_error_is_corrected(text, expected):
    assert apply_edits(text, find_punctuation_edits(text)) == expected
    assert find_punctuation_edits(expected) == []


@pytest.mark.parametrize(
    ("text", "start", "original"),
    [
        ("他说：“你好。", 3, "“"),
        ("你好。”他说。", 3, "”"),
        ("这是（一个例子。", 2, "（"),
        ("这是一个例子）。", 6, "）"),
        ("我读了《红楼梦。", 3, "《"),
        ("他說：「你好。", 3, "「"),
        ('他说："你好。', 3, '"'),
        ("他来了，。我们走。", 3, "，。"),
        ("马克.吐温是作家。", 2, "."),
        ("他说：“你好。\n下一段。\n她说：“再见。”", 3, "“"),
    ],
)
def test_error_without_a_single_fix_is_only_reported(text, start, original):
    [edit] = find_punctuation_edits(text)
    assert (edit["start"], edit["original"], edit["replacement"]) == (start, original, original)


def test_distant_closer_does_not_match_an_opener():
    text = "这是（例子。\n" + "中间一段。\n" * 5 + "结束了）。"
    assert [edit["original"] for edit in find_punctuation_edits(text)] == ["（", "）"]


@pytest.mark.parametrize(
    "text",
    [
        "价格是1,234.56元，比例为3:2，时间是12:30。",
        "取值范围是(0, 1]，坐标是(3,4)。",
        "详见https://example.com/搜索?q=a,b和www.example.com。",
        "请发邮件到a.b@example.com，附上报告.docx文件。",
        "他说：“Hello, world! It's fine.”然后走了。",
        "The word 你好, which means hello, is common.",
        "世界贸易组织(WTO)成立了。",
        "他在Yahoo!工作，先在Apple Inc.，后在Yahoo!，都不错。",
        '调用print("你好,世界")即可。',
        "输入`你好,世界`即可。",
        'print("你好,世界");',
        'name = "张三,李四"',
        '"姓名": "张三",',
        "```\n你好,世界\n```",
        "请看[文档](docs/说明.md)和![图片](a.png)。",
        '点击<a href="x">这里</a>继续。',
        "按下 ? 查看帮助，输入 :wq 退出。",
        "1) 第一项；2）第二项；a) 第三项。",
        "一）总则",
        "一.总则",
        "1.总则",
        "第一章 总则..........12",
        "数列1,2,...,n是递增的。",
        "谢谢你:)",
        '这台显示器是27"的。',
        "真的吗？！太好了！！！",
        "他想了想……没说话——真的。",
        "包括类别、等级、等价物。",
        "不能有等、靠、要的思想，也不要总是等车、等人。",
        "一、等一等再说",
        "“第一段。\n“第二段，有‘引文’。\n“第三段。”",
        "他说：“第一段。\n\n第二段。”",
        "他說：「這是『書』。」",
        "今日は,いい天気ですね...「本当",
        "句号“。”、逗号“，”都是点号。",
        "国发〔2020〕1号《关于〈条例〉的通知》",
        "",
    ],
)
def test_correct_text_has_no_findings(text):
    assert find_punctuation_edits(text) == []


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.text("中文等一 a1\n，。、！,.!?:;()（）“”‘’\"'<>《》…-`"))
def test_edits_are_disjoint_and_change_only_punctuation(text):
    edits = find_punctuation_edits(text)
    assert all(first["end"] <= second["start"] for first, second in zip(edits, edits[1:], strict=False))
    for edit in edits:
        assert edit["original"] == text[edit["start"] : edit["end"]] != ""
        assert edit["kind"] == "punctuation" and " / " in edit["message"]
        assert not any(character.isalnum() or character == "\n" for character in edit["original"] + edit["replacement"])
