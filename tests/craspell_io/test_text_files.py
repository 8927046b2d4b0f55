import codecs
from compression import gzip

import pytest

from craspell_io.text_files import InputError, decode_text, read_text

TEXT = "今天天氣很好，我們去公園散步。\r\n他在學校裡認真學習，放學以後才回家。\n"
ENGLISH = "The quick brown fox jumps over the lazy dog.\n" * 500
HKSCS = "今天天汽很好，我哋去公園散步。\n"


@pytest.mark.parametrize(
    "raw",
    [
        *(TEXT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "gb18030", "big5", "utf-16-le")),
        codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    ],
)
def test_decoding_round_trips(raw):
    decoded = decode_text(raw, "file")
    assert decoded.text == TEXT
    assert decoded.encode(decoded.text) == raw


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("今日は天気がいいので、公園を散歩します。\n", "shift-jis"),
        ("오늘 날씨가 좋아서 공원을 산책합니다.\n", "euc-kr"),
        ("Größe und Änderung für später\n", "cp1252"),
        ("Copyright © 2020 José Müller\n" + ENGLISH, "cp1252"),
        (ENGLISH + "今天天汽很好，我们去公园散步。\n" + ENGLISH, "gbk"),
        (ENGLISH + TEXT + ENGLISH, "cp950"),
        (TEXT + "是／否", "cp950"),
    ],
    ids=lambda value: value[:12],
)
def test_legacy_encoding_is_detected(text, encoding):
    assert decode_text(text.encode(encoding), "file").text == text


@pytest.mark.parametrize("text", ["", "abc", "猫", "café", "|--|--|\n|#$%|好|\x1b[0m^^~~", "# coding: gbk\n好"])
def test_valid_utf8_is_decoded_as_utf8(text):
    assert decode_text(text.encode(), "file")[:2] == (text, "utf-8")


@pytest.mark.parametrize(
    ("raw", "encoding", "message"),
    [
        (b"\x89PNG\xff\xff\xff", None, "binary.*--encoding"),
        (b"a\0b\0", "utf-8", "NUL"),
        ("錢學森\n魯迅\n".encode("big5"), None, "--encoding"),
        (HKSCS.encode("big5hkscs"), None, "--encoding big5hkscs"),
        (TEXT.encode()[:-2], None, "not valid utf-8 .unexpected end of data"),
        (TEXT.encode() + b"\xff" + TEXT.encode(), None, "corrupt"),
        (b"ab\xff", "utf-8", "byte 2"),
    ],
)
def test_decoding_error_names_the_cause(raw, encoding, message):
    with pytest.raises(InputError, match=message):
        decode_text(raw, "file", encoding)


def test_explicit_encoding_overrides_detection():
    assert decode_text(HKSCS.encode("big5hkscs"), "file", "big5hkscs").text == HKSCS


def test_size_limit_applies_after_decompression(tmp_path):
    path = tmp_path / "text.gz"
    path.write_bytes(gzip.compress(b"a" * 1_000_001))
    assert len(read_text(path, max_bytes=1_000_001).text) == 1_000_001
    with pytest.raises(InputError, match="larger than 1 MB"):
        read_text(path, max_bytes=1_000_000)
