"""`craspell check` and `craspell correct` over files and directories."""

import gzip
import io
import json
import re
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from craspell.cli import main
from craspell.proofreading import documents
from tests.craspell.commands.helpers import SOURCE_TEXT, create_edit, is_fixed, use_corrector, use_edits, write_file
from tests.helpers import REPOSITORY, stub_pipeline

FILES = {
    "a.txt": SOURCE_TEXT,
    "a.md": "# 今天天汽很好，我們出去散步\n\n`code`",
    "a.srt": "1\r\n00:00:01,000 --> 00:00:02,000\r\n今天天汽很好，我們出去散步。\r\n",
    "a.VTT": "WEBVTT\n\n00:01.000 --> 00:02.000\n今天天汽很好，我們出去散步。\n",
    "a.csv": 'id,text\r\n1,"今天天汽很好，我們出去散步。"\r\n',
    "a.tsv": "id\ttext\n1\t今天天汽很好，我們出去散步。\n",
    "a.jsonl": '{"text": "今天天汽很好，我們出去散步。"}\n',
}


pytestmark = pytest.mark.usefixtures("project_directory")


def test_check_marks_the_typo_under_wide_characters(capsys):
    write_file("a.txt", "好\nab\t😀\x1b今天天汽很好")
    assert main(["check", "a.txt"]) == 1
    assert capsys.readouterr().out == "a.txt:2:9: 汽 -> 气 (0.90)\n  ab 😀 今天天汽很好\n" + " " * 14 + "^^\n"


