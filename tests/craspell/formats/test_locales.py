"""The readers of locale files."""

import json

import pytest

from tests.craspell.formats.assertions import assert_marked_are_corrected, correct_source, read_prose, replace_text


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ('{"天汽" : "天§\\n\\"天§",\n"a": ["天§", {"天汽": "天§"}, 1], "b": "img/天汽.png"}', "zh.json"),
        ("天汽: 天§ # 天汽\n? 天汽\n: - '天''天§'\n  - \"\\t天§\"\n  - {天汽: 天§}\n? [天汽]\n: 天\n  §\n", "zh.yml"),
        (
            "a: &x 天§\nb: *x\nc: !include 天汽\nd: | # 天汽\n  天§，天\n  汽\ne: >-\n  天\n  §，天\n\n  汽\n",
            "zh.yml",
        ),
        ("# 天汽\n天汽=天§\n天汽\\ 天汽 : 天\\\n   §\n天汽 天§\n天汽\n! 天汽\n天\\\n 天汽=\\\n 天§", "a_zh.properties"),
        (
            'msgid ""\nmsgstr ""\n"Last-Translator: 天汽\\n"\n"Language: zh_CN\\n"\n\n'
            '# 天汽\nmsgctxt "天汽"\nmsgid "天汽"\n'
            'msgstr ""\n"\\"天"\n"§ http://a"\n"/天汽"\n\n'
            'msgid "a"\nmsgid_plural "天汽"\nmsgstr[0] "天§"\n#~ msgstr "天汽"',
            "a.po",
        ),
        ('msgid ""\nmsgstr "Language: ja\\n"\n\nmsgid "a"\nmsgstr "天汽"', "a.po"),
    ],
)
def test_only_values_are_corrected(template, name):
    assert_marked_are_corrected(template, name)


@pytest.mark.parametrize(
    "message",
    [
        "{天汽} {{天汽}} ${天汽} %{天汽} %(天汽)s %天汽% $t(天汽) @:天汽 天§",
        "天%s汽，天{0}汽，100%的天§，天<b>§</b><a href='天汽'>天§</a><code>天汽</code>",
        "{n, plural, one {天§{天汽}} other {{m, select, 天汽 {天§} other {#天§}}}}天§",
        ":ref:`天汽` [天§](天汽) 天|汽",
    ],
)
def test_placeholders_are_unchanged(message):
    assert_marked_are_corrected(json.dumps({"a": message}, ensure_ascii=False), "zh.json")


@pytest.mark.parametrize(
    ("template", "name"), [('{"a": "%s"}', "zh.json"), ('a: "%s"', "zh.yaml"), ("a=%s", "zh.properties")]
)
def test_unicode_escapes_stay_escapes(template, name):
    source = template % "\\u5929\\u6c7d,\\u597d"
    assert correct_source(source, name) == template % "\\u5929\\u6c14,\\u597d"
    assert replace_text(source, name, ",", "，")[0] == template % "\\u5929\\u6c7d\\uff0c\\u597d"


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ('{\n"a": "好",}', "zh.json", "line 2 is not JSON"),
        ("[" * 1_000_000, "zh.json", "is not JSON"),
        ("a: 好\nb: c: d", "zh.yml", "line 2 is not YAML"),
        ("[" * 1000, "zh.yml", "nested more than"),
        ("a=b\nc=\\u12", "zh.properties", "line 2 has the invalid escape"),
        ("a=" + "好\\\n" * 300, "zh.properties", "line 201 continues an entry"),
        ('msgid "a"\nmsgstr "好', "a.po", "line 2 is not"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_file_names_the_cause(source, name, message):
    with pytest.raises(ValueError, match=message):
        read_prose(source, name)
