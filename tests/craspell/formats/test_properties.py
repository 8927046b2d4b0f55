"""For every reader, any edits change only prose, and an independent parser finds the same structure afterward."""

import ast
import csv
import io
import json
import re
from html.parser import HTMLParser

import javaproperties
import polib
import pytest
import yaml
from docutils import nodes
from docutils.core import publish_doctree
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pygments.lexers import get_lexer_by_name
from pylatexenc.latexwalker import LatexWalker

from tests.craspell.formats.assertions import correct_source, create_edit, read_prose

FRAGMENTS = ["天", "汽", "的的", "好，好", "好,好", "“好”", "好。", "好 a", "好1"]
REPLACEMENTS = [
    "",
    "",
    "气",
    "天气",
    "，",
    "……",
    "“",
    "a",
    "1.",
    " ",
    "\t",
    "*/",
    "**",
    "```",
    "-->",
    '"""',
    ": ",
    " #",
]
REPLACEMENTS += [
    f"{before}{c}{after}" for c in "\\`*_[]()<>&$|~{}#%\"',;:!=-+@" for before, after in (("", ""), ("气", "气"))
]


def get_markdown_structure(source):
    def flatten(tokens):
        for token in tokens:
            if token.type != "text":
                is_literal = token.type in ("code_inline", "fence", "html_inline")
                yield token.type, token.attrs, token.map, token.content if is_literal else None
                yield from flatten(token.children or [])

    return list(flatten(MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(source)))


def get_html_structure(source):
    parser, events = HTMLParser(), []
    parser.handle_starttag = lambda tag, attributes: events.append((tag, [name for name, _ in attributes]))
    parser.handle_endtag = parser.handle_comment = events.append
    parser.feed(source)
    return events


def get_latex_structure(source):
    def flatten(node_list):
        for node in node_list:
            name = getattr(node, "macroname", None)
            if (
                node
                and not (hasattr(node, "chars") or name in tuple("%&#$_{}"))
                and getattr(node, "specials_chars", "&") == "&"
            ):
                yield type(node), name
                arguments = getattr(getattr(node, "nodeargd", None), "argnlist", [])
                yield from flatten([*getattr(node, "nodelist", []), *arguments])

    return list(flatten(LatexWalker(source, tolerant_parsing=False).get_latex_nodes()[0]))


def get_rst_structure(source):
    document = publish_doctree(source, settings_overrides={"report_level": 5, "_disable_config": True})
    return [node.tagname for node in document.findall(nodes.Element)]


def get_value_structure(value):
    if isinstance(value, dict):
        return {key: get_value_structure(item) for key, item in value.items()}
    if isinstance(value, list):
        return [get_value_structure(item) for item in value]
    return re.findall(r"\{[^{}]*\}|%|<[^<>]*>", value) if isinstance(value, str) else value


def get_notebook_structure(source):
    return [get_markdown_structure("".join(cell["source"])) for cell in json.loads(source)["cells"]]


