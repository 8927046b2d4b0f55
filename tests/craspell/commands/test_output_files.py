"""`craspell correct --output`."""

import gzip
from pathlib import Path

import pytest

from craspell.cli import main
from tests.craspell.commands.helpers import SOURCE_TEXT, is_fixed, use_corrector, write_file
from tests.helpers import stub_pipeline

pytestmark = pytest.mark.usefixtures("project_directory")


def read_tree(directory="."):
    return {
        str(path.relative_to(directory)): path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()
    }


def test_copy_keeps_the_encoding_and_private_permissions():
    path = write_file("a.txt", encoding="utf-16")
    path.chmod(0o400)
    assert main(["correct", "a.txt", "--output", "b.txt"]) == 0
    expected = SOURCE_TEXT.replace("汽", "气").encode("utf-16")
    assert read_tree() == {"a.txt": SOURCE_TEXT.encode("utf-16"), "b.txt": expected}
    assert Path("b.txt").stat().st_mode & 0o777 == 0o600


def test_copy_is_compressed_by_its_own_suffix():
    Path("a.txt.gz").write_bytes(gzip.compress("今天天汽很好".encode()))
    assert main(["correct", "a.txt.gz", "-o", "b.txt"]) == main(["correct", "a.txt.gz", "-o", "b.txt.gz"]) == 0
    assert gzip.decompress(Path("b.txt.gz").read_bytes()) == Path("b.txt").read_bytes() == "今天天气很好".encode()


def test_several_inputs_are_copied_into_a_directory():
    (
        write_file("docs/a.md", "今天天汽很好"),
        write_file("docs/sub/clean.md", "没有错字"),
        write_file("x/b.txt", "今天天汽"),
    )
    assert main(["correct", "docs", "x/b.txt", "-o", "out"]) == 0
    expected = {"a.md": "今天天气很好", "sub/clean.md": "没有错字", "b.txt": "今天天气"}
    assert read_tree("out") == {name: text.encode() for name, text in expected.items()}
    assert main(["correct", "x/b.txt", "-o", "new/"]) == 0
    assert is_fixed("new/b.txt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.txt -o b.txt", "already exists"),
        ("a.txt -o dangling.txt --overwrite", "regular file"),
        ("a.txt -o a.txt --overwrite", "must not be an input"),
        ("a.txt -o link.txt --overwrite", "must not be an input"),
        ("a.txt b.txt -o . --overwrite", "must not be an input"),
        ("a.txt b.txt -o sub", "already exists"),
        ("b.txt sub/b.txt -o out", "would both be written"),
        ("sub -o a.txt", "must be a directory"),
        ("a.txt -o c.docx", "does not convert"),
        ("a.txt -o c.txt --write", "cannot be combined"),
        ("--text 天汽 -o sub", "must be a file"),
    ],
)
def test_conflict_is_refused_before_any_write(capsys, arguments, message):
    write_file("a.txt"), write_file("b.txt"), write_file("sub/b.txt")
    Path("link.txt").symlink_to("a.txt"), Path("dangling.txt").symlink_to("absent.txt")
    tree = read_tree()
    assert main(["correct", *arguments.split()]) == 2
    assert message in capsys.readouterr().err and read_tree() == tree


def test_overwrite_replaces_an_earlier_copy():
    write_file("a.txt"), write_file("b.txt", "old"), Path("link.txt").symlink_to("b.txt")
    assert main(["correct", "a.txt", "-o", "link.txt", "--overwrite"]) == 0
    assert is_fixed("b.txt") and Path("link.txt").is_symlink()


def test_dash_is_standard_output(capsys):
    assert main(["correct", "--text", "天汽", "-o", "-"]) == 0
    assert (capsys.readouterr().out, read_tree()) == ("天气\n", {})


def test_file_created_during_the_run_is_not_overwritten(monkeypatch):
    use_corrector(monkeypatch, lambda texts, **_: write_file("b.txt", "new") and stub_pipeline(texts))
    assert main(["correct", str(write_file("a.txt")), "-o", "b.txt"]) == 2
    assert read_tree() == {"a.txt": SOURCE_TEXT.encode(), "b.txt": b"new"}
