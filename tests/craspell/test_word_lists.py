import csv
import io

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from craspell.word_lists import MAX_LIST_BYTES, read_confusions, read_terms
from craspell_io.text_files import InputError

CONFUSIONS = {"因该": "应该", "天汽": "天气"}


@pytest.fixture(scope="module")
def write_list(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "list"

    def write_text(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return path

    return write_text


@pytest.mark.parametrize(
    "text", ["# 人名\n张三\n\n New York \n", '\ufeff"张三",\r\nNew York,\r\n', "张三 10 nr\rNew York", "张三、New York"]
)
def test_term_file_variants_give_the_same_terms(write_list, text):
    assert read_terms(write_list(text)) == ["张三", "New York"]


@pytest.mark.parametrize(
    "text",
    [
        "叶圣桃 李四光",
        "叶圣桃\u3000李四光。",
        "叶圣桃/李四光",
        "叶圣桃 # 人名\n李四光#地质学家",
        "叶圣桃 nr\n李四光 nr 3",
        "叶圣桃\t10\tnr\n2,李四光",
        "- 叶圣桃\n* 李四光",
        "1. 叶圣桃\n2、李四光",
        '["叶圣桃", "李四光"]',
        "| 叶圣桃 |\n|---|\n| 李四光\u200b |",
    ],
)
def test_markup_and_metadata_are_not_part_of_a_term(write_list, text):
    assert read_terms(write_list(text)) == ["叶圣桃", "李四光"]


@pytest.mark.parametrize(
    "term", ["卡拉 OK", "C#", "维生素 C", "110", "3.15晚会", "列夫·托尔斯泰", "华为（中国）有限公司", "café"]
)
def test_term_is_read_unchanged(write_list, term):
    assert read_terms(write_list(term)) == [term]


@pytest.mark.parametrize(
    "line", ["张三（人名）", "张三：人名", "张三 - 人名", "张 三", "张\u3000\u3000三", "李 四  张 三"]
)
def test_annotated_or_padded_name_is_protected(write_list, line):
    assert "张三" in read_terms(write_list(line))


def test_spaced_characters_are_rejected(write_list):
    with pytest.raises(InputError, match="list:2: .* one term per line"):
        read_terms(write_list("张三\n李 四 光"))


@pytest.mark.parametrize(
    "text",
    [
        "# 变体 本体\n因该 应该 100\n\n天汽\t天气\n",
        '\ufeff"因该","应该",100\r\n,,\r\n天汽, 天气\r\n',
        "错词表\nWrong;Right\n因该;应该\n天汽;天气",
        "正确\u3000错误\n应该\u3000因该\n天气\u3000天汽",
        '"因该 应该"\n天汽\t\t天气',
        "Details,Values\n错误,正确\n```\n因该,应该,1.2E+03\n天汽,天气\n```",
        "错,对\n因该,应该\n天汽,天气",
        "正确写法,错误写法\n应该,因该\n天气,天汽",
        "作者 张三\n錯誤 正確\n因该 应该\n天汽 天气",
        "因该 应该\n正确 错误\n天气 天汽",
        "序号,正确,错误,备注\n1,应该,因该,常见， 很多\n2,天气,天汽",
        "id\t错误\t正确\t备注\n\t因该\t应该\t常见\n2\t天汽\t天气",
        "| 错误 | 正确 |\n|---|---|\n| 因该 | 应该 |\n| 天汽 | 天气 |",
        "因该 ,应该\n天汽， 天气",
        "因该 应该 # 常见\n- 天汽 -> 天气",
        '"因该": "应该",\n“天汽”，“天气”',
        "sep=;\n1;因该;应该\n2;天汽;天气",
    ],
)
def test_confusion_file_variants_give_the_same_confusions(write_list, text):
    assert read_confusions(write_list(text)) == CONFUSIONS


@pytest.mark.parametrize(
    ("line", "source", "target"),
    [
        ("微 信,微信", "微 信", "微信"),
        ("Newyork,New York", "Newyork", "New York"),
        ("New York\t纽约", "New York", "纽约"),
        ("但是 但是，", "但是", "但是，"),
        ("好吗， 好吗？", "好吗，", "好吗？"),
        ("好的我门走 好的，我们走", "好的我门走", "好的，我们走"),
        ("一,二 一、二", "一,二", "一、二"),
        ("12:3O 12:30", "12:3O", "12:30"),
        ("一百 100", "一百", "100"),
        ("C井 C#", "C井", "C#"),
        ("措误 错误", "措误", "错误"),
        ("标淮写法 标准写法", "标淮写法", "标准写法"),
    ],
)
def test_forms_may_contain_delimiters_digits_and_column_names(write_list, line, source, target):
    assert read_confusions(write_list(line)) == {source: target}


@pytest.mark.parametrize(
    "line",
    ["因该", "因该 应该 应当", "天汽 天器", "因该,,3", "一百,,3", "因该 3", "因该, ,3", ",应该,3", '"因该,应该']
    + ["因该 应该,100", "因该\t应该,100", "因该 应该，", "因该 应该、应当", "因该 " + "应" * 1000],
    ids=lambda line: line[:12],
)
def test_invalid_confusion_error_names_the_line(write_list, line):
    with pytest.raises(InputError, match="list:2"):
        read_confusions(write_list(f"天汽 天气\n{line}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [("应当写成,错误写法\n应该,因该", "list:1: .* header"), ("错误,正确,备注\n因该,,常见", "list:2: .* replacement")],
)
def test_unknown_header_and_empty_column_are_rejected(write_list, text, message):
    with pytest.raises(InputError, match=message):
        read_confusions(write_list(text))


FORMS = st.text('天气 ,;，"', max_size=4).map("因{}该".format)


@seed(0)
@given(st.dictionaries(FORMS, FORMS, max_size=4), st.sampled_from(",;\t "))
def test_quoted_forms_round_trip(write_list, confusions, delimiter):
    buffer = io.StringIO(newline="")
    csv.writer(buffer, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(confusions.items())
    assert read_confusions(write_list(buffer.getvalue())) == confusions


def test_ambiguous_encoding_needs_the_encoding_parameter(write_list):
    for read_list, text, encoding, expected in (
        (read_confusions, "状太 状态\n", "gbk", {"状太": "状态"}),
        (read_terms, "錢學森\n魯迅\n", "big5", ["錢學森", "魯迅"]),
    ):
        with pytest.raises(InputError, match="--encoding"):
            read_list(write_list(text, encoding))
        assert read_list(write_list(text, encoding), encoding) == expected


@pytest.mark.parametrize(
    ("encoding", "document_encoding"), [("utf-8", "gbk"), ("utf-16", "gbk"), ("gbk", "big5"), ("gbk", None)]
)
def test_list_need_not_share_the_document_encoding(write_list, encoding, document_encoding):
    assert read_confusions(write_list("因该 应该\n天汽 天气\n", encoding), document_encoding) == CONFUSIONS


@pytest.mark.parametrize("read_list", [read_terms, read_confusions])
def test_oversized_list_is_rejected(tmp_path, read_list):
    with (tmp_path / "list").open("wb") as file:
        file.truncate(MAX_LIST_BYTES + 1)
    with pytest.raises(InputError, match="larger than 20 MB"):
        read_list(tmp_path / "list")