def get_python_structure(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.dump(tree)


def get_table_structure(source, delimiter):
    return [(row[0], row[2:]) for row in csv.reader(io.StringIO(source, newline=""), delimiter=delimiter, strict=True)]


MARKDOWN_BLOCKS = [
    "# §\n\n",
    "§\n§\n\n",
    "§**§**§ *§* ~~§~~ _§_ §\n\n",
    '§[§](禁 "禁")§![§](禁)§`禁`§<b>§</b>§\n\n',
    "> §\n> - §\n>   §\n\n",
    "1. §  \n   §\n\n```禁\n禁\n```\n\n",
    "| § | § |\n|---|---|\n| § | `禁` |\n\n",
    "[a]§(b) 1§. §# https://a.b/禁 §\n\n",
]
# Each reader has a prefix, blocks in which § is prose, a suffix, and a function that returns the structure.
READERS = {
    "a.txt": ("", ["§\n§。\n", "§，http://a/禁 §\n\n"], "", lambda source: [not line for line in source.splitlines()]),
    "a.md": ("", MARKDOWN_BLOCKS, "", get_markdown_structure),
    "a.mdx": ("import 禁 from '禁'\n\n", [*MARKDOWN_BLOCKS, "§{禁}§<A b={禁}>§</A>\n\n"], "", get_markdown_structure),
    "a.html": (
        "<title>§</title>",
        ["<p>§<b>§</b>\n §&amp;§</p>\n", "<img src=禁 alt=\"§\" title='§'>§", "<code>禁</code>§<!--禁-->{{禁}}§"],
        "",
        get_html_structure,
    ),
    "a.tex": (
        "",
        [
            "\\section{§}\\label{禁}\n§\n§\n\n",
            "§\\textbf{§}§$禁$§% 禁\n",
            "\\begin{itemize}\\item §\\end{itemize} §\\%§",
        ],
        "",
        get_latex_structure,
    ),
    "a.rst": (
        "",
        [
            "§\n" + "=" * 24 + "\n\n",
            "§ **§** ``禁`` §\n§\n\n",
            "- §::\n\n    禁\n\n.. note:: §\n\n",
            "====  ====\n天汽  的的\n====  ====\n\n",
        ],
        "",
        get_rst_structure,
    ),
    "a.ipynb": (
        '{"cells": [',
        [
            json.dumps({"cell_type": "markdown", "source": block.splitlines(True)}, ensure_ascii=False) + ",\n"
            for block in MARKDOWN_BLOCKS
        ],
        '{"cell_type": "code", "source": ["禁"]}]}',
        get_notebook_structure,
    ),
    "a.srt": (
        "",
        ["1\n00:00:01,000 --> 00:00:02,000\n§\n<i>§</i>\n- §\n\n"],
        "",
        lambda source: re.findall(r"\n\s*\n|.*-->.*|<[^<>]*>|\{.*\}", source),
    ),
    "a.csv": ("a,text,b\n", ["禁,§,禁\n", '禁,"§""\n§",禁\n'], "", lambda source: get_table_structure(source, ",")),
    "a.tsv": ("a\ttext\tb\n", ["禁\t§\t禁\n"], "", lambda source: get_table_structure(source, "\t")),
    "a.jsonl": (
        "",
        ['{"禁": "禁", "text": "§\\n§"}\n'],
        "",
        lambda source: [list(json.loads(line)) for line in source.splitlines()],
    ),
    "zh.json": (
        "[",
        ['{"禁": "§{禁}§%s§\\n<b>§</b>"},\n', '["§"],'],
        "1]",
        lambda source: get_value_structure(json.loads(source)),
    ),
    "zh.yml": (
        "",
        [
            "- 禁: § # 禁\n",
            "- '§''§'\n",
            '- "§\\n§%{禁}"\n',
            "- |\n  §\n  §\n",
            "- >\n  §\n  §\n",
            "- §\n  §\n",
            "- [§]\n",
        ],
        "",
        lambda source: get_value_structure(yaml.safe_load(source)),
    ),
    "zh.properties": (
        "",
        ["禁=§{0}§\n", "# 禁\n禁 §\\\n  §\n"],
        "",
        lambda source: [(key, get_value_structure(value)) for key, value in javaproperties.loads(source, list)],
    ),
    "a.po": (
        "",
        ['# 禁\nmsgid "禁"\nmsgstr ""\n"§%(禁)s§\\n"\n"§"\n\n'],
        "",
        lambda source: [(entry.msgid, get_value_structure(entry.msgstr)) for entry in polib.pofile(source)],
    ),
    "a.py": (
        "",
        ['def 禁():\n    """§\n    §"""\n', "禁 = '禁'  # §\n", "class 禁:\n    '§'\n"],
        "",
        get_python_structure,
    ),
    "a.js": (
        "",
        ['/*§\n * §*/ f("禁"); //§\n', "禁 = `禁`; // § `禁`\n"],
        "",
        lambda source: [kind for kind, _ in get_lexer_by_name("js").get_tokens(source)],
    ),
}


@pytest.mark.parametrize("name", READERS)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.randoms(use_true_random=True))
def test_edits_change_only_prose_and_keep_the_structure(name, random):
    prefix, blocks, suffix, get_structure = READERS[name]
    template = (prefix + "".join(random.choices(blocks, k=3)) + suffix).replace("\n", random.choice(["\n", "\r\n"]))
    fragments = [fragment for fragment in FRAGMENTS if "," not in fragment or name not in ("a.csv", "zh.yml")]
    source = re.sub("§", lambda _: "".join(random.choices(fragments, k=random.randint(1, 2))), template)
    prose = read_prose(source, name, "text")
    assert "禁" not in re.sub("http://a/禁", "", prose.text)

    edits, offset = [], random.randint(0, 3)
    while offset < len(prose.text):
        original = prose.text[offset : offset + random.choice([0, 1, 1, 1, 2, 3])]
        edits.append(create_edit(offset, original, random.choice(REPLACEMENTS[: random.choice([7, None])])))
        offset += max(len(original), 1) + random.choice([0, 0, 1, 2, 5])
    corrected = prose.apply_findings(finding for finding in prose.locate_edits(edits) if random.random() < 0.9)

    assert re.findall("[禁\r\n]", corrected) == re.findall("[禁\r\n]", source)
    assert get_structure(corrected) == get_structure(source)
    # A reader that refused every edit would also pass the assertions above.
    substitutions = [create_edit(match.start(), match[0], "气") for match in re.finditer("[天汽的好]", prose.text)]
    assert prose.apply_findings(prose.locate_edits(substitutions)) == re.sub("[天汽的好]", "气", source)


MARKUP = [
    "天汽",
    "天",
    "汽",
    "好。",
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    " ",
    "    ",
    "\t",
    "\0",
    "\u2028",
    "😀",
    "a",
    "```",
    "](",
    "![",
    "<b>",
]
MARKUP += [
    "> ",
    "- ",
    "|-|",
    "&amp;",
    "<pre>",
    "<!--",
    "-->",
    "$$",
    "[^a]: ",
    "!!! a\n",
    "::: a ",
    "::",
    ".. ",
    "====",
    "/*",
    "*/",
]
MARKUP += [
    "\\a",
    "\\begin{a}",
    "\\item",
    "\\verb",
    "msgstr ",
    "00:01 --> 00:02\n",
    "craspell:disable-next-line",
    *"\\`*_[]()<>&$|~{}#%\"':=,",
]


@pytest.mark.parametrize("name", READERS)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(MARKUP), max_size=40).map("".join))
def test_malformed_file_is_refused_or_changes_only_at_its_typos(name, source):
    try:
        corrected = correct_source(source, name, "1")
    except ValueError as error:
        assert re.match(r"line \d+|has |is not |could be |no line", str(error))
    else:
        assert {pair for pair in zip(source, corrected, strict=True) if pair[0] != pair[1]} <= {("汽", "气")}
