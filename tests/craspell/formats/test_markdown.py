"""The Markdown and MDX readers."""

from urllib.parse import quote

import pytest

from tests.craspell.formats.assertions import assert_marked_are_corrected, correct_source, read_prose, replace_text


@pytest.mark.parametrize(
    "template",
    [
        "# 天§\n\n天§很好，**天**§ *天§* ~~天§~~\n\n天§\n===",
        "天\n§\n\n> 天\n> §\n\n- 天\n  §\n- 天\n- 汽\n\n天  \n汽，天\\\n汽，天<br>汽",
        "`天汽` ``天`汽`` 天`a`汽 天§\n\n```\n天汽\n```\n\n    天汽\n\n~~~天汽\n天汽",
        "- 天§\n\n      天汽\n\n  ```\n  天汽\n  ```\n-\t天\t天§\n\t- 天§\n\t\t天§",
        '[天§](天汽.md "天汽")天§ ![天§](天汽.png) [天](a)§ <http://a.b/天汽> https://a.b/c_d/天汽 天§',
        "[![天§ `天汽`](天汽.png)](天汽.md) ![天汽][] ![[天汽.png]]\n\n[天汽]: a.png",
        "[天汽] [天汽][] [天§][天汽] [天§啊]\n\n[天汽]: 天汽.md",
        "| 天§ | `天汽` | 天 | 汽 |\n|---|---|---|---|\n| 天§ \\| 天§ | [a](天汽) | 天§ |",
        "天§\\ 天§\\天§\\*天§\\",
        "\u3000\n\u3000天§\n天§\0天§",
    ],
)
def test_commonmark(template):
    assert_marked_are_corrected(template, "a.md")


@pytest.mark.parametrize(
    "template",
    [
        "---\ntitle: 天汽\n---\n天§\n\n---\n\n天§",
        "---\n# 天汽\ntitle: 天汽\n---\n天§",
        "---\n\ntitle: 天汽\n...\n天§",
        "---\n\n天§\n\n---\n",
        '+++\n[extra]\n\ntitle = "天汽"\n+++\n天§',
        "[[天汽]] [^天汽] $天汽$ {{ 天汽 }} $5 的天§和 $6\n\n$$\n天汽\n$$",
        "$$\na\n\n天汽\n$$\n\n天§\n$$\n天汽\n\n天汽\n$$\n天§ $$天汽\n$$\n\n天§",
        "\\(天汽\\) \\[天§\\] \\[a_{天汽}\\] $ \\text{天汽} $\n\n\\[\n天汽\n\n天汽\n\\]\n\n天§",
        "\\begin{align}\n天汽\n\n天汽\n\\end{align}\n\n天§",
        "花了5$买的，今天天§很好，又花了3$。",
        "天§\n{% highlight py %}\n天汽\n\n天汽\n{% endhighlight %}\n天§ {% link 天汽 %}",
        "{{< highlight go >}}\n天汽\n\n天汽\n{{< /highlight >}}\n\n{% highlight c %}天汽{% endhighlight %} 天§",
        "天§[^天汽]\n\n[^天汽]: 天§\n\n    天§\n\n[^2]: 天§",
        '!!! note "天§"\n\n    天§\n\n\n    天§\n\n        天汽\n\n天§\n\n    天汽',
        '=== "天§"\n\n    天§\n\n    ??? tip\n        天§\n\n=== "b"\n    ```\n    天汽\n    ```',
        "::: tip 天§\n天§，天\n:::\n汽\n\n:::note[天§]\n汽\n:::\n\n:::{code-block}\n天汽\n:::",
        "## 天§ {#天汽}\n\nimport A from './天汽'\n\nimport 是天§",
        "https://example.com/wiki/北京_(今天天汽很好) ftp://a/天汽 file:///天汽 www.a.b/c_d?a&b=天汽 (http://a)天§",
    ],
)
def test_extensions(template):
    assert_marked_are_corrected(template, "a.md")


@pytest.mark.parametrize(
    "template",
    [
        '<a href="天汽">天§</a>\n\n<!-- 天汽 -->\n\n<div title="天汽">\n</div>',
        "天§<code>天汽</code><kbd>天汽</kbd> <script>天汽</script> <code>没有结束的天§",
        "<script>\n天汽\n\n天汽\n</script>\n\n<code>\n\n天汽\n\n</code>\n\n天§",
        '<p>天§</p>\n\n<details><summary>天§</summary>\n`天汽`\n\n天§ <img alt="天§" src="天汽">\n</details>',
        "<div>\n<pre>\n天汽\n\n天汽\n</pre>\n</div>\n\n> <p>天\n> §</p>",
        "<ruby>天<rt>天汽</rt></ruby>§",
    ],
)
def test_embedded_html(template):
    assert_marked_are_corrected(template, "a.md")


@pytest.mark.parametrize(
    "template",
    [
        "import {天汽} from './天汽'\nexport const a = {\n  b: '天汽',\n\n  c: '天汽'\n}\n\n天§",
        "天§ {天汽} {a({b: '}天汽'})} {/* 天汽 */} 天§",
        '<Card a={{b: "天汽"}} c={d > 1 ? "天汽" : ""}>天§</Card>',
        '<Tabs\n  a="天汽"\n\n  b={[`天汽`]}>\n    天§ `天汽`\n</Tabs>\n\n{\n  天汽\n\n  + 天汽\n}\n\n1 < 2 天§',
    ],
)
def test_mdx(template):
    assert_marked_are_corrected(template, "a.mdx")


@pytest.mark.parametrize(
    "template",
    [
        "## 今天天§\n\n[说明](#今天天§) [a](./a.md#今天天§) [b](b.md#今天天汽) `[c](#今天天汽)` [d](#天汽)",
        '## 1. 天§ `A`，好\n\n[a](#1-天§-a好) [b][c] <a href="#1-天§-a好">d</a>\n\n[c]: #1-天§-a好',
        "# 天§\n# 天§\n\n[a](#天§-1) [[#天§]]",
        "# A.b 天§\n\n[a](#a-b-天§) [b](#a.b-天§) [c](#ab-天§)",
    ],
)
def test_links_follow_a_corrected_heading(template):
    assert_marked_are_corrected(template, "docs/a.md")


def test_link_keeps_its_percent_encoding():
    assert correct_source(f"# 天汽\n[a](#{quote('天汽')})", "a.md") == f"# 天气\n[a](#{quote('天气')})"


def test_link_follows_a_heading_that_becomes_a_duplicate():
    assert correct_source("# 天汽\n# 天气\n[a](#天汽) [b](#天气)", "a.md") == "# 天气\n# 天气\n[a](#天气) [b](#天气-1)"


def test_link_is_unchanged_if_its_heading_is_unchanged():
    source = "# 天汽\n[a](#天汽) 依懒"
    assert replace_text(source, "a.md", "懒", "赖")[0] == "# 天汽\n[a](#天汽) 依赖"


def test_placeholders_have_no_punctuation():
    source = '见`a(`、[甲](b "c")、![](d)<b>乙</b>[^1]:smile: $(e$&amp;'
    assert read_prose(source, "a.md").text == "见x、甲、\n乙x x&\n"


def test_entity_is_read_as_its_character():
    assert correct_source("天&#x6C7D;", "a.md") == "天气"


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [("> " * 200 + "好", "a.md", "nested more than"), ("好{" * 100, "a.mdx", "unclosed MDX")],
)
def test_limits(source, name, message):
    with pytest.raises(ValueError, match=message):
        read_prose(source, name)
