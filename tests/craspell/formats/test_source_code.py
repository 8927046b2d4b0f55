"""The reader of comments and docstrings, and the choice of a reader by path."""

import subprocess
import sys
from pathlib import PurePath

import pytest

from craspell.formats import extract_prose, get_file_type, has_reader
from tests.craspell.formats.assertions import assert_marked_are_corrected, read_prose
from tests.helpers import REPOSITORY


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ('"""天§"""\n天汽 = open("天汽.txt")  # 天§\nf(\n    """天汽""",\n)\n"天汽".strip()\nf"天汽"\n', "a.py"),
        ('def f():\n    r"""天§ `天汽`\n\n    >>> 天汽\n    天汽\n\n    :param 天汽: 天§\n    """  # 天§\n', "a.py"),
        ("# open('天汽.txt') 天§\na = '# 天汽'", "a.py"),
        ('#include "天汽.h"\n/* 天§\n * 天§ */ char *a = "// 天汽"; // 天§\n', "a.c"),
        ("/** 天§\n * @param {string} 天汽 天§\n */\nconst a = `/* 天汽 */`, b = /天汽/; // 天§", "a.ts"),
        ("//go:embed 天汽.txt\nvar a string // 天§\nfunc f() {\n// Output:\n// 天汽\n}\n// 天§\n", "a.go"),
        ('/// 天§\n/// ```\n/// 天汽();\n/// ```\n/// 天§\nfn f() { "天汽"; }\n', "a.rs"),
        ('#!/bin/sh\n# 天§\necho "# 天汽" 天汽\ncat <<E\n# 天汽\nE\n', "build"),
        ('<!-- 天§ -->\n<a b="天汽">天汽</a><script>// 天§\n"天汽"</script>', "a.vue"),
        ("-- 天§\nselect '天汽';", "a.sql"),
        ("; 天§\na = b ; 天汽\n", "a.ini"),
        ('# 天§\nset(A "天汽")\n', "CMakeLists.txt"),
    ],
)
def test_only_comments_and_docstrings_are_corrected(template, name):
    assert_marked_are_corrected(template, name)


def test_invalid_code_names_the_cause():
    with pytest.raises(ValueError, match="not valid Python.*line 2"):
        read_prose('a\n"""好', "a.py")
    with pytest.raises(ValueError, match="line 2 has a comment that is not closed"):
        read_prose("a\n/* 好", "a.js")
    with pytest.raises(ValueError, match="identifies the language"):
        extract_prose("# 好", "code")


@pytest.mark.parametrize(
    ("path", "file_type", "is_read"),
    [
        ("a.TXT", "text", True),
        ("LICENSE", "text", False),
        ("a.log", "text", False),
        ("a.md.gz", "markdown", False),
        ("a.htm", "html", True),
        ("a.po", "po", True),
        ("a.py", "code", False),
        ("a.nim", "code", False),
        ("Makefile", "code", False),
        ("requirements.txt", "code", False),
        ("package.json", "json", False),
        ("data/train_zh.json", "json", False),
        ("data/zh/train.json", "json", False),
        ("docs/zh/_toctree.yml", "yaml", False),
        ("locales/ja.json", "json", False),
        ("application.properties", "properties", False),
        ("src/zh-CN.json", "json", True),
        ("_locales/zh_TW/messages.json", "json", True),
        ("public/locales/zh-Hans/common.json", "json", True),
        ("config/locales/devise.zh-CN.yml", "yaml", True),
        ("labels_zh_CN.properties", "properties", True),
    ],
)
def test_file_types(path, file_type, is_read):
    assert (get_file_type(PurePath(path)), has_reader(PurePath(path))) == (file_type, is_read)
    assert has_reader(PurePath(path), comments=True) == (is_read or file_type == "code")


def test_parsers_are_imported_lazily():
    parsers = {"docutils", "javaproperties", "markdown_it", "pygments", "pylatexenc", "torch", "yaml"}
    code = "import sys, craspell.formats; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=REPOSITORY, text=True).split()
    assert "craspell.formats" in modules and parsers.isdisjoint(modules)
