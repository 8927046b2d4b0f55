import csv
from compression import bz2, gzip, lzma, zstd

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from craspell_io.pairs import read_pairs
from craspell_io.text_files import InputError

PAIRS = [("今天天汽很好,真的", "今天天气很好,真的"), ('"好"他说', '"好"他说')]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)
REVERSED_TSV = "".join(f"{target}\t{source}\n" for source, target in PAIRS)
CSV = '"今天天汽很好,真的","今天天气很好,真的"\r\n"""好""他说","""好""他说"\r\n'


@pytest.mark.parametrize(
    "text",
    [
        TSV,
        "\ufeff" + TSV.replace("\n", "\r\n"),
        TSV.replace("\n", "\r").rstrip(),
        "\n" + TSV.replace("\n", "\t\n\t\t\n"),
        "测试集\n\nTyped\tCORRECT\n" + TSV,
        "id\ttarget\tsource\n" + "".join(f"1\t{target}\t{source}\n" for source, target in PAIRS),
        TSV.replace("\t", " \t"),
        "错\t对\n" + TSV,
        "before\tafter\n" + TSV,
        "正确写法\t错误写法\n" + REVERSED_TSV,
        "导出日期\t2024-01-02\n修改后的句子\t修改前的句子\n" + REVERSED_TSV,
        TSV.splitlines(keepends=True)[0] + "原句\t改正\n" + TSV.splitlines()[1],
        "sep=;\n" + "source;target\n" + CSV.replace('","', '";"'),
        "source,target,note\n" + CSV.replace("\r\n", ",a\tb\n", 1),
        CSV,
        CSV.replace('","', '";"'),
        CSV.replace('","', '"\t"'),
    ],
)
def test_table_variants_give_the_same_pairs(tmp_path, text):
    path = tmp_path / "pairs.gz"
    path.write_bytes(gzip.compress(text.encode()))
    assert read_pairs(path) == PAIRS


@pytest.mark.parametrize(("suffix", "module"), [("bz2", bz2), ("gz", gzip), ("xz", lzma), ("zst", zstd)])
def test_compressed_file_is_read_completely_or_rejected(tmp_path, suffix, module):
    path, compressed = tmp_path / f"pairs.{suffix}", module.compress(TSV.encode())
    path.write_bytes(compressed)
    assert read_pairs(path) == PAIRS
    for corrupt in (compressed[:-5], TSV.encode()):
        path.write_bytes(corrupt)
        with pytest.raises(InputError, match="cannot be decompressed"):
            read_pairs(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TSV + "只有一列\n", r"pairs:3: .* found 1"),
        ("甲\t天汽\t天气\n", r"pairs:1: .* found 3"),
        ("left\tsecond\n" + TSV, "pairs:1: .* looks like a header"),
        ("应当写成\t错误写法\n" + TSV, "pairs:1: .* looks like a header"),
        (TSV + "合计\t2\n", "pairs:3: .* the number 2"),
        ('天汽,天气\n因该,"应该\n名天,明天\n', "pairs:2: has a quoted cell that does not close"),
        ('因该,"应该\n名天,明天"\n', "pairs:1: .* quote is probably not closed"),
        ("\n", "no pairs"),
    ],
)
def test_invalid_table_error_names_the_line(tmp_path, text, message):
    (tmp_path / "pairs").write_bytes(text.encode())
    with pytest.raises(InputError, match=message):
        read_pairs(tmp_path / "pairs")


@seed(0)
@given(st.lists(st.text('天气,;"\n', max_size=8), min_size=1, max_size=4), st.sampled_from(",;\t"), st.booleans())
def test_csv_module_output_round_trips(tmp_path_factory, infixes, delimiter, has_header):
    pairs = [(f"今天{infix}天汽", f"今天{infix}天气") for infix in infixes]
    path = tmp_path_factory.getbasetemp() / "pairs.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
        writer.writerows([("source", "target")] * has_header + pairs)
    assert read_pairs(path) == pairs


def test_oversized_file_is_rejected(tmp_path):
    with (tmp_path / "pairs.tsv").open("wb") as file:
        file.truncate(500_000_001)
    with pytest.raises(InputError, match="larger than 500 MB"):
        read_pairs(tmp_path / "pairs.tsv")
