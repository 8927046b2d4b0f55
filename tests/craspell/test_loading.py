from pathlib import Path

import pytest

from craspell.cli import main


@pytest.mark.parametrize("content", [b"\x10\0\0\0\0\0\0\0{", b"version https://git-lfs.github.com/spec/v1\n"])
def test_damaged_weights_give_one_line(tiny_model_directory, content, capsys):
    Path(tiny_model_directory, "model.safetensors").write_bytes(content)
    assert main(["correct", "--text", "好", "--model", tiny_model_directory]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "truncated or is a Git LFS pointer" in line


@pytest.mark.parametrize(
    ("flags", "expected"),
    [(["--device", "gpu"], "--device must be an available device"), (["--model", "./no/such"], "no such directory")],
)
def test_invalid_flag_gives_one_line(flags, expected, capsys):
    assert main(["correct", "--text", "好", *flags]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert expected in line