def test_check_as_json_and_its_exit_statuses(capsys):
    write_file("a.txt"), write_file("clean.txt", "天气")
    assert main(["check", "clean.txt", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out) == []
    assert main(["check", "absent.txt", "a.txt", "--format", "json"]) == 2
    output = capsys.readouterr()
    [finding] = json.loads(output.out)
    assert (finding["path"], finding["line"], finding["column"]) == ("a.txt", 3, 7)
    assert SOURCE_TEXT[finding["start"] : finding["end"]] == finding["original"]
    assert "absent.txt" in output.err


def test_crash_exits_with_failure_status(monkeypatch):
    use_corrector(monkeypatch, Mock(side_effect=ZeroDivisionError))
    assert main(["check", "--text", "好"]) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk", "gb18030", "big5"])
@pytest.mark.parametrize("name", FILES)
def test_write_changes_only_the_typo(name, encoding):
    path = write_file(name, FILES[name], encoding)
    path.chmod(0o750)
    assert main(["correct", "--write", "--column", "text", name]) == 0
    assert path.read_bytes() == FILES[name].replace("汽", "气").encode(encoding)
    assert (path.stat().st_mode & 0o777, list(Path().iterdir())) == (0o750, [path])


def test_unwritable_files_are_unchanged_and_the_run_continues(capsys):
    write_file("locked.txt").chmod(0o444)
    Path("second_link.txt").hardlink_to(write_file("linked.txt"))
    Path("archive.txt.gz").write_bytes(gzip.compress(SOURCE_TEXT.encode()))
    Path("broken.txt").write_bytes(b"\xff\xff" + SOURCE_TEXT.encode())
    causes = {"locked.txt": "read-only", "linked.txt": "hard links", "archive.txt.gz": "compressed"}
    causes["broken.txt"] = "--encoding"
    before = {name: Path(name).read_bytes() for name in causes}
    Path("link.txt").symlink_to(write_file("good.txt"))

    assert main(["correct", "-w", *causes, "link.txt"]) == 2
    assert {name: Path(name).read_bytes() for name in causes} == before
    assert is_fixed("good.txt") and Path("link.txt").is_symlink()
    lines = capsys.readouterr().err.splitlines()
    assert all(any(name in line and cause in line for line in lines) for name, cause in causes.items())


def test_a_fix_that_the_encoding_lacks_is_refused(monkeypatch, capsys):
    path = write_file("a.txt", SOURCE_TEXT, "big5")
    use_edits(monkeypatch, [create_edit(5, "們", "们")])
    assert main(["correct", "-w", "a.txt"]) == 2
    assert path.read_bytes() == SOURCE_TEXT.encode("big5")
    assert "needs 们" in capsys.readouterr().err


def test_concurrently_modified_file_is_not_overwritten(monkeypatch):
    def correct_and_modify_file(texts, **_):
        write_file("a.txt", "新")
        return stub_pipeline(texts)

    write_file("a.txt")
    use_corrector(monkeypatch, correct_and_modify_file)
    assert main(["correct", "-w", "a.txt"]) == 2
    assert (Path("a.txt").read_bytes().decode(), list(Path().iterdir())) == ("新", [Path("a.txt")])


def test_oversized_file_is_refused(monkeypatch, capsys):
    monkeypatch.setattr(documents, "MAX_TEXT_BYTES", 10)
    write_file("a.txt")
    assert main(["check", "a.txt"]) == 2
    assert "larger than" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_git_applies_the_diff(capsysbinary, encoding):
    text = "天汽\r\n天汽\n" + "我们出去散步，好。\n" * 9 + "天汽"
    path = write_file("my notes.txt", text, encoding)
    assert main(["correct", "--diff", path.name]) == 0
    assert path.read_bytes() == text.encode(encoding)
    subprocess.run(["git", "apply", "-p0"], input=capsysbinary.readouterr().out, check=True)
    assert path.read_bytes() == text.replace("汽", "气").encode(encoding)


@pytest.mark.parametrize(
    ("answers", "expected"),
    [("y\nhuh\nN\n１\nn\n", "气汽器汽"), ("n\na\ny\n", "汽气气气"), ("y\nq\n", "气汽汽汽"), ("", "汽汽汽汽")],
)
def test_interactive_answers(monkeypatch, answers, expected):
    paths = [write_file("a.txt", "天汽" * 3), write_file("b.txt", "天汽")]
    monkeypatch.setattr(sys, "stdin", io.StringIO(answers))
    assert main(["correct", "-i", "a.txt", "b.txt"]) == 0
    assert "".join(path.read_bytes().decode() for path in paths).replace("天", "") == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_undecodable_answer_repeats_the_prompt(monkeypatch, newline):
    path = write_file("a.txt", "天汽" * 3)
    answers = f"y{newline}是{newline}n{newline}y{newline}".encode("gbk")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(answers), "utf-8"))
    assert main(["correct", "-i", "a.txt"]) == 0
    assert path.read_text("utf-8") == "天气天汽天气"


def test_ctrl_c_writes_the_accepted_edits(monkeypatch, capsys):
    paths = [write_file("a.txt", "天汽" * 3), write_file("b.txt", "天汽")]
    monkeypatch.setattr(sys, "stdin", Mock(readline=Mock(side_effect=["y\n", KeyboardInterrupt])))
    assert main(["correct", "-i", "a.txt", "b.txt"]) == 130
    assert [path.read_text("utf-8") for path in paths] == ["天气天汽天汽", "天汽"]
    assert capsys.readouterr().err.endswith("craspell: 1 file read, 1 skipped (not reviewed: 1)\n")


@pytest.mark.parametrize("flag", ["--write", "--interactive"])
def test_finding_without_a_fix_is_reported_and_not_written(monkeypatch, capsys, flag):
    edit = create_edit(2, "“", "“", "punctuation") | {"message": "unpaired quote"}
    use_edits(monkeypatch, [edit])
    path = write_file("a.txt", "他说“你好。")
    inode = path.stat().st_ino
    assert main(["correct", flag, "a.txt"]) == 0
    error = capsys.readouterr().err
    assert "a.txt:1:3: “: unpaired quote" in error and "fixed" not in error
    assert path.stat().st_ino == inode
    assert main(["check", "a.txt"]) == 1


