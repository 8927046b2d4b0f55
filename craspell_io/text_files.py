"""Decompresses and decodes text files, and records how to encode them again."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zlib, zstd
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple

import chardet

BYTE_ORDER_MARK = "\ufeff"
_OPENERS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".gz": gzip.open, ".xz": lzma.open, ".zst": zstd.open}
_CHUNK_BYTES = 1 << 20

# The candidate encodings. Below its threshold, a candidate is likely to be a misreading of text in another encoding.
_MIN_CONFIDENCE = dict.fromkeys(("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"), 0.5)
_MIN_CONFIDENCE |= {"gb18030": 0.015, "big5hkscs": 0.004, "cp1252": 0.015, "cp932": 0.1, "cp949": 0.1}
_MIN_CONFIDENCE_RATIO = 1.5  # of the best candidate to the second
# chardet reports all Big5 as big5hkscs, whose Python codec does not round-trip some of Windows' punctuation.
_CODEC_OVERRIDES = {"ascii": "utf-8", "big5hkscs": "cp950"}
# ASCII is the same in all candidates, and long runs of it would outweigh a few Chinese lines. Removing an even number
# of bytes keeps UTF-16 aligned.
_ASCII_RUN_INTERIOR = re.compile(rb"(?<=[\x01-\x7f]{6})(?:[\x01-\x7f]{2}){1,4096}(?=[\x01-\x7f]{6})")


class InputError(ValueError):
    """Input that cannot be used. The message names the file and the cause."""


class DecodedText(NamedTuple):
    text: str
    encoding: str
    byte_order_mark: str

    def encode(self, text: str) -> bytes:
        """Encode `text` with the encoding and byte order mark of the original."""
        return (self.byte_order_mark + text).encode(self.encoding)


def is_compressed(path: PurePath) -> bool:
    return path.suffix.lower() in _OPENERS


def strip_compression_suffix(path: PurePath) -> PurePath:
    return path.with_suffix("") if is_compressed(path) else path


@contextmanager
def open_binary(path: Path, mode: str = "rb", final_path: Path | None = None) -> Iterator[IO[bytes]]:
    """Open `path` with the compression that its suffix names, or that of `final_path` if it is a temporary file."""
    try:
        with _OPENERS.get((final_path or path).suffix.lower(), open)(path, mode) as file:
            yield file
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
        if getattr(error, "errno", None) or not is_compressed(path):
            raise
        raise InputError(f"{path}: cannot be decompressed: {error}") from error


def read_bytes(path: Path, max_bytes: int | None = None) -> bytes:
    """Return the decompressed content. Raise `InputError` as soon as it is known to exceed `max_bytes`."""
    _check_size(str(path), path.stat().st_size, max_bytes)
    with open_binary(path) as file, io.BytesIO() as buffer:
        while chunk := file.read(_CHUNK_BYTES):
            buffer.write(chunk)
            _check_size(str(path), buffer.tell(), max_bytes)
        return buffer.getvalue()


def read_text(path: Path, encoding: str | None = None, max_bytes: int | None = None) -> DecodedText:
    return decode_text(read_bytes(path, max_bytes), str(path), encoding)


def decode_text(raw: bytes, name: str, encoding: str | None = None, max_bytes: int | None = None) -> DecodedText:
    """Decode `raw`, detecting the encoding if `encoding` is `None`. Error messages start with `name`."""
    _check_size(name, len(raw), max_bytes)
    encoding = codecs.lookup(encoding or _detect_encoding(raw, name)).name
    # These codecs would write their own byte order mark, whatever the file had.
    if encoding == "utf-16":
        encoding = "utf-16-be" if raw.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"
    encoding = encoding.removesuffix("-sig")
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        hint = "; for Big5-HKSCS, pass --encoding big5hkscs" if encoding == "cp950" else ""
        raise InputError(f"{name}: byte {error.start} is not valid {encoding} ({error.reason}){hint}") from error
    if "\0" in text:
        raise InputError(f"{name}: has NUL bytes, so it is binary, or UTF-16 that needs --encoding utf-16-le")
    if text.encode(encoding) != raw:  # Big5 has two codes for a few characters
        raise InputError(f"{name}: has {encoding} codes that would not be written back unchanged; save it as UTF-8")
    byte_order_mark = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
    return DecodedText(text.removeprefix(byte_order_mark), encoding, byte_order_mark)


def split_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number from 1. Unlike `str.splitlines`, this splits only at CR, LF and CRLF."""
    return enumerate((line.removesuffix("\n") for line in io.StringIO(text, newline=None)), 1)


def _check_size(name: str, byte_count: int, max_bytes: int | None) -> None:
    if max_bytes is not None and byte_count > max_bytes:
        raise InputError(f"{name}: is larger than {max_bytes // 10**6} MB, the limit for this input; split it")


def _detect_encoding(raw: bytes, name: str) -> str:
    best, *others = chardet.detect_all(
        _ASCII_RUN_INTERIOR.sub(b"", raw),
        ignore_threshold=True,
        compat_names=False,
        include_encodings=_MIN_CONFIDENCE,
        no_match_encoding=None,
        empty_input_encoding="utf-8",
    )
    encoding, confidence = best["encoding"], best["confidence"]
    if encoding is None or (raw and confidence < _MIN_CONFIDENCE[encoding]):
        raise InputError(f"{name}: is binary, corrupt, or in an undetected encoding; pass --encoding")
    if others and confidence < _MIN_CONFIDENCE_RATIO * others[0]["confidence"]:
        raise InputError(f"{name}: could be {encoding} or {others[0]['encoding']}; pass --encoding")
    return _CODEC_OVERRIDES.get(encoding, encoding)
