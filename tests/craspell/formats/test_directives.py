"""The comments that disable checking."""

import json

import pytest

from tests.craspell.formats.assertions import assert_marked_are_corrected


@pytest.mark.parametrize(
    ("name", "comment", "line"),
    [
        ("a.txt", "# {}\n", "{}。\n"),
        ("a.md", "<!-- {} -->\n", "{}\n"),
        ("a.md", "\n<!--\n{}\n-->\n\n", "- {}\n"),
        ("a.md", "\n[//]: # ({})\n", "{}\n"),
        ("a.mdx", "{{/* {} */}}\n", "{}\n"),
        ("a.html", "<!-- {} -->\n", "<p>{}</p>\n"),
        ("a.html", "{{# {} #}}\n", "<p>{}</p>\n"),
        ("a.tex", "% {}\n", "{}\n"),
        ("a.rst", ".. {}\n\n", "{}\n\n"),
        ("a.vtt", "NOTE {}\n\n", "1\n00:01.000 --> 00:02.000\n好\n{}\n\n"),
        ("a.po", "# {}\n", '#: a.c\nmsgid "a"\nmsgstr ""\n"{}"\n\n'),
        ("zh.yml", "# {}\n", "- {}\n"),
        ("zh.properties", "# {}\n", "a={}\n"),
        ("a.py", "a = 1  # {}\n", "# {}\n"),
        ("a.c", "/* {} */\n", "// {}\n"),
        ("a.csv", "# {}\n", "{},b\n"),
    ],
)
def test_directives(name, comment, line):
    checked, unchecked = line.format("天§"), line.format("天汽")
    next_line, disable, enable = (comment.format(f"craspell:{n}") for n in ("disable-next-line", "disable", "enable"))
    parts = [checked, next_line, unchecked, checked, disable, unchecked, unchecked, enable, checked, disable, unchecked]
    assert_marked_are_corrected("".join(parts), name, "1")


def test_directives_in_a_notebook():
    sources = ["<!-- craspell:disable-next-line -->\n天汽\n天§ <!-- craspell:disable -->", "天汽"]
    sources.append("<!-- craspell:enable -->\n天§")
    cells = [{"cell_type": "markdown", "source": source} for source in sources]
    assert_marked_are_corrected(json.dumps({"cells": cells}, ensure_ascii=False), "a.ipynb")


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("用 craspell:disable 关闭，天§", "a.txt"),
        ("`<!-- craspell:disable -->`\n```\n<!-- craspell:disable -->\n```\n天§", "a.md"),
        ("<!-- craspell:disabled -->\n天§", "a.md"),
        ("::\n\n  .. craspell:disable\n\n天§", "a.rst"),
        ("a: '# craspell:disable'\nb: 天§", "zh.yml"),
        ("a = '# craspell:disable'\n# 天§", "a.py"),
    ],
)
def test_directive_outside_a_comment_is_ignored(template, name):
    assert_marked_are_corrected(template, name)