def test_alternative_that_would_break_the_markup_is_not_written(monkeypatch, capsys):
    use_edits(monkeypatch, [create_edit(1, "汽", "气") | {"alternatives": [{"replacement": "*", "score": 0.1}]}])
    monkeypatch.setattr(sys, "stdin", io.StringIO("1\n"))
    path = write_file("a.md", "*天汽*")
    assert main(["correct", "-i", "a.md"]) == 0
    assert path.read_text("utf-8") == "*天汽*" and "fixed" not in capsys.readouterr().err


def test_diff_includes_the_link_to_a_fixed_heading_also_when_cached(capsysbinary):
    text = "## 今天天汽\n" + "\n段落。\n" * 5 + "\n[说明](#今天天汽)\n"
    path = write_file("a.md", text)
    assert main(["check", "a.md", "-o", "report.txt"]) == 1
    assert main(["correct", "--diff", "a.md"]) == 0
    subprocess.run(["git", "apply", "-p0"], input=capsysbinary.readouterr().out, check=True)
    assert path.read_text("utf-8") == text.replace("汽", "气")


def test_insertion_is_marked_with_one_caret(monkeypatch, capsys):
    use_edits(monkeypatch, [create_edit(4, "", "象", "missing")])
    assert main(["check", "--text", "深刻的印。"]) == 1
    assert capsys.readouterr() == ("-:1:5: (missing) -> 象 (0.90)\n  深刻的印。\n          ^\n", "")


def test_long_line_is_truncated(capsys):
    assert main(["check", "--text", "a" * 40 + "天汽" + "b" * 40]) == 1
    assert capsys.readouterr().out.splitlines()[1] == "  ..." + "a" * 29 + "天汽" + "b" * 30 + "..."


@pytest.mark.parametrize(
    ("directory", "argument", "root"),
    [
        (".", "{project}/docs/a.txt", "."),
        (".", "src/../docs", "."),
        (".", "link.txt", "."),
        ("src", "../docs/a.txt", "."),
        ("src", "{project}/docs", "."),
        ("docs", "../docs/a.txt", "docs"),
    ],
)
def test_git_applies_the_diff_of_any_path(monkeypatch, capsysbinary, tmp_path, directory, argument, root):
    subprocess.run(["git", "init", "-q"], check=True)
    path = write_file("docs/a.txt").resolve()
    Path("src").mkdir(), Path("link.txt").symlink_to("docs/a.txt")
    monkeypatch.chdir(directory)
    assert main(["correct", "--diff", argument.format(project=tmp_path)]) == 0
    diff, error = capsysbinary.readouterr()
    assert (f"relative to {tmp_path};".encode() in error) == (directory != root)
    subprocess.run(["git", "apply", "-p0"], input=diff, cwd=tmp_path / root, check=True)
    assert is_fixed(path)


@pytest.mark.parametrize("name", ['a"b.txt', "a\tb\n.txt", "说明 [1].txt"])
def test_git_applies_the_diff_of_any_file_name(capsysbinary, name):
    write_file(name)
    assert main(["correct", "--diff", name]) == 0
    subprocess.run(["git", "apply", "-p0"], input=capsysbinary.readouterr().out, check=True)
    assert is_fixed(name)


def test_help_needs_no_torch():
    code = "import sys; sys.modules['torch'] = None; from craspell.cli import main; main(['check', '--help'])"
    assert b"--format" in subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout


def test_pre_commit_hook_reports_typos_and_accepts_a_latin_1_file(capsys):
    [hook] = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_bytes())
    write_file("a.md"), write_file("LICENSE.txt", "Copyright © 2020 José Müller. All rights reserved.\n", "latin-1")
    command = hook["entry"].split()[1:]
    assert main([*command, "LICENSE.txt"]) == 0
    assert main([*command, "LICENSE.txt", "a.md"]) == 1
    assert all(re.search(hook["files"], name) for name in ("a.md", "docs/b.rst", "LICENSE.txt", "c.HTML"))
    assert not any(re.search(hook["files"], name) for name in ("a.py", "package.json"))
