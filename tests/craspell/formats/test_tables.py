"""The readers of CSV, TSV and JSON Lines."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.craspell.formats.assertions import assert_marked_are_corrected, correct_source, read_prose, replace_text

FRAGMENTS = ["天汽", "天", "汽", "好，", "。", "\n", "\r\n", "\r", " ", "\t", '"', ",", "\\", "😀", "\u2028"]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.characters(codec="utf-8"), max_size=20).map("".join)


@pytest.mark.parametrize(
    ("template", "column"),
    [
        ('id,text,note\n1,天§,天汽\n2,"天§,""天§""\n天§",天汽\n\n,,\n3\n', "text"),
        ("天汽报表\ntext\n\nid; TEXT ;note\n1;天§,好;天汽", "text"),
        ("天汽报表,,\n日期,天汽,\n,text,note\n1,天§,天汽", "text"),
        ('sep=;\n"id";"text"\n"天汽";"天§";\n', "text"),
        ('note\ttext\n"天汽\t天§"好\n天汽\t"天§', "text"),
        ("text\n天§，好,天§", "text"),
        ("天汽\n\ntext\n天§", "text"),
        ("# 天汽\ntext\n天§", "text"),
        ("天汽,,天汽\nid,text,note\n1,天§,天汽", "text"),
        ("天汽,天§\n2,天§", "2"),
        ("1;今天天§很好;1,5", "2"),
        ("天汽,好\t天§,好\n", "2"),
        ("sep=;\n天汽,天汽;天§", "2"),
    ],
)
def test_tables(template, column):
    assert_marked_are_corrected(template, "a.csv", column)


def test_json_lines_keep_their_spacing_and_escapes():
    template = (
        '{"a": {"text": "天汽"} ,"text":"天§\\n\\"天§", "n": 1.10}\n\n{"text": null}\n{"b": "天汽"}\n{"Text": "天§"}'
    )
    assert_marked_are_corrected(template, "a.jsonl", "text")
    assert correct_source(json.dumps({"text": "😀天汽"}), "a.jsonl", "text") == json.dumps({"text": "😀天气"})


@pytest.mark.parametrize("url", ["https://example.com/\\u5929\\u6c7d", "https:\\/\\/example.com\\/天汽"])
def test_escaped_url_is_unchanged(url):
    source = f'{{"text":"{url}"}}'
    assert correct_source(source, "a.jsonl", "text") == source


@pytest.mark.parametrize(
    ("source", "replacement", "expected"),
    [
        ("text\n好汽好\n", "气,", 'text\n"好气,好"\n'),
        ('id,text\n1,汽"\n', '"', 'id,text\n1,""""""\n'),
        ('id,text\n1,"汽"\n', ',"', 'id,text\n1,","""\n'),
        ("id，text\n1，汽\n", "气，", 'id，text\n1，"气，"\n'),
    ],
)
def test_cell_is_quoted_when_an_edit_requires_it(source, replacement, expected):
    assert replace_text(source, "a.csv", "汽", replacement, column="text")[0] == expected


@pytest.mark.parametrize(
    ("source", "name", "column", "message"),
    [
        ("id,text\n", "a.csv", None, "--column"),
        ("id,body\n", "a.csv", "text", "no column text.*'body'"),
        ("id,body\n1,好\n2,text\n3,好\n", "a.csv", "text", "no column text"),
        ("id,body\n1,a;text;b\n", "a.csv", "text", "no column text"),
        ("body\n好\ntext\n好\n", "a.csv", "text", "no column text"),
        ("id,body\n", "a.csv", "3", "no column 3"),
        ("1,好;好\n", "a.csv", "2", "could be delimited by ',' or ';'"),
        ("text,text\n", "a.csv", "text", "2 columns named"),
        ("id,text\n1,好,好\n", "a.csv", "text", "line 2 has 3 cells"),
        ('id,text\n1,好\n2,"好\n', "a.csv", "text", "line 3 has a quoted cell"),
        ('{"text": "好"}\n{"text"', "a.jsonl", "text", "line 2 is not JSON"),
        ("[1]", "a.jsonl", "text", "not a JSON object"),
        ('{"text": 1}', "a.jsonl", "text", "not a string"),
        ('{"body": "好"}', "a.jsonl", "text", "no line has"),
    ],
)
def test_invalid_file_names_the_cause(source, name, column, message):
    with pytest.raises(ValueError, match=message):
        read_prose(source, name, column)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(texts, texts)), st.sampled_from(",;"), st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
def test_corrected_table_equals_the_table_of_corrected_cells(rows, delimiter, quoting):
    def write_table(rows):
        csv.writer(file := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows([("note", "text"), *rows])
        return file.getvalue()

    expected = write_table((note, text.replace("天汽", "天气")) for note, text in rows)
    assert correct_source(write_table(rows), "a.csv", "text") == expected


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(texts, texts)), st.booleans())
def test_corrected_json_lines_equal_the_lines_of_corrected_fields(rows, ensure_ascii):
    def write_lines(rows):
        return "".join(json.dumps({"note": a, "text": b}, ensure_ascii=ensure_ascii) + "\n" for a, b in rows)

    expected = write_lines((note, text.replace("天汽", "天气")) for note, text in rows)
    assert correct_source(write_lines(rows), "a.jsonl", "text") == expected
