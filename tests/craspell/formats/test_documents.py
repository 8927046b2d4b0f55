"""The readers of plain text, subtitles, HTML, LaTeX, reStructuredText and notebooks."""

import json

import pytest

from craspell.formats import MAX_SOURCE_LENGTHS, extract_prose
from tests.craspell.formats.assertions import assert_marked_are_corrected, correct_source, read_prose


@pytest.mark.parametrize(
    "template",
    [
        "今天天§很好",
        "今天天\n§很好。",
        "早上起来，看见外面的天\n  §很好，于是决定出门去\n公园散步。回来的时候天\n§变了，下起了很大的一\n场雨。",
        "明天\n汽车票\n北京天§\n火车票",
        "出发那天\n\n汽车坏了。",
        "出发那天\n\u3000\u3000汽车坏了。",
        "1. 出发那天\n汽车坏了。\n我们只好走路，到晚上才回到家里。\n大家都累了。",
        "见 https://example.com/天汽，天§很好。",
        "https://example.com/wiki/北京_(今天天汽很好) ftp://a/天汽 file:///天汽 mailto:天汽@a.b (http://a)天§",
    ],
)
def test_plain_text(template):
    assert_marked_are_corrected(template, "a.txt")


@pytest.mark.parametrize(
    "template",
    [
        "1\n00:00:01,000 --> 00:00:02,000\n{\\an8}<i>天</i>§，天\n§，天\n\n"
        "2\n00:00:03,000 --> 00:00:04,000\n汽，天\n-汽\n",
        "\n1\n\n00:00:01,000 --> 00:00:02,000\n\n天§\n2\n00:00:03,000 --> 00:00:04,000\n天§",
        "WEBVTT 天汽\n\nNOTE 天汽\n\n天汽\n00:01.000 --> 00:02.000\n<v 天汽>天§\n\n"
        "NOTE\n天汽\n\n天汽\n00:03.000 --> 00:04.000\n天§",
    ],
)
def test_subtitles(template):
    assert_marked_are_corrected(template, "a.srt")


@pytest.mark.parametrize(
    "template",
    [
        '<!DOCTYPE html><title>天§</title><meta name="description" content="天§"><meta name="a" content="天汽">',
        "<p>天<b>§</b>，天\n  §<p>天</p><p>汽，天<br>汽 &amp; 天§ &nope; & 天§",
        '<a href="天汽" id=天汽 title="天§">天§</a><img\nalt=\'天§\' src="天汽"><input value="天汽" placeholder="天§">',
        "<pre><b>天汽</b></pre>天<code>天汽</code>汽<script>'<p>天汽'</script><style>天汽</style><!-- 天汽 -->天§",
        '<div translate="no"><div>天汽</div>天汽</div>天§<p><code>天汽</p>天§<ruby>天<rt>天汽</ruby>§',
        '{% if a < "天汽" %}天§{{ 天汽 }}<?php echo "天汽"; ?><a title="{{ "天汽" }}">\\(天汽\\)',
        '<a href="a">https://a.b/?a&amp;b=天汽</a>天§<a href="天汽',
    ],
)
def test_html(template):
    assert_marked_are_corrected(template, "a.html")


@pytest.mark.parametrize(
    "template",
    [
        "\\section[天§]{天§}\\label{天汽}\n天\n§，天\\textbf{§}{\\bf 天§}，天\n\n汽 % 天汽\n50\\% 天§",
        "\\ref{天汽}\\cite[天汽]{天汽，}\\includegraphics[a]{天汽}\\input{天汽}\\href{a%天汽}{天§}\\url{%天汽}天§",
        "$天汽$$天汽$ $$天汽$$ \\(天汽\\) \\[\\text{$天汽$}\\] 天§ \\$天§\n\\begin{align*}天汽\\end{align*}天§",
        "\\verb|天汽%|天§\\mintinline{c}{天汽}\n\\begin{lstlisting}\n$天汽{\n\\end{lstlisting}\n天§",
        "\\newcommand{\\a}[1]{天汽，}\\def\\b#1{天汽，$}\\newcommand\\c{天汽。}\\天汽 天§",
        "\\unknown{天汽}\\unknown[天汽]{天§，很好}\\textcolor{天汽}{天§}\\footnote{天§}",
        "\\begin{frame}{天§}\\begin{tabular}{>{$}c}天 & 汽 天§\\\\[1em]\\end{tabular}\\item[天§] [天§]\\end{frame}\\",
    ],
)
def test_latex(template):
    assert_marked_are_corrected(template, "a.tex")


