import json
import lzma

import datasets
import pytest

from craspell_io.pairs import read_pairs
from craspell_io.text_files import InputError

PAIRS = [("今天天汽很好", "今天天气很好"), ("我们回家", "我们回家")]
RECORDS = [{"id": 1, "original_text": source, "wrong_ids": [], "correct_text": target} for source, target in PAIRS]
ESSAY = """<ESSAY title="a">
<TEXT>
<PASSAGE id="A-1">今天天汽很好</PASSAGE>
<PASSAGE id="A-2">我们回家</PASSAGE>
</TEXT>
<MISTAKE id="A-1" location="4">
<WRONG>天汽</WRONG>
<CORRECTION>天气</CORRECTION>
</MISTAKE>
</ESSAY>"""
FORMATS = {
    "counted.train": "1\t今天天汽很好\t今天天气很好\n0\t我们回家\t我们回家\n",
    "spaced.txt": "".join(f"{' '.join(source)}\t{' '.join(target)}\n" for source, target in PAIRS),
    "array.json": json.dumps(RECORDS, indent=4),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "essay.sgml": ESSAY,
    "sample.txt": '<DOC Nid="1">\n<P>今天天汽很好</P>\n<TEXT>\n<MISTAKE wrong_position=4>\n<WRONG>汽很</WRONG>\n'
    '<CORRECT>气很</CORRECT>\n</MISTAKE>\n</TEXT>\n</DOC>\n<DOC Nid="2">\n<P>我们回家</P>\n'
    "<TEXT>\n<MISTAKE wrong_position=0>\n</MISTAKE>\n</TEXT>\n</DOC>",
    "FinalTest_SubTask2.txt": "(NID=A-1) 今天天汽很好\n(NID=A-2) 我们回家\n",
    "wang.sgml": "<SENTENCE>\n <TEXT>今天天汽很好</TEXT>\n <MISTAKE>\n<LOCATION>4</LOCATION>\n<WRONG>汽</WRONG>\n"
    "<CORRECTION>气</CORRECTION>\n</MISTAKE>\n</SENTENCE>\n<SENTENCE><TEXT>我们回家</TEXT></SENTENCE>",
    "TestInput.txt": "(pid=A-1)\t今天天汽很好\n(pid=A-2)\t我们回家\n",
}


@pytest.mark.parametrize("name", FORMATS)
def test_dataset_formats_give_the_same_pairs(tmp_path, name):
    truth_name = "FinalTest_SubTask2_Truth.txt.xz" if name.startswith("Final") else "TestTruth.txt.xz"
    (tmp_path / truth_name).write_bytes(lzma.compress("A-2, 0\nA-1, 4, 气\n".encode()))
    (tmp_path / f"{name}.xz").write_bytes(lzma.compress(FORMATS[name].replace("\n", "\r\n").encode("utf-8-sig")))
    assert read_pairs(tmp_path / f"{name}.xz") == PAIRS


def test_parquet_and_hub_datasets(tmp_path, monkeypatch):
    dataset = datasets.Dataset.from_list(RECORDS)
    dataset.to_parquet(tmp_path / "pairs.parquet")
    assert read_pairs(tmp_path / "pairs.parquet") == PAIRS
    dataset.select([0]).to_parquet(tmp_path / "p1.parquet")
    assert read_pairs((tmp_path / "pairs.parquet").rename(tmp_path / "p[1].parquet")) == PAIRS
    monkeypatch.setattr(datasets, "load_dataset", lambda name, split, **_: {("me/pairs", "test"): dataset}[name, split])
    assert read_pairs("hf://me/pairs:test") == PAIRS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", json.dumps(RECORDS[0]) + '\n\n{"typed": "a"}', "a.jsonl:3: expected the fields"),
        ("a.jsonl", '{"typed": "a", "correct": null}', "a.jsonl:1: 'correct' must be a non-empty string"),
        pytest.param("a.json", "[" * 100_000 + "]" * 100_000, "a.json:1: .*(nested too deeply|fields)", id="nested"),
        pytest.param("a.jsonl", '{"a":' + "[" * 1_000_000, "a.jsonl:1: .*nested too deeply", id="unclosed"),
        ("a.json", '[\n{"typed": "a", "correct": "a"},\n{"typed"}]', "a.json:3: is not JSON"),
        ("a.sgml", ESSAY.replace("</MISTAKE>", ""), "a.sgml:6: <MISTAKE> is not closed"),
        ("a.txt", FORMATS["TestInput.txt"], "needs its truth"),
    ],
)
def test_invalid_record_error_names_the_line(tmp_path, name, text, message):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(InputError, match=message):
        read_pairs(tmp_path / name)


def test_mismatched_annotation_is_logged(tmp_path, caplog):
    (tmp_path / "a.sgml").write_bytes(ESSAY.replace('"4"', '"1"').encode())
    assert read_pairs(tmp_path / "a.sgml") == PAIRS[1:]
    assert "a.sgml:6" in caplog.text and "1 of 2" in caplog.text


@pytest.mark.parametrize("name", ["essay.sgml", "TestInput.txt"])
def test_invalid_utf8_in_sighan_file_is_replaced_and_logged(tmp_path, caplog, name):
    (tmp_path / "TestTruth.txt").write_bytes("A-1, 4, 气\nA-2, 0\n".encode())
    raw = FORMATS[name].replace("我们回家", "我们回家" * 9).encode().replace("今".encode(), "今".encode()[:2])
    (tmp_path / name).write_bytes(raw)
    assert read_pairs(tmp_path / name) == [("\ufffd天天汽很好", "\ufffd天天气很好"), ("我们回家" * 9,) * 2]
    assert "invalid UTF-8" in caplog.text


def test_passages_with_the_same_id_are_all_read(tmp_path):
    (tmp_path / "a.sgml").write_bytes((ESSAY * 2).encode())
    assert read_pairs(tmp_path / "a.sgml") == PAIRS * 2


def test_primary_field_names_take_precedence(tmp_path):
    (tmp_path / "a.jsonl").write_bytes('{"errors": [], "new": 1, "target": "天气", "source": "天汽"}'.encode())
    assert read_pairs(tmp_path / "a.jsonl") == [("天汽", "天气")]