@pytest.mark.parametrize(
    "template",
    [
        "今天天§\n========\n\n天\n§ **天§** ``天汽`` :ref:`天汽` "
        "`天汽 <a>`_ 天汽_ |天汽| 天\\ *§*\n\n.. _天汽: a\n\n.. 天汽",
        "天§::\n\n   天汽\n\n>>> 天汽\n\n.. code-block:: python\n   :linenos:\n\n   天汽\n\n"
        ".. math:: 天汽\n\n- 天§\n-\t天§",
        ".. note:: 天§\n\n   天§\n\n.. toctree::\n\n   天汽\n\n.. include:: 天汽.rst\n\n.. figure:: 天汽.png\n\n   天§",
        ".. seealso:: 天§\n\n.. py:function:: 天汽(a)\n   :module: 天汽\n\n   天§\n\n   :param 天汽: 天§",
        "+------+------+\n| 天§ | 天§ |\n| 天§ | a    |\n+------+------+",
        ".. list-table::\n\n   * - 天§\n     - 天§\n\n𠀀天§𠀁 天§ https://a.b/天汽",
        "今天天汽\n========\n\n见 `今天天汽`_",
    ],
)
def test_restructured_text(template):
    assert_marked_are_corrected(template, "a.rst")


def test_restructured_text_is_read_across_chunks(monkeypatch):
    monkeypatch.setattr("craspell.formats.restructured_text_parser._MIN_CHUNK_LENGTH", 1)
    titles = ["====\n天§\n====", "天§\n----", "天§\n~~~~", "====\n天§\n====", "天§\n----"]
    table = "====  ====\n天§  天§\n\n天§  天§\n====  ===="
    template = "\n\n".join([*titles, table, "天§::", "> 天汽", ".. versionadded:: 1.0\n   天§"])
    assert_marked_are_corrected(template, "a.rst")


@pytest.mark.parametrize("ensure_ascii", [False, True])
@pytest.mark.parametrize("indent", [None, 1])
def test_notebook(ensure_ascii, indent):
    def create_notebook(character):
        cells = [
            {"source": [f"# 天{character}\n", "\n", "`天汽` 天\n", character], "cell_type": "markdown"},
            {"cell_type": "code", "source": ["'天汽'"], "outputs": [{"text": ["天汽"]}]},
            {"cell_type": "markdown", "metadata": {"source": "天汽"}, "source": f'"天{character}" [a](#天{character})'},
        ]
        return json.dumps({"cells": cells, "nbformat": 4}, ensure_ascii=ensure_ascii, indent=indent)

    assert correct_source(create_notebook("汽"), "a.ipynb") == create_notebook("气")


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("好", "a.srt", "no subtitle timings"),
        ('{"worksheets": []}', "a.ipynb", "not a notebook"),
        ('{\n"cells": [', "a.ipynb", "line 2 is not JSON"),
        ("好\n\n" + "好" * 30_000, "a.rst", "line 3 starts a paragraph of more than"),
        ("".join(" " * depth + "好\n\n" for depth in range(400)), "a.rst", "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_file_names_the_cause(source, name, message):
    with pytest.raises(ValueError, match=message):
        read_prose(source, name)


@pytest.mark.parametrize("file_type", MAX_SOURCE_LENGTHS)
def test_source_past_the_limit_is_refused(file_type):
    with pytest.raises(ValueError, match=f"the limit for {file_type} is"):
        extract_prose("[" * (MAX_SOURCE_LENGTHS[file_type] + 1), file_type)
